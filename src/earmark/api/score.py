"""`earmark score`: compare replies that are already in a file. No model, and no audio."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from earmark.api.conclude import conclude, with_criteria
from earmark.api.options import SEED, Data, ScoreOptions, as_list, checked_options, command_line
from earmark.api.parts import make_part, read
from earmark.api.references import READ_OPTIONS
from earmark.data.samples import values
from earmark.data.storage.packed import LazySequence
from earmark.errors import InputError
from earmark.report.analysis.part import Analysis
from earmark.report.report import Report
from earmark.runner.record import Answer, Exchange, Failure, Record, Trial
from earmark.systems.column import cell_reply
from earmark.systems.roles import Profile
from earmark.writing import can_write


def score(
    data: Data, outputs: str | Path | Iterable[str | Path] = (), **options: Unpack[ScoreOptions]
) -> Report:
    """Score each of `outputs`, a column of `data` or a file of replies, against the truth.

    The options are the command's flags: `normalizer="none"`, `by="accent"`. The run is kept, and
    has an id, only if `store` is given.
    """
    return score_with(data, outputs, options, None)


def score_with(
    data: Data,
    outputs: str | Path | Iterable[str | Path],
    options: ScoreOptions,
    spare: Path | None,
) -> Report:
    """Without `store`, a run that lacks references is kept in `spare`, for `earmark review`."""
    given = checked_options(options, ScoreOptions)
    names = [str(output) for output in as_list(outputs)]
    dataset = read(data, given, names, audio=False)
    part = make_part(dataset, given)
    if part.task.live_mode:
        raise InputError("`score` plays no audio, so it has no delays. Use `earmark run --live`.")
    if part.task.helpers():
        raise InputError(
            "`score` asks no model. To grade these replies: earmark run -s column:COL."
        )
    if part.task.settings().get("constrain"):
        raise InputError("`score` asks no model, so it cannot constrain the replies.")
    systems = dataset.systems or dict(zip(names, names, strict=True))
    (part,), wishes = with_criteria([part], systems, given)
    trial = Trial(part, {}, dict.fromkeys(systems, Profile()))
    turns = part.task.has_turns
    for name, column in systems.items():
        trial.answers[name, "clean"] = _Written(name, values(part.samples, column), turns)
    seed, missing = given.get("seed", SEED), given.get("missing", "skip")
    record = Record([trial], origin={"seed": seed, "missing": missing} | wishes)
    record.origin["reading"] = {name: given[name] for name in READ_OPTIONS if name in given}
    command = command_line("score", data, "--output", names, given)
    analysis, store = Analysis(trial, seed, missing), given.get("store")
    if store is None and spare and any(s.unreferenced.any() for s in analysis.sheets.values()):
        store = spare if can_write(spare / "run") else None
    return conclude(record, [analysis], command, store)


@dataclass
class _Written(LazySequence[Answer]):
    """A column of the data, as one system's answers."""

    system: str
    cells: Sequence[Any]
    turns: bool

    def __len__(self) -> int:
        return len(self.cells)

    def at(self, index: int) -> Answer:
        if (cell := self.cells[index]) is None:
            return Failure("error", "the reply is missing", blamed=True)
        return (Exchange(self.system, "tested", cell_reply(cell, self.turns)),)
