"""`--references`: a stored run's samples, with their truth taken from a corrected file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import orjson

from earmark.api.options import PartOptions
from earmark.api.parts import read
from earmark.data.load import Dataset
from earmark.data.readers import limits
from earmark.data.samples import columns, find_column, from_stored, ids
from earmark.errors import ColumnError, InputError
from earmark.tasks.part import Part
from earmark.tasks.transcription.drafted import ORIGIN
from earmark.text.prose import counted

READ_OPTIONS = ("columns", "language", "channel", "assume", "encoding", "protocol")
"""The options of a run that say how its data is read."""


def corrected(parts: Sequence[Part], file: str | Path, options: Mapping[str, Any]) -> list[Part]:
    """The parts with their references from `file`, which may hold all rows or only some."""
    reading = {name: options[name] for name in READ_OPTIONS if name in options}
    if _is_from_review(Path(file)):  # It has earmark's own columns, whatever the run's data had.
        reading = {name: reading[name] for name in reading.keys() & {"protocol"}}
    found, errors = [], []
    for part in parts:
        own = reading | {"task": part.task.kind, "target": part.task.target}
        # A run's `--column text=` said that its data had no references. This file does.
        mapping = reading.get("columns", {}).items()
        own["columns"] = {k: v for k, v in mapping if v or k != part.task.target}
        try:
            found.append(
                _with_truth(part, read(file, cast(PartOptions, own), (), audio=True), file)
            )
        except InputError as error:  # The file may be for another part of a suite.
            errors.append(error.without_flags if isinstance(error, ColumnError) else str(error))
            found.append(part)
    if len(errors) == len(parts):
        raise InputError(f"--references: {errors[0]}")
    return found


def _is_from_review(path: Path) -> bool:
    if path.suffix != ".jsonl" or not path.is_file():
        return False
    with suppress(OSError, ValueError, TypeError), path.open("rb") as file:
        return ORIGIN in orjson.loads(file.readline(limits.ROW_BYTES))
    return False


def _with_truth(part: Part, dataset: Dataset, file: str | Path) -> Part:
    target, *others = part.task.truth_columns
    present = columns(dataset.samples)
    theirs = {target: find_column(dataset.samples, target)} | {n: n for n in others if n in present}
    places = {name: place for place, name in enumerate(ids(dataset.samples))}
    if not (shared := sum(name in places for name in ids(part.samples))):
        raise InputError(
            f"no id in {file} is one of the run's. It has {dataset.samples[0].id!r}, "
            f"and the run has {part.samples[0].id!r}."
        )
    if not dataset.named:
        _check_order(part, dataset, places, file)
    tally = Counter[str]()

    def rows() -> Iterator[tuple[str, dict[str, Any], str, int]]:
        for sample in part.samples:
            new = dataset.samples[places[sample.id]] if sample.id in places else None
            truth = {ours: new.fields.get(key) for ours, key in theirs.items()} if new else {}
            known, text = part.task.has_truth(sample), truth.get(target)
            blank = dataset.empty_cells and isinstance(text, str) and not text.strip()
            # Whoever transcribes a few rows of a sheet leaves the others as they were.
            untouched = part.task.truth_optional and (text is None or blank)
            tally["blank"] += blank
            if new is None or untouched or all(sample.fields.get(k) == truth[k] for k in truth):
                yield sample.id, sample.fields, sample.file, sample.row
            else:
                tally["corrected" if known else "added"] += 1
                truth |= {ORIGIN: new.fields.get(ORIGIN)} if ORIGIN in present else {}
                yield sample.id, sample.fields | truth, new.file, new.row

    samples = from_stored(rows())
    note = _note(file, part, tally)
    if extra := len(places) - shared:
        note += f" It has {counted(extra, 'row')} that the run does not."
    kept = (old for old in part.notes if not (tally["added"] and old == part.unreferenced_note))
    return replace(part, samples=samples, notes=(*kept, note))


def _note(file: str | Path, part: Part, tally: Counter[str]) -> str:
    known, done = len(part.samples) - part.task.unreferenced(part.samples), []
    if known:
        done.append(f"corrects {tally['corrected']:,} of the {counted(known, 'reference')}")
    if bare := len(part.samples) - known:
        done.append(f"adds a reference to {tally['added']:,} of the {bare:,} unreferenced samples")
    note = f"{file} {' and '.join(done)} of {part.name}."
    if tally["blank"]:
        note += (
            f" {counted(tally['blank'], 'sample')} with an empty cell stayed as before. "
            'To mark silence, use JSON Lines with the text "".'
        )
    return note


def _check_order(part: Part, dataset: Dataset, places: Mapping[str, int], file: str | Path) -> None:
    """Rows without ids are joined by position, so their other columns must show that it holds."""
    for sample in part.samples:
        new = dataset.samples[places[sample.id]].fields if sample.id in places else {}
        others = (new.keys() & sample.fields.keys()) - {"id", "language", *part.task.truth_columns}
        if not others or any(new[name] != sample.fields[name] for name in others):
            raise InputError(
                f"{file} has no ids, and its row for sample {sample.id} is missing or differs in "
                "more than the truth. Give every row in its first order, or add an id column."
            )
