"""Replies that were made elsewhere, joined to their references."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.data.columns.ids import fill_ids
from earmark.data.columns.mapping import assign
from earmark.data.columns.names import ALIASES, KNOWN, REPLIES, TEXTS, fold, named_in
from earmark.data.columns.spans import read_spans
from earmark.data.readers.formats import read_packed
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.transcripts.lines import settle_first_words
from earmark.data.readers.vendors.field_paths import FieldPaths
from earmark.data.readers.vendors.vendor_text import VendorResult, read_result
from earmark.data.replies import pairing, recordings
from earmark.data.table import DataTable, Row, stem_of
from earmark.errors import InputError
from earmark.filenames import escape_bytes

_RESULT = "its transcript"


@dataclass(slots=True)
class ReplyFile:
    """A file or folder of replies, and the columns to take from it."""

    path: Path
    """As the user wrote it."""
    place: Path
    """The same path, made absolute."""
    table: DataTable
    named: bool
    """Whether its rows have ids, and not only positions."""
    columns: list[str]
    by_column: bool = False
    """Whether the user named the columns, so that systems are called after them."""

    @classmethod
    def read(
        cls,
        path: str | Path,
        mapping: Mapping[str, str],
        headers: Sequence[str],
        options: ReadOptions,
    ) -> "ReplyFile":
        table = read_packed(path, [*headers, *mapping.values()], replace(options, audio=False))
        ours = {k: mapping[k] for k in ("id", "audio") if k in mapping}
        keys = {k: v for k, v in ours.items() if not v or table.find(v)}
        # Only the id and the audio are mapped: here a `transcript` is a reply, not a reference.
        others = named_in(table.columns, REPLIES | TEXTS)
        assign(table, keys, ("id",), others)
        read_spans(table, (), strict=False)
        return cls(Path(path), (options.folder / path).absolute(), table, fill_ids(table), [])

    def recognise(self, target: str, fields: FieldPaths) -> None:
        """Find the column of replies, where the user has named only the file."""
        records = self.table.layout == "records" and not self.table.is_folder
        rows = self.table.rows if records else []
        usual = named_in(self.table.columns, REPLIES | TEXTS)
        # Each row may be a service's whole result.
        if fields or not any(_count_words(self.table, column) for column in usual):
            results = [self._result(index, row, fields) for index, row in enumerate(rows)]
            if any(results):
                self.table.put(_RESULT, [result and result.text for result in results])
                self.columns = [_RESULT]
                return
        columns = self.table.columns
        self.columns = (
            named_in(columns, REPLIES)
            or named_in(columns, frozenset([fold(target)]))
            or named_in(columns, frozenset(["text", "transcript", "transcription", "sentence"]))
            or [name for name in columns if fold(name) not in KNOWN]
        )
        if len(self.columns) != 1:
            raise self.table.column_error(
                "can't tell which column holds the replies",
                f"Name it: --replies {self.path} --output COLUMN, or in JSON --field PATH.",
            )

    def _result(self, index: int, row: Row, fields: FieldPaths) -> VendorResult | None:
        try:
            return read_result(row, fields)
        except ValueError as error:
            raise self.table.fault(index, str(error)) from None


def join(
    table: DataTable, named: bool, files: Sequence[ReplyFile], target: str, outputs: Sequence[str]
) -> list[list[str]]:
    """Add each file's replies to the table, beside its own `outputs`. Gives the new columns."""
    settle_first_words([table, *(file.table for file in files)])
    named = named and table.layout != "lines"
    keys = system_names(table, files)
    uncut = [recordings.is_cut_differently(table, file.table) for file in files]
    if table.layout == "lines":
        lined = [file.table for file, is_whole in zip(files, uncut, strict=True) if not is_whole]
        pairing.trim(table, min(len(other.rows) for other in (table, *lined)))
    paired = list(outputs)
    texts: dict[str, tuple[DataTable, str]] = {}
    for file, names, is_whole in zip(files, keys, uncut, strict=True):
        columns = dict(zip(names, file.columns, strict=True))
        if is_whole:
            texts |= {name: (file.table, column) for name, column in columns.items()}
            continue
        other, places = _pairs(table, named, file)
        for name, column in columns.items():
            replies = other.values(column)
            table.put(name, (None if place is None else replies[place] for place in places))
        _note_copy(table, file, names[0], target)
        paired += names
    if texts:
        recordings.join(table, texts, target, paired)
    return keys


def _pairs(table: DataTable, named: bool, file: ReplyFile) -> tuple[DataTable, pairing.Places]:
    if file.table.words and (timed := pairing.by_time(table, file.table)):
        return timed
    return pairing.pair(table, named, file.table, file.named, file.columns)


def _note_copy(table: DataTable, file: ReplyFile, name: str, target: str) -> None:
    """Warn if the column taken for replies equals the references, and another could be meant."""
    if file.by_column or file.columns == [_RESULT] or table.values(name) != table.values(target):
        return
    size = _count_words(file.table, file.columns[0])
    unknown = (c for c in file.table.columns if fold(c) not in KNOWN and c not in file.columns)
    if others := [c for c in unknown if 0.7 * size < _count_words(file.table, c) < 1.5 * size]:
        table.notes.append(
            f"{file.path}: its column {file.columns[0]!r} equals the references. If the replies "
            f"are in another, name it: --replies {file.path} --output {others[0]}."
        )


def _count_words(table: DataTable, column: str) -> int:
    return sum(len(text.split()) for text in table.values(column) if isinstance(text, str))


def system_names(table: DataTable, files: Sequence[ReplyFile]) -> list[list[str]]:
    """For each column of replies, the shortest name that nothing else has."""
    options = []
    for file in files:
        path = file.place
        stem = path.name if path.is_dir() else stem_of(path)
        if "*" in stem and not path.exists():  # A pattern is called after what it spells out.
            stem = stem.replace("*", "").strip("._- ") or path.parent.name
        for column in file.columns:
            names = [stem, path.name, f"{path.parent.name}/{path.name}", str(file.path)]
            if len(file.columns) > 1:
                names = [f"{name}.{column}" for name in names]
            names = [column if file.by_column else names[0], *names, f"{path}:{column}"]
            options.append(list(map(escape_bytes, names)))
    chosen = []
    for names in options:
        free = (
            name
            for level, name in enumerate(names)
            if name not in (*table.columns, *ALIASES)
            and [o[level] for o in options].count(name) == 1
        )
        if (name := next(free, None)) is None:
            raise InputError(f"The replies in {names[-2]} are given twice.")
        chosen.append(name)
    return [[chosen.pop(0) for _ in file.columns] for file in files]
