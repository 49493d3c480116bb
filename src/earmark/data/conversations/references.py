"""The true turns of each recording, and its audio."""

import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from earmark.data.columns import channels
from earmark.data.columns.names import TEXTS, fold
from earmark.data.columns.spans import read_spans
from earmark.data.columns.turns import as_row, channel_number, turns_of
from earmark.data.conversations import stereo, tables, times
from earmark.data.conversations.files import LENGTH
from earmark.data.conversations.folders import UNORDERED
from earmark.data.conversations.times import Turns
from earmark.data.readers.corpora.folder import find_by_name
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.vendors.vendor_turns import is_result
from earmark.data.table import DataTable, Row, brief, locate, suffix_of
from earmark.errors import InputError, UnreadableAudioError
from earmark.text.prose import counted
from earmark.text.segment import Segment

_ESTIMATED = "truth"
"""The column that marks a reference as estimated."""


@dataclass(slots=True)
class References:
    table: DataTable
    named: bool
    """Whether the ids are the user's, and not only positions."""
    target: str
    turns: list[list[Segment]]
    moved: dict[str, str]
    """The new names of the columns of replies that had a standard column's name."""

    def write(self) -> None:
        """Put the turns in the table as JSON values. Until then it has them as they were read."""
        cells = []
        for row, turns in zip(self.table.rows, self.turns, strict=True):
            own = channel_number(row, row["channel"]) if "channel" in row else None
            side = {} if own is None else {"channel": own}
            cells.append([turn | side for turn in as_cell(turns)] if side else as_cell(turns))
        for column in dict.fromkeys(("turns", self.target)):
            self.table.put(column, cells)


def as_cell(turns: list[Segment]) -> list[Row]:
    """Turns as a manifest has them. Words with no times are joined while one speaker goes on."""
    if all(turn.start is None and " " not in turn.text for turn in turns):
        runs = groupby(turns, key=lambda turn: turn.speaker)
        turns = [Segment(" ".join(word.text for word in run), speaker=who) for who, run in runs]
    return list(map(as_row, turns))


def read(
    table: DataTable,
    mapping: Mapping[str, str],
    target: str,
    outputs: Sequence[str],
    options: ReadOptions,
) -> References:
    """Make the table one of recordings. `outputs` are its columns of replies."""
    named_target = [found] if target != "turns" and (found := table.find(target)) else []
    named, moved = tables.by_recording(table, mapping, [*outputs, *named_target], options)
    outputs = [moved.get(name, name) for name in outputs]
    if target == "turns":
        if "audio" not in table.columns and not tables.turns_column(table, outputs):
            tables.read_results(table, options)
        column = tables.turns_column(table, outputs)
    elif not named_target:
        raise table.column_error(f"there is no column {target!r} to score against")
    else:
        column = target = moved.get(named_target[0], named_target[0])
    if LENGTH in table.columns:
        table.drop(LENGTH)
    if options.audio and "audio" not in table.columns:
        find_by_name(table, table.folder)
    read_spans(table, mapping, strict=options.audio)
    _keep_own_channel(table, column, options)
    each = _turns(table, column, options)
    lengths = [_length(table, row, options.audio) for row in table.rows]
    each = times.in_seconds(table, each, lengths, options.times)
    _note_lookalikes(table, each)
    return References(table, named, target, [turns or [] for turns in each], moved)


def _note_lookalikes(table: DataTable, each: list[Turns]) -> None:
    """Warn of names such as `Ann` and `ann.`. They are not merged, since a tool may mean two."""
    groups = [("recordings", list(table.values("id")))]
    groups += [("speakers", [turn.speaker for turn in turns or ()]) for turns in each]
    for noun, names in groups:
        seen: dict[str, str] = {}
        for name in filter(None, dict.fromkeys(names)):
            key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            if (first := seen.setdefault(key, name)) != name:
                table.notes.append(
                    f"{table.file}: {brief(first)} and {brief(name)} count as two {noun}. If they "
                    "are one, spell them alike."
                )
                return


def _keep_own_channel(table: DataTable, column: str | None, options: ReadOptions) -> None:
    """A row that names a channel is heard on that channel alone, and so has only its turns."""
    if "channel" not in table.columns or column != "turns":
        return
    channels.select(table, None, None, (), options.audio)
    for index, row in enumerate(table.rows):
        if (number := channel_number(row, row.get("channel"))) is not None:
            try:
                row["turns"] = turns_of(row, number) or row.get("turns")
            except ValueError as error:
                raise table.fault(index, str(error)) from None


def _turns(table: DataTable, column: str | None, options: ReadOptions) -> list[Turns]:
    each: list[Turns] = [None] * len(table.rows)
    if column:
        each = tables.read_column(table, column, options)
    if column and fold(column) in TEXTS | {"text"}:  # A plain transcript is no conversation.
        each = [turns if tables.has_who_or_when(turns) else None for turns in each]
    sides = 0
    for index, row in enumerate(table.rows):
        if each[index] is None and (written := stereo.turns_from_columns(row)):
            each[index], row[UNORDERED], sides = written, True, sides + 1
    if sides:
        table.notes.append(
            f"{table.file}: in {counted(sides, 'call')}, the truth is each channel's transcript. "
            "That gives cpWER, but not the figures that need times or the order of the words."
        )
    if "audio" in table.columns and all(turns is None for turns in each):
        return _estimated(table)
    for index, turns in enumerate(each):
        if turns is None and not column:
            raise table.column_error(
                "there is no column of turns", "Name it: --target COLUMN.", rename_to="turns"
            )
        if turns is None:
            raise table.fault(
                index,
                f"it has no turns in {column!r}. Give a list of them, or lines of `Name: words`. "
                "Where nobody speaks, give an empty list.",
            )
    if not any(each):
        raise InputError(f"{table.file}: it has no turns.")
    if not any(map(tables.has_who_or_when, each)):
        raise InputError(f"{table.file}: {_why_no_turns(table, column)}")
    return each


def _why_no_turns(table: DataTable, column: str | None) -> str:
    plain = "score plain transcripts without --task conversation."
    if column == "turns" and _is_results(table):
        return (
            "earmark found words in this result, but no speakers and no times. If it has them, "
            f"give their path: --field PATH. If not, ask the service for them, or {plain}"
        )
    return f"it has no speakers and no times. Write a turn as `Name: words`, or {plain}"


def _is_results(table: DataTable) -> bool:
    """Whether the turns came from a service's result: a whole JSON file, or each of its rows."""
    if table.layout == "cues" and suffix_of(table.path) == ".json":
        return True
    return any(is_result({k: v for k, v in row.items() if k != "turns"}) for row in table.rows)


def _estimated(table: DataTable) -> list[Turns]:
    each: list[Turns] = []
    for index in range(len(table.rows)):
        try:
            each.append(stereo.turns_from_levels(table, index))
        except ValueError as error:
            raise table.fault(index, f"it has no turns, and {error}") from None
    if _ESTIMATED not in table.columns:
        table.put(_ESTIMATED, ["estimated from each channel's level"] * len(table.rows))
    table.notes.append(
        f"{table.file} has no turns, so the truth is estimated: each channel is a speaker, who "
        "talks while it is loud. Noise, music and echo count as speech, and no words are scored."
    )
    return each


def _length(table: DataTable, row: Row, audio: bool) -> float | None:
    """The recording's length in seconds, if the row or the audio's header gives it."""
    given: Any = row.get("duration")
    if type(given) in (int, float) and "start" not in row:
        return float(given)
    if audio and isinstance(path := row.get("audio"), str) and "\0" not in path:
        from earmark.audio.files import FileClip

        with suppress(UnreadableAudioError):  # The run lists it, with the cause.
            return FileClip(locate(table.folder, path)).seconds()
    return None
