"""Spots as a file to fill in, with a snippet of audio for each."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import orjson

from earmark.audio.codecs.encode import encode
from earmark.errors import InputError
from earmark.report.formats.spreadsheet import escape_formula
from earmark.review.excerpts import Excerpt
from earmark.review.spots import answers
from earmark.review.spots.draw import VERSION, Spot
from earmark.review.stored_run import RunAudio
from earmark.text.prose import counted
from earmark.writing import descriptor, write_file

_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".tsv", ".parquet")


@dataclass(frozen=True, slots=True)
class ExportedSpot:
    spot: Spot
    probability: float
    """The spot's chance of being among those exported."""
    excerpt: Excerpt | None
    audio_hash: str | None


def check(path: Path) -> None:
    """Raise `InputError` for a format that is not written, or a file that holds somebody's work."""
    if path.suffix.lower() in _NOT_WRITTEN:
        raise InputError(f"{path}: end the name in .jsonl, or in .csv for a spreadsheet.")
    if path.is_file() and descriptor(path) is None and path.stat().st_size:
        try:
            unused = not answers.read(path)
        except InputError:
            unused = False
        if not unused:
            raise InputError(f"{path} holds answers or other data. Name another file.")


def check_snippets(path: Path, audio: RunAudio) -> None:
    """Refuse to put snippets among the recordings, where the next run would take them for data."""
    if _has_folder(path) and (folder := audio.folder_holding(_audio_folder(path))):
        raise InputError(
            f"{path}: its snippets would go to {_audio_folder(path)}, among the run's recordings "
            f"in {folder}. Export under another name, outside that folder."
        )


def _audio_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}-audio")


def write(path: Path, questions: Sequence[ExportedSpot]) -> None:
    """Write the snippets and then the file, so that the file never names a missing snippet."""
    folder, names = _audio_folder(path), {}
    for question in questions if _has_folder(path) else ():
        if question.excerpt:
            name = f"{question.spot.id}.wav"
            write_file(folder / name, [encode(question.excerpt.load(), "wav")])
            names[question.spot.id] = f"{folder.name}/{name}"
    lines = _sheet if path.suffix.lower() == ".csv" else _json_lines
    write_file(path, lines(questions, names))


def summary(path: Path, questions: Sequence[ExportedSpot], spots: int) -> Iterator[str]:
    """What was written, and how to fill it in."""
    if not spots:
        yield f"The systems say the same words wherever there is no reference. {path} has no spots."
        return
    yield f"Wrote {len(questions):,} of the run's {counted(spots, 'spot')} to {path}."
    excerpts = [question.excerpt for question in questions if question.excerpt]
    if excerpts and _has_folder(path):
        minutes = sum(excerpt.end - excerpt.start for excerpt in excerpts) / 60
        yield f"Their {minutes:.1f} minutes of audio are in {_audio_folder(path)}."
    if silent := len(questions) - len(excerpts):
        yield (
            f"No audio was found for {counted(silent, 'spot')}. Put back any recordings that were "
            "moved. If the data names none, give it a column `audio` or score the recordings' "
            "folder, and export that run. Or play each `sample` yourself, and find the words."
        )
    if guessed := sum(excerpt.basis == "guess" for excerpt in excerpts):
        yield (
            f"The place of {counted(guessed, 'spot')} is a guess, and a snippet may miss it: the "
            "run kept no word times, and `score` takes only the text from a result file. "
            "For short and sure snippets, add --align whisper:tiny."
        )
    if path.suffix.lower() == ".csv":
        yield (
            "In each row, put the right reading's letter in `choice`, or type what was said in "
            f"`truth`: {answers.NOTHING} for no words, and ? if you cannot tell."
        )
    else:
        yield 'Put what was said in each `truth`: "" for no words, and "?" if you cannot tell.'


def _has_folder(path: Path) -> bool:
    """Whether snippets can go beside `path`, which they cannot for a pipe or a device."""
    return descriptor(path) is None and (path.is_file() or not path.exists())


def _json_lines(questions: Sequence[ExportedSpot], snippets: dict[str, str]) -> Iterator[bytes]:
    for question in questions:
        spot, excerpt = question.spot, question.excerpt
        row = {
            "id": spot.id,
            "sample": spot.sample,
            "before": spot.before,
            "after": spot.after,
            "readings": spot.readings,
            "truth": None,
            "earlier": spot.earlier,
            "later": spot.later,
            "audio": snippets.get(spot.id),
            "start": excerpt and excerpt.start,
            "end": excerpt and excerpt.end,
            "audio_hash": question.audio_hash,
            "probability": question.probability,
            "schema": VERSION,
        }
        yield orjson.dumps(row) + b"\n"


def _sheet(questions: Sequence[ExportedSpot], snippets: dict[str, str]) -> Iterator[bytes]:
    """The spots as CSV, with the readings in random order and no system's name."""
    letters = ascii_uppercase[: max((len(q.spot.choices()) for q in questions), default=0)]
    columns = ["id", "audio", "before", *letters, "after", "choice", "truth", "rater"]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*columns, "sample", "start", "audio_hash"])
    writer.writeheader()
    for question in questions:
        spot = question.spot
        row: dict[str, Any] = {
            "id": spot.id,
            "audio": snippets.get(spot.id),
            "before": f"{spot.earlier} {spot.before}".strip(),
            "after": f"{spot.after} {spot.later}".strip(),
            "sample": spot.sample,
            "start": question.excerpt and question.excerpt.start,
            "audio_hash": question.audio_hash,
        }
        for letter, reading in zip(letters, spot.choices(), strict=False):
            row[letter] = reading or answers.NOTHING
        writer.writerow({name: escape_formula(value) for name, value in row.items()})
    yield text.getvalue().encode("utf-8-sig")
