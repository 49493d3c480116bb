"""Each system's turns, from a column or from files, joined to the references by recording."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from earmark.data.columns.ids import as_name, without_suffix
from earmark.data.columns.turns import segments_of
from earmark.data.conversations import folders, tables, times
from earmark.data.conversations.references import References, as_cell
from earmark.data.conversations.times import Turns
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.transcripts.turn_rows import read_list
from earmark.data.replies import pairing
from earmark.data.replies.reply_file import ReplyFile, system_names
from earmark.data.table import DataTable, Row, listing, nearest
from earmark.errors import InputError
from earmark.text.segment import Segment

_SLACK = 1.0
"""Seconds by which a reply may stray outside the span that it is about."""
_FAR = 500
"""A reference that runs this many times as far as its reply may be in another unit."""


class ReplyJoiner:
    """Adds columns of replies to the table of references."""

    def __init__(
        self, references: References, mapping: Mapping[str, str], options: ReadOptions
    ) -> None:
        self._references, self._table, self._mapping = references, references.table, mapping
        self._options = replace(options, audio=False)
        self._lengths = list(map(times.last_time, references.turns))

    def add(self, outputs: Sequence[str], paths: Sequence[str | Path]) -> list[str]:
        """Each of `outputs` is a column here or in one of `paths`, or a file. Gives the columns."""
        files = [self._read(path, outputs) for path in paths]
        given = list(files)
        places: list[str | tuple[int, int]] = []
        for output in outputs:
            held = [(n, name) for n, file in enumerate(given) if (name := _column(file, output))]
            places += [(n, files[n].columns.index(name)) for n, name in held]
            if held:
                continue
            if column := self._own(output):
                places.append(column)
            elif folders.exists(output, self._options):
                places.append((len(files), 0))
                files.append(self._read(output, ()))
            else:
                near = nearest(output, self._table.columns)
                advice = f" Did you mean {near!r}?" if near else ""
                raise InputError(
                    f"{self._table.file}: there is no column or file {output!r}.{advice}"
                )
        places += [(n, 0) for n, file in enumerate(given) if not file.by_column]
        names = system_names(self._table, files)
        for file, own in zip(files, names, strict=True):
            self._join(file, own)
        keys = (place if isinstance(place, str) else names[place[0]][place[1]] for place in places)
        return list(dict.fromkeys(keys))

    def _own(self, output: str) -> str | None:
        """Read a column of the references' table, or a key of each of its turns."""
        table = self._table
        moved = self._references.moved
        if column := moved.get(output) or table.find(output):
            if column in ("turns", self._references.target):
                table.notes.append(f"{column!r} is both the reference and a reply.")
                return column
            each = tables.read_column(table, column, self._options)
            borrowed = column in table.added and column not in moved.values()
        elif any(each := [_within_turns(row, output) for row in table.rows]):
            column, borrowed = output, True
        else:
            return None
        if borrowed:
            table.notes.append(
                f"{table.file}: {column!r} is given turn by turn, so it has the reference's own "
                "speakers and times, and only its words are tested."
            )
        if missing := [n for n, t in zip(table.values("id"), each, strict=True) if t is None]:
            table.notes.append(f"{table.file}: {column!r} has no reply for {listing(missing)}.")
        assumed = "seconds" if borrowed else self._options.times
        each = times.in_seconds(table, each, self._lengths, assumed)
        self._put(column, each, f"the column {column!r}", whole=borrowed)
        return column

    def _read(self, path: str | Path, outputs: Sequence[str]) -> ReplyFile:
        table = folders.read_any(path, self._options, set(self._table.values("id")))
        columns = [found for output in outputs if (found := table.find(output))]
        mapping = {ours: theirs for ours, theirs in self._mapping.items() if table.find(theirs)}
        named, moved = tables.by_recording(table, mapping, columns, self._options)
        place = (self._options.folder / path).absolute()
        file = ReplyFile(Path(path), place, table, named, [moved.get(c, c) for c in columns])
        if columns:
            file.by_column = True
        elif tables.read_results(table, self._options):
            file.columns = ["turns"]
        elif column := tables.replies_column(table):
            file.columns = [column]
        else:
            raise table.column_error(
                "can't tell which column holds the turns",
                f"Name it: --replies {path} --output COLUMN.",
            )
        return file

    def _join(self, file: ReplyFile, names: Sequence[str]) -> None:
        table, other = self._table, file.table
        places = _places(table, self._references.named, file)
        lengths: list[float | None] = [None] * len(other.rows)
        for length, place in zip(self._lengths, places, strict=True):
            if place is not None:
                lengths[place] = length
        for name, column in zip(names, file.columns, strict=True):
            each = tables.read_column(other, column, self._options)
            each = times.in_seconds(other, each, lengths, self._options.times)
            self._put(
                name, [None if place is None else each[place] for place in places], other.file
            )
        if any(other.values(folders.UNORDERED)):
            other.notes.append(
                f"{other.file}: its speakers' files have no times, so the order of their words is "
                "lost. Its cpWER holds, and its WER and WDER do not."
            )
        table.absorb(other)

    def _put(self, column: str, each: Sequence[Turns], source: str, whole: bool = False) -> None:
        """Add a column of replies. With `whole`, they cover recordings and not the rows' spans."""
        cells = []
        for index, (row, turns) in enumerate(zip(self._table.rows, each, strict=True)):
            self._check_scale(index, turns, source)
            spanned = row.get("start") or row.get("end")
            kept = self._in_span(index, turns, source, whole) if turns and spanned else turns
            cells.append(None if kept is None else as_cell(kept))
        self._table.put(column, cells)

    def _check_scale(self, index: int, turns: Turns, source: str) -> None:
        """Refuse a reference whose times, beside this reply's, prove to be in milliseconds."""
        if (length := times.last_time(turns)) and (self._lengths[index] or 0) > _FAR * length:
            sign = times.sign_in_turns(self._references.turns[index], length)
            if sign and self._options.times != "seconds":
                raise self._table.fault(
                    index,
                    f"beside {source}, its times look like milliseconds, since {sign}. Give them "
                    "in seconds, or add --assume times=seconds if they are.",
                )

    def _in_span(self, index: int, turns: list[Segment], source: str, whole: bool) -> Turns:
        """The turns within the row's span, with their times counted from the span's start."""
        row = self._table.rows[index]
        if any(turn.start is None for turn in turns):
            return turns
        first, last = min(turn.start or 0 for turn in turns), times.last_time(turns) or 0
        start, end = row.get("start") or 0, row.get("end") or last
        if not whole and (first < start - _SLACK or last > end + _SLACK):
            raise self._table.fault(
                index,
                f"it is about {start:g} to {end:g} s, and {source} has {first:g} to {last:g} s. "
                "Give only that span, with times from the start of the recording.",
            )
        return list(segments_of({"turns": as_cell(turns), "start": start, "end": row.get("end")}))


def _column(file: ReplyFile, output: str) -> str | None:
    found = file.table.find(output) if file.by_column else None
    return next((c for c in file.columns if found in (c, c.partition(" (")[0])), None)


def _within_turns(row: Row, key: str) -> Turns:
    turns = row.get("turns")
    given = isinstance(turns, list) and all(isinstance(t, dict) and key in t for t in turns)
    return read_list(turns or (), key) if given and turns else None


def _places(table: DataTable, named: bool, file: ReplyFile) -> pairing.Places:
    """For each reference, the row of its reply. A note names the ids that one side lacks."""
    other = file.table
    ours, theirs = table.values("id"), other.values("id")
    nameless = "cues" in (table.layout, other.layout) or not (named and file.named)
    if nameless and len(ours) == len(theirs) == 1:
        return [0]
    if other.layout == "cues" and not other.rows[0].get("turns") and theirs[0] not in ours:
        raise InputError(f"{other.file}: it has no turns, and is named after no recording.")
    if not (named and file.named):
        return pairing.pair(table, named, other, file.named, file.columns)[1]
    if set(ours).isdisjoint(theirs):
        # In `4386541.reference` and `4386541.acme`, the recording's name ends at the dot.
        bare = [[_bare(name) for name in names] for names in (ours, theirs)]
        if all(len(set(names)) == len(names) for names in bare) and set(bare[0]) & set(bare[1]):
            ids = dict(zip(bare[0], ours, strict=True))
            other.put("id", map(ids.get, bare[1], theirs))
    return pairing.by_id(table, other)


def _bare(name: str) -> str:
    return re.sub(r"\.[^\W\d][\w.-]*$", "", without_suffix(as_name(name)).rpartition("/")[2])
