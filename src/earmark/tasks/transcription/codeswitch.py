"""Transcription of speech that switches language, with the errors that are peculiar to it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import ClassVar

from earmark.data.sample import Sample
from earmark.stats.metric import Metric, ratio
from earmark.systems.base import Message, Reply, Request
from earmark.tasks import prompts
from earmark.tasks.base import Details, Score, Table, Task
from earmark.tasks.closed.languages import segments, spoken_languages
from earmark.tasks.transcription.language_spans import (
    LanguageSpan,
    by_script,
    compare,
    language_script,
)
from earmark.text.align import edits
from earmark.text.language import english_name
from earmark.text.normalize import Normalizer
from earmark.text.transcripts.transcript import outcome, scored_text

_PROMPT = (
    "Write down exactly what is said in this recording. The speech may switch language: write "
    "each word in the language and script in which it is spoken, and translate nothing. Reply "
    "with the transcript and nothing else."
)
_TOTALS = ("errors", "units", "switch_errors", "switch_units", "spans", "translated", "dropped")
_OF_A_LANGUAGE = ("errors", "units", "spans", "translated", "dropped")
_UNCAPPED = (0.0, math.inf)


@dataclass
class CodeSwitch(Task):
    """The mixed error rate counts characters in scripts without spaces, and words in the rest.

    A row's `segments`, a list of `{language, text}`, say where the language changes. Without them
    the script does, and the row's `languages` name the spans. Systems are told no language.
    """

    kind: ClassVar[str] = "codeswitch"
    transcription: ClassVar[bool] = True
    item_columns: ClassVar[tuple[str, ...]] = ("errors", "units", "translated", "dropped")

    target: str = "text"
    normalizer: str = "standard"
    replacements: dict[str, str] = field(default_factory=dict)
    languages: list[str] = field(default_factory=list)
    """Learned from the data."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        prompts.check(self.prompt, samples)
        self.languages = sorted({span.language for s in samples for span in self._spans(s)})

    @property
    def columns(self) -> tuple[str, ...]:
        return _TOTALS + tuple(f"{c}_{code}" for code in self.languages for c in _OF_A_LANGUAGE)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (
            ratio("mer", "errors", "units", "lower", _UNCAPPED),
            ratio("wrong_at_switch", "switch_errors", "switch_units", "lower"),
            ratio("translated", "translated", "spans", "lower"),
            ratio("dropped", "dropped", "spans", "lower"),
            *(
                ratio(f"mer_{code}", f"errors_{code}", f"units_{code}", "lower", _UNCAPPED)
                for code in self.languages
            ),
        )

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        text = prompts.render(self.prompt or _PROMPT, sample)
        message = Message("user", (*sample.clips, text))
        return Request((message,), transcription=True, row=sample.fields)

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        reference, spans = self._reference(sample), self._spans(sample)
        text = scored_text(reference, replies[-1].text)
        ref_tokens = [token for span in spans for token in span.ref_tokens]
        _, hyp_tokens = self._normalizer.pair(reference, text, self._rules(sample))
        compare(spans, hyp_tokens)
        result = outcome(
            reference,
            text,
            ref_tokens,
            hyp_tokens,
            edits(ref_tokens, hyp_tokens),
            replies[-1].finish,
        )

        counts: Counter[str] = Counter()
        for number, span in enumerate(spans):
            found = {"errors": sum(span.errors), "units": len(span.ref_tokens), "spans": 1}
            # A loop or a refusal in another language is no translation.
            translated = span.fate == "translated" and result not in ("loop", "refusal")
            found |= {"translated": translated, "dropped": span.fate == "dropped"}
            counts.update(found)
            counts.update({f"{name}_{span.language}": count for name, count in found.items()})
            # The token on each side of a switch counts once, however much was inserted there.
            edges = {0} if number else set()
            edges |= {len(span.ref_tokens) - 1} if number < len(spans) - 1 else set()
            counts["switch_errors"] += sum(span.errors[edge] > 0 for edge in edges)
            counts["switch_units"] += len(edges)
        return Score(result, counts, text)

    def details(self) -> Details:
        return _ErrorsByLanguage(self.languages)

    def signature(self) -> dict[str, str]:
        return self._normalizer.signature()

    @cached_property
    def _normalizer(self) -> Normalizer:
        return Normalizer(self.normalizer, self.replacements)

    def _reference(self, sample: Sample) -> str:
        if parts := segments(sample):
            return " ".join(text for _, text in parts)
        if not isinstance(text := sample.fields.get(self.target), str):
            raise sample.fault(f"it has no reference in {self.target!r}.")
        return text

    def _rules(self, sample: Sample) -> str:
        """The language whose rules normalise both sides, since a reply has no marked spans.

        English rules (numbers, contractions) are safe only where nothing else is in Latin letters.
        """
        codes = [code for code, _ in segments(sample)] or spoken_languages(sample)
        return next((c for c in codes if c != "en" and language_script(c) == "Latin"), "en")

    def _spans(self, sample: Sample) -> list[LanguageSpan]:
        rules, tokens = self._rules(sample), self._normalizer.tokens
        ref_tokens = tokens(self._reference(sample), rules)
        if not ref_tokens:
            raise sample.fault("its reference has no words.")
        if not (parts := segments(sample)):
            return by_script(ref_tokens, spoken_languages(sample))
        # Cut the tokens of the whole, so that a perfect transcript always matches them.
        marked: list[tuple[str, str]] = []
        for count, (code, _) in enumerate(parts, 1):
            end = len(tokens(" ".join(text for _, text in parts[:count]), rules))
            marked += [(code, token) for token in ref_tokens[len(marked) : end]]
        runs = groupby(marked, key=lambda pair: pair[0])
        return [LanguageSpan(code, [token for _, token in run]) for code, run in runs]


class _ErrorsByLanguage(Details):
    def __init__(self, languages: Sequence[str]) -> None:
        self._languages, self._sums = languages, Counter[str]()

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        for name, count in score.counts.items():
            self._sums[name] += int(count)

    def tables(self) -> dict[str, Table]:
        sums, rows = self._sums, []
        for code in self._languages:
            errors, units, spans, *fates = (sums[f"{name}_{code}"] for name in _OF_A_LANGUAGE)
            if spans:
                name = english_name(code) if code.islower() else f"{code} script"
                rows.append([name, units, errors / units, spans, *(n / spans for n in fates)])
        columns = ["language", "units", "error rate", "spans", "translated", "dropped"]
        note = "A span written in another language or script counts as translated."
        rates = ["error rate", "translated", "dropped"]
        return {"languages": Table("Errors by language", columns, rows, rates, note, "headline")}

    def findings(self) -> list[str]:
        sums = self._sums
        if not sums["switch_units"]:
            return [
                "No switch was found in the references. Where the languages share a script, "
                "give each row `segments`."
            ]
        return [
            f"It {fate} {sums[fate]} of the {sums['spans']} spans (runs of one language)."
            for fate in ("translated", "dropped")
            if sums[fate] * 10 > sums["spans"]
        ]
