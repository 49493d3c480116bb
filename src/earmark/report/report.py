"""The result object."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import orjson

from earmark.report.analysis.part import Analysis
from earmark.report.document import Assistants, Comparison, Decision, Document, Result
from earmark.report.result import evidence
from earmark.report.result.items import items
from earmark.runner.record import Trial
from earmark.tasks.part import Part


class Report:
    """What `earmark.run` and `earmark.score` return. Every output format is drawn from it."""

    def __init__(
        self,
        document: Document,
        analyses: Callable[[], Sequence[Analysis]] | None = None,
        with_audio: Callable[[Trial], Part | None] = lambda trial: trial.part,
    ) -> None:
        """`analyses` scores the run again when items or the page need it.

        `with_audio` finds a trial's part with its clips, which a stored run does not keep.
        """
        self._with_audio = with_audio
        self._document = document
        self._analyse = analyses

    @property
    def run(self) -> str:
        """The id that `earmark report` and `earmark gate` take. Empty if it was not stored."""
        return self._document["run"]

    @property
    def verdict(self) -> str:
        """Which system is better and whether the gap is real, in plain words."""
        return "\n".join(self._document["verdict"])

    @property
    def decision(self) -> Decision | None:
        """What to ship, as in the JSON. None where the run ranks no systems."""
        return self._document.get("decision")

    @property
    def complete(self) -> bool:
        """False when some sample has no answer, through a failed call or unreadable audio."""
        return self._document["complete"]

    @property
    def calls(self) -> dict[str, Any]:
        """How many requests were `made`, and how many replies were `reused` from the store."""
        return self._document["calls"]

    @property
    def results(self) -> list[Result]:
        """The figures of each system, condition and slice, as in the JSON."""
        return self._document["results"]

    @property
    def comparisons(self) -> list[Comparison]:
        """The paired tests, as in the JSON."""
        return self._document["comparisons"]

    @property
    def assistants(self) -> Assistants | None:
        """From `judge_pairs`, the figures of the assistants. `results` are then the judges'."""
        return self._document.get("assistants")

    def items(self) -> Iterator[dict[str, Any]]:
        """A row for each sample, system and condition: what `--items` writes."""
        for analysis in self._analyses:
            yield from items(analysis)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        document: dict[str, Any] = orjson.loads(self._json())
        return document

    def to_json(self) -> str:
        """The text that `--json` prints."""
        return self._json(orjson.OPT_INDENT_2).decode()

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each figure: `pandas.DataFrame(report.rows())`, or the same in Polars."""
        from earmark.report.formats.spreadsheet import rows

        return rows(self._document)

    def to_csv(self) -> str:
        """`rows()` as CSV that is safe to open in a spreadsheet."""
        from earmark.report.formats.spreadsheet import to_csv

        return to_csv(self._document)

    def to_markdown(self) -> str:
        """The verdict and the tables, for a pull request or a wiki."""
        from earmark.report.formats.markdown import to_markdown

        return to_markdown(self._document)

    def to_latex(self) -> str:
        """The tables, for the booktabs package."""
        from earmark.report.formats.latex import to_latex

        return to_latex(self._document)

    def to_html(self, *, audio: bool = True) -> str:
        """One page that works offline. With `audio`, it holds the clips that matter most."""
        from earmark.report.page.render import render

        return render(self._document, self._analyses, self._with_audio if audio else None)

    def plots(self) -> dict[str, str]:
        """Each plot as SVG text, under a name that is safe as a file name."""
        from earmark.report.plots.part import all_plots

        return all_plots(self._document)

    def _repr_html_(self) -> str:
        from earmark.report.formats.notebook import to_notebook

        return to_notebook(self._document)

    def __str__(self) -> str:
        from earmark.report.formats.terminal import plain_text

        return plain_text(self._document)

    def __repr__(self) -> str:
        return f"<Report {self.run}".rstrip() + f": {self.verdict}>"

    @cached_property
    def _analyses(self) -> Sequence[Analysis]:
        return () if self._analyse is None else self._analyse()

    def _with_evidence(self) -> Document:
        for index, part in enumerate(self._document["parts"]):
            if "evidence" not in part and self._analyses:
                part["evidence"] = evidence.pack(self._analyses[index], self._document)
        return self._document

    def _json(self, options: int = 0) -> bytes:
        options |= orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        return orjson.dumps(self._with_evidence(), option=options)
