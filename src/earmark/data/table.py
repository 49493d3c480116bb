"""Plain rows from a user's file, each with its place in that file."""

import unicodedata
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

from earmark.data.columns.names import fold
from earmark.data.storage.packed import PackedRows
from earmark.data.storage.packed import Row as Row
from earmark.errors import ColumnError, InputError
from earmark.filenames import escape_bytes, restore_bytes
from earmark.text.segment import Segment


@dataclass(slots=True)
class DataTable:
    """The rows that a reader found. A long table is packed, so change rows only by its methods."""

    file: str
    rows: list[Row] | PackedRows
    numbers: Sequence[int]
    """Each row's number as an editor shows it, or 0 where the rows are files in a folder."""
    folder: Path = field(default_factory=Path)
    """Where relative paths start from."""
    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    layout: Literal["records", "lines", "cues"] = "records"
    """`records` have columns, `lines` are known only by position, and `cues` cut one recording."""
    decimal_comma: bool = False
    embedded: bool = False
    """Whether values may hold audio itself."""
    mono: bool = False
    """Whether `channel` only says where each row's audio was taken from."""
    lines: list[str] | None = None
    """A plain file as written, if the first words that were taken for ids might be speech."""
    added: set[str] = field(default_factory=set)
    """The columns that the file itself lacks."""
    words: dict[tuple[str, str], list[Segment]] = field(default_factory=dict)
    """For a file of timed words, those of each recording and channel."""
    removed: dict[str, str] = field(default_factory=dict)
    """Each kind of markup that was removed from the texts, such as time stamps, with an example."""
    spreadsheet: bool = False
    """Whether the format has no null, so that an empty cell may mean an absent value."""

    def __post_init__(self) -> None:
        self.file = escape_bytes(self.file)
        self.columns = self.columns or columns_of(self.rows)

    @property
    def path(self) -> Path:
        return Path(restore_bytes(self.file))

    @property
    def is_folder(self) -> bool:
        """Whether the rows are the files of a folder, and so have no row numbers."""
        return not self.numbers[0]

    def find(self, name: str) -> str | None:
        """The header that a user means by `name`, whatever its case and spacing."""
        return find(self.columns, name, self.file)

    def values(self, column: str) -> Sequence[Any]:
        """A column as it is now, with None for the rows that lack it."""
        if isinstance(self.rows, PackedRows):
            return self.rows.values(column)
        try:
            return list(map(itemgetter(column), self.rows))  # Twice as fast, where it works.
        except KeyError:
            return [row.get(column) for row in self.rows]

    def put(self, column: str, values: Iterable[Any]) -> None:
        """Set a column in every row."""
        if isinstance(self.rows, PackedRows):
            self.rows.put(column, values)
        else:
            for row, value in zip(self.rows, values, strict=True):
                row[column] = value
        if column not in self.columns:
            self.columns.append(column)
            self.added.add(column)

    def replace(self, column: str, values: Iterable[Any]) -> None:
        """Change a column in the rows that have it. The value for any other row is None."""
        if isinstance(self.rows, PackedRows):
            self.rows.replace(column, values)
        else:
            for row, value in zip(self.rows, values, strict=True):
                if column in row:
                    row[column] = value

    def rename(self, old: str, new: str) -> None:
        if isinstance(self.rows, PackedRows):
            self.rows.rename(old, new)
        else:
            for row in self.rows:
                if old in row:
                    row[new] = row.pop(old)
        self.columns[self.columns.index(old)] = new

    def drop(self, column: str) -> None:
        if isinstance(self.rows, PackedRows):
            self.rows.drop(column)
        else:
            for row in self.rows:
                row.pop(column, None)
        self.columns.remove(column)

    def keep(self, indices: Iterable[int]) -> None:
        kept = array("I", indices)
        if isinstance(self.rows, PackedRows):
            self.rows.keep(kept)
        else:
            self.rows = [self.rows[index] for index in kept]
        self.numbers = array("I", map(self.numbers.__getitem__, kept))

    def unpack(self) -> list[Row]:
        """Make the rows a list that can be changed in place, whatever memory that takes."""
        if isinstance(self.rows, PackedRows):
            self.rows = list(self.rows.copies())
        self.numbers = list(self.numbers)
        return self.rows

    def absorb(self, other: "DataTable") -> None:
        """Take over the notes of a file that was read into this table."""
        self.notes += other.notes
        self.removed = other.removed | self.removed

    def fault(self, index: int, cause: str) -> InputError:
        """An error that names the file and the row at `index`."""
        if number := self.numbers[index]:
            return InputError(f"{self.file}, row {number}: {cause}")
        return InputError(f"{self.file} (id {self.rows[index].get('id')!r}): {cause}")

    def column_error(self, what: str, advice: str = "", *, rename_to: str = "") -> InputError:
        """An error that says which columns there are instead.

        Where the references are what is lacking, `rename_to` is the name that would be found.
        """
        has = listing((name for name in self.columns if name not in self.added), 30)
        problem = f"{self.file}: {what}. Its columns are {has}."
        rename = f"{problem} Rename the column that holds the references to {rename_to!r}."
        return ColumnError(f"{problem} {advice}".rstrip(), rename if rename_to else "")

    def ambiguity_error(self, found: Iterable[str], ours: str, meaning: str = "") -> InputError:
        """An error for several columns that fit one of ours."""
        problem = (
            f"{self.file}: {listing(found)} could each {meaning or f'be the column {ours!r}'}."
        )
        return ColumnError(
            f"{problem} Say which: --column {ours}=NAME.",
            f"{problem} Remove or rename all but one.",
        )


def suffix_of(path: Path) -> str:
    """A file's suffix in lower case. That of `a.csv.gz` is `.csv`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: Path) -> str:
    return escape_bytes(Path(path.name.removesuffix(".gz")).stem)


def columns_of(rows: Iterable[Row]) -> list[str]:
    if isinstance(rows, PackedRows):
        return rows.names()
    return list(dict.fromkeys(chain.from_iterable(rows)))


def find(columns: list[str], name: str, file: str) -> str | None:
    if name in columns:
        return name
    folded = fold(name)
    found = [column for column in columns if fold(column) == folded]
    if len(found) > 1:
        raise InputError(f"{file}: {name!r} could be any of {listing(found)}. Type it exactly.")
    return found[0] if found else None


def nearest(name: str, columns: list[str]) -> str | None:
    """The header that `name` may be a misspelling of, whatever its case and spacing."""
    from difflib import get_close_matches

    folded = {fold(column): column for column in columns}
    return next((folded[near] for near in get_close_matches(fold(name), folded, 1, 0.7)), None)


def names_a_file(text: str, suffixes: Collection[str]) -> bool:
    """Whether a cell holds the path of a file with one of these suffixes, and not a transcript."""
    return len(text) < 300 and "\n" not in text and suffix_of(Path(text)) in suffixes


def brief(value: object) -> str:
    """A user's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def listing(values: Iterable[object], most: int = 5) -> str:
    shown = [brief(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (" and more" if len(shown) > most else "")


def locate(folder: Path, written: str, elsewhere: Iterable[Path] = ()) -> Path:
    """The file that a path in a table means, though it was written on another system.

    If there is none, the path as written, so that the error names what the user would look for.
    """
    if _exists(path := folder / written):
        return path
    slashed = restore_bytes(written.replace("\\", "/"))
    if slashed.startswith("~/"):
        slashed = f"{Path.home()}{slashed[1:]}"
    for base in (folder, *elsewhere):
        if _exists(path := base / slashed):
            return path
        if not slashed.isascii() and (found := _respelled(base, slashed)):
            return found
    return folder / slashed


def _respelled(path: Path, written: str) -> Path | None:
    """The path in whichever Unicode form exists: macOS stores an accent apart from its letter."""
    for part in Path(written).parts:
        forms = (part, unicodedata.normalize("NFC", part), unicodedata.normalize("NFD", part))
        if (found := next((path / form for form in forms if _exists(path / form)), None)) is None:
            return None
        path = found
    return path


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # A name that is too long, or a folder that is closed to us.
        return False
