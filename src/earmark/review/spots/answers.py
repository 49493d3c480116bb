"""Answers to spots, as the page saves them and as people fill them into an exported file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import orjson

from earmark.data.readers.formats import read_table
from earmark.data.table import DataTable, listing
from earmark.errors import InputError
from earmark.review.spots.draw import ID, VERSION
from earmark.writing import lock_for, write_file

CANNOT_TELL = "?"
NOTHING = "(nothing)"
"""How a spreadsheet says that no word was said, since an empty cell is no answer."""
_UNSURE = re.compile(r"[(\[]?[?？؟]+[)\]]?")
"""Question marks mean "cannot tell". Normalised, they would wrongly mean "no words"."""
_COLUMNS = ("id", "truth", "choice", "rater", "audio_hash", "schema")


@dataclass(frozen=True, slots=True)
class SpotAnswer:
    id: str
    rater: str
    truth: str | None
    """The words that were said, perhaps none, or `CANNOT_TELL`. None if it has only a `choice`."""
    choice: int | None = None
    """In a spreadsheet, the place of the reading that was picked."""
    audio_hash: str | None = None
    where: str = field(default="", compare=False)
    """Its file and row."""
    in_sheet: bool = False


def read(path: Path, notes: list[str] | None = None) -> list[SpotAnswer]:
    """The answers in a file. A row that names no rater gets the file's name as its rater.

    The reader's notes are added to `notes`. Raises `InputError` for a row that cannot be read.
    """
    table = read_table(path, _COLUMNS)
    headers = {name: table.find(name) for name in _COLUMNS}
    if headers["id"] is None or not (headers["truth"] or headers["choice"]):
        raise InputError(
            f"{table.file}: answers need the columns `id` and `truth`, and it has "
            f"{listing(table.columns)}. Fill in a file from `earmark review --export`."
        )
    if notes is not None:
        notes += table.notes
    rows = ({name: row.get(at or "") for name, at in headers.items()} for row in table.rows)
    found = (_answer(table, *line) for line in zip(table.numbers, rows, strict=True))
    return list(filter(None, found))


def _answer(table: DataTable, number: int, row: dict[str, Any]) -> SpotAnswer | None:
    where = f"{table.file}, row {number}"
    truth, choice = row["truth"], str(row["choice"] or "").strip().upper()
    if isinstance(truth, bool) or not isinstance(truth, str | int | float | None):
        raise InputError(f"{where}: `truth` must be the words that were said, not {truth!r:.60}.")
    truth = None if truth is None or (table.spreadsheet and truth == "") else str(truth).strip()
    if truth is None and not choice:
        return None
    name = str(row["id"] or "").strip()
    if not (match := ID.fullmatch(name)):
        raise InputError(f"{where}: {name!r:.60} is not a spot's id. Leave `id` as it was.")
    if int(match["version"]) > VERSION or (type(row["schema"]) is int and row["schema"] > VERSION):
        raise InputError(f"{where}: a newer earmark wrote this. Upgrade to read it.")
    picked = ascii_uppercase.index(choice) if choice in list(ascii_uppercase) else None
    if _UNSURE.fullmatch(choice if truth is None else truth):
        truth = CANNOT_TELL
    elif truth is not None:  # Typed words correct a reading that was also picked.
        truth = "" if truth.casefold() == NOTHING else truth
    elif picked is None:
        raise InputError(
            f"{where}: `choice` must be a reading's letter or {CANNOT_TELL}, not "
            f"{row['choice']!r:.60}. Words go in `truth`."
        )
    rater = str(row["rater"] or "").strip() or table.file
    audio_hash = str(row["audio_hash"] or "").strip() or None
    return SpotAnswer(name, rater, truth, picked, audio_hash, where, table.spreadsheet)


class AnswerFile:
    """The page's answers, the oldest first. Several raters may write to the file at once."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> list[SpotAnswer]:
        return read(self.path) if self.path.exists() and self.path.stat().st_size else []

    @contextmanager
    def changing(self) -> Iterator[list[SpotAnswer]]:
        """Lock the file and yield its answers. The list is saved atomically when the block ends."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with lock_for(self.path):
            answers = self.read()
            yield answers
            write_file(self.path, _lines(answers))


def _lines(answers: Sequence[SpotAnswer]) -> Iterator[bytes]:
    for answer in answers:
        row = {name: getattr(answer, name) for name in ("id", "rater", "truth", "audio_hash")}
        yield orjson.dumps({"schema": VERSION} | row) + b"\n"
