"""Stereo calls, a channel at a time."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from earmark.data.columns.ids import as_name, as_text, check_unique
from earmark.data.columns.names import ALIASES, TEXTS, fold, named_in
from earmark.data.columns.turns import (
    WHO,
    channel_names,
    channel_number,
    channel_text_column,
    known_channel,
    turns_of,
)
from earmark.data.storage.packed import pack
from earmark.data.table import DataTable, Row, columns_of, listing, locate
from earmark.errors import InputError, UnreadableAudioError
from earmark.text.prose import counted


def select(
    table: DataTable,
    wanted: str | int | None,
    target: str | None,
    outputs: Sequence[str],
    audio: bool,
) -> None:
    """Make each row about one channel, with the reference of that channel alone."""
    if wanted is None and "channel" not in table.columns:
        return
    own = _own_channels(table, strict=audio)
    if wanted is None and not (any(n is not None for n in own) and "turns" in table.columns):
        return
    splitter = _Splitter(table, outputs, _transcript(table, target))
    each = as_name(wanted).casefold() == "each"
    rows, numbers = [], []
    for index, row in enumerate(table.unpack()):
        chosen = None if each or wanted is None else _chosen(table, index, wanted)
        if (number := own[index]) is not None:
            made = [splitter.named_channel(index, number)] if chosen in (None, number) else []
        elif each:
            made = splitter.all_channels(index)
        else:
            made = [row if chosen is None else splitter.one_channel(index, chosen)]
        rows += made
        numbers += [table.numbers[index]] * len(made)
    if not rows:
        raise table.column_error(f"no row is on channel {wanted!r}")
    if (others := len(table.rows) - len(rows)) > 0:
        table.notes.append(f"{table.file}: left out {counted(others, 'row')} on other channels.")
    if splitter.unsplit:
        table.notes.append(
            f"{table.file}: only channel {wanted} is heard, but with no 'turns' to split it by, in "
            f"{counted(splitter.unsplit, 'row')} the whole text is the reference. If it holds both "
            "sides of a call, the other side's words count as errors."
        )
    table.rows, table.numbers, table.columns = rows, numbers, columns_of(rows)
    check_unique(table, table.values("id"))


def _transcript(table: DataTable, target: str | None) -> str | None:
    """The target, if it is what was said. A label or an answer holds for every channel."""
    column = target and (table.find(target) or target)
    if not column or (column in ALIASES and column != "text"):
        return None
    long = any(isinstance(value, str) and value.count(" ") > 8 for value in table.values(column))
    return column if long or fold(column) in TEXTS else None


def _chosen(table: DataTable, index: int, value: Any) -> int:
    try:
        return known_channel(table.rows[index], value)
    except ValueError as error:
        raise table.fault(index, str(error)) from None


def _own_channels(table: DataTable, strict: bool) -> list[int | None]:
    if "channel" not in table.columns:
        return [None] * len(table.rows)
    numbers = [channel_number(row, row.get("channel")) for row in table.rows]
    written = pack(map(as_name, table.values("channel")))
    if not strict or not any(written):
        return numbers
    if all(number is None for number in numbers) and not any(map(channel_names, table.rows)):
        table.notes.append(  # A support desk's "phone" and "web".
            f"{table.file}: 'channel' holds {listing(filter(None, dict.fromkeys(written)), 3)}, "
            "which name no audio channels, so it is metadata and stereo is mixed to mono."
        )
        return numbers
    numbers = [_chosen(table, n, value) if value else None for n, value in enumerate(written)]
    _check_against_audio(table, numbers)
    return numbers


def _check_against_audio(table: DataTable, numbers: list[int | None]) -> None:
    """Refuse a column that counts from 1, and ignore one that only describes mono clips."""
    if not (last := max(number or 0 for number in numbers)) or "audio" not in table.columns:
        return
    counts = filter(None, (_channel_count(table, row) for row in table.rows))
    count = next(counts, None)
    files = list(map(as_name, table.values("audio")))
    apart = len(set(zip(files, numbers, strict=True))) == len(set(files))
    if count == 1 and apart and all(other == 1 for other in counts):
        table.mono = True
        table.notes.append(f"{table.file}: the audio is mono, so 'channel' is only metadata.")
    elif count == last > 1 and 0 not in numbers:
        raise InputError(
            f"{table.file}: 'channel' seems to count from 1, since the audio has {last} channels. "
            "Count from 0, or write left and right."
        )


def _channel_count(table: DataTable, row: Row) -> int | None:
    """How many channels a row's file has. If it can't be read, the run lists it with the cause."""
    from earmark.audio.files import channel_count

    if isinstance(path := row.get("audio"), str) and "\0" not in path:
        with suppress(UnreadableAudioError):
            return channel_count(locate(table.folder, path))
    return None


class _Splitter:
    """Makes the row of one channel from the row of a whole call."""

    def __init__(self, table: DataTable, outputs: Sequence[str], transcript: str | None) -> None:
        self.table, self.outputs, self.transcript = table, outputs, transcript
        self.texts = named_in(table.columns, TEXTS)
        self.unsplit = 0

    def all_channels(self, index: int) -> list[Row]:
        row = self.table.rows[index]
        count = len(channel_names(row)) or _channel_count(self.table, row) or 2
        made = [self.one_channel(index, number) for number in range(count)]
        if count == 1:
            self.unsplit = 0
        elif self.unsplit:
            raise self.table.fault(
                index,
                "each channel needs its own reference. Give the row 'turns' (each with a text and "
                "a channel or role), or the columns 'text_left' and 'text_right'.",
            )
        return [side | {"id": f"{row['id']}-{side['channel']}"} for side in made]

    def one_channel(self, index: int, number: int) -> Row:
        row = self.table.rows[index]
        name = channel_names(row)[number] if channel_names(row) else number
        side = {"call_id": row["id"]} | row | {"channel": name}
        speakers = row.get("speakers")
        if isinstance(speakers, list):
            speakers = dict(zip(channel_names(row) or map(str, range(9)), speakers, strict=False))
        if isinstance(speakers, dict) and str(name) in speakers:
            side["speaker"] = speakers[str(name)]
        else:
            side.setdefault("speaker", f"{row['id']}-{name}")
        spoken = self._spoken(index, number)
        if spoken is None and (own := channel_text_column(row, number)):
            spoken = {"text": row[own]}
        if spoken is None or self.transcript not in (None, *spoken, *self.texts):
            wholes = (self.transcript, *self.texts, *self.outputs) if self.transcript else ()
            self.unsplit += any(row.get(column) is not None for column in wholes)
            return side
        if whole := [n for n in self.outputs if n in row and n not in spoken and self.transcript]:
            raise self.table.fault(
                index, f"{whole[0]!r} covers the whole call, so it can't be scored by channel."
            )
        return side | spoken | {name: spoken["text"] for name in self.texts if name not in spoken}

    def named_channel(self, index: int, number: int) -> Row:
        """A row that names its channel keeps its own text, unless that is the whole call's."""
        row = self.table.rows[index]
        if (spoken := self._spoken(index, number)) is None:
            return row
        both = sum(len(as_name(turn.get("text"))) + 1 for turn in self._turns(index))
        if row.get("text") and 2 * len(str(row["text"])) < both + len(spoken["text"]):
            return row
        return self.one_channel(index, number)

    def _turns(self, index: int, channel: int | None = None) -> list[Row]:
        try:
            return turns_of(self.table.rows[index], channel)
        except ValueError as error:
            raise self.table.fault(index, str(error)) from None

    def _spoken(self, index: int, number: int) -> Row | None:
        """The channel's turns, and each of their texts joined."""
        if not (turns := self._turns(index)):
            return None
        row = self.table.rows[index]
        own = self._turns(index, number)
        spoken: Row = {"turns": own}
        for key in columns_of(turns):
            fresh = key not in row and key not in (*WHO, "start", "end", "language", "audio")
            wanted = key in ("text", self.transcript, *self.outputs)
            if wanted or (fresh and all(isinstance(turn.get(key), str) for turn in turns)):
                texts = (as_text(turn[key]) for turn in own if turn.get(key) is not None)
                spoken[key] = " ".join(filter(None, map(str.strip, texts)))
        return spoken
