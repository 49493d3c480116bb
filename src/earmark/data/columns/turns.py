"""A row's channels, and the turns that were spoken on them.

A function that finds a fault in the row raises `ValueError` with the cause.
"""

import math
from operator import itemgetter
from typing import Any

from earmark.data.columns.ids import as_name, as_text, is_absent
from earmark.data.columns.names import fold, named_in
from earmark.data.columns.spans import seconds
from earmark.data.table import Row, brief, listing
from earmark.text.segment import Segment

SIDE_NAMES = ("left", "right")
_SIDES = {"left": 0, "l": 0, "right": 1, "r": 1}
WHO = ("speaker", "role", "channel")
"""The keys that say whose a turn is, with the most exact first."""


def channel_names(row: Row) -> list[str]:
    names = row.get("channels")
    return list(map(as_name, names)) if isinstance(names, list) else []


def channel_number(row: Row, value: Any) -> int | None:
    """The channel, from 0, that a name in the row's `channels`, a side or a number means."""
    name, names = as_name(value).casefold(), [known.casefold() for known in channel_names(row)]
    if name in names and not name.isdecimal():
        return names.index(name)
    name = name.removesuffix(".0")
    return int(name) if name.isdecimal() and len(name) < 4 else _SIDES.get(name)


def known_channel(row: Row, value: Any) -> int:
    """As `channel_number`, for a value that must mean one of the row's channels."""
    names, number = channel_names(row), channel_number(row, value)
    if number is None or number >= (len(names) or number + 1):
        named = f"one of {listing(names)}" if names else "a name in the row's 'channels' list"
        raise ValueError(
            f"there is no channel {brief(value)}. Use a number from 0, left, right or {named}."
        )
    return number


def channel_text_column(row: Row, number: int) -> str | None:
    """The column that holds one channel's whole text, such as `text_left` or `agent_text`."""
    names = [*channel_names(row)[number : number + 1], *SIDE_NAMES[number : number + 1]]
    forms = frozenset(fold(form) for name in names for form in (f"text{name}", f"{name}text"))
    return next(iter(named_in(row, forms)), None)


def turns_of(row: Row, channel: int | None = None) -> list[Row]:
    """The row's turns in order of time, within its span, and on `channel` if that is given."""
    turns = row.get("turns")
    if not isinstance(turns, list):
        return []
    if not all(isinstance(turn, dict) and ("text" in turn or "start" in turn) for turn in turns):
        raise ValueError("each of 'turns' must be an object with a 'text'.")
    try:
        timed = [(_seconds(turn.get("start")), turn) for turn in turns]
        timed.sort(key=itemgetter(0))
        if row.get("start") or row.get("end"):
            first, last = seconds(row.get("start") or 0), seconds(row.get("end") or 1e12)
            middles = ((start + _seconds(turn.get("end") or start)) / 2 for start, turn in timed)
            timed = [item for item, at in zip(timed, middles, strict=True) if first <= at < last]
    except ValueError:
        if row.get("start") or row.get("end"):
            raise ValueError("in a span, each turn needs its times.") from None
    else:
        turns = [turn for _, turn in timed]
    return [turn for turn in turns if channel is None or _channel_of(row, turn) == channel]


def _channel_of(row: Row, turn: Row) -> int:
    if turn.get("channel") is not None:
        return known_channel(row, turn["channel"])
    names = [name.casefold() for name in channel_names(row)]
    speakers = row.get("speakers")
    roles = {as_name(v): k for k, v in speakers.items()} if isinstance(speakers, dict) else {}
    for who in (as_name(turn.get("role")), as_name(turn.get("speaker"))):
        if (role := roles.get(who, who).casefold()) in names:
            return names.index(role)
    raise ValueError(
        f"can't tell which channel the turn {brief(turn.get('text'))} is on. Give it a 'channel', "
        "or a 'role' that is in the row's 'channels' list."
    )


def segments_of(row: Row) -> tuple[Segment, ...]:
    """The turns that the row's clip holds, with times from the start of that clip."""
    turns = turns_of(row, channel_number(row, row.get("channel")))
    offset = seconds(row.get("start") or 0) if turns else 0.0
    return tuple(
        Segment(
            "" if (text := turn.get("text")) is None else as_text(text).strip(),
            _time(turn, "start", offset),
            _time(turn, "end", offset),
            as_name(turn.get("speaker")) or _role(turn),
        )
        for turn in turns
    )


def as_row(turn: Segment) -> Row:
    """A turn as a manifest has it."""
    return {
        "text": turn.text or None,
        "start": turn.start,
        "end": turn.end,
        "speaker": turn.speaker,
    }


def read_times(start: Any, end: Any, commas: bool = False) -> tuple[float | None, float | None]:
    """A turn's start and end in seconds. Either may be absent. `commas` are decimal marks."""
    first, last = read_time(start, "start", commas), read_time(end, "end", commas)
    if first is not None and last is not None and last < first:
        raise ValueError(f"the end ({last:g} s) is before the start ({first:g} s).")
    return first, last


def read_time(value: Any, name: str, commas: bool = False) -> float | None:
    if type(value) is float and 0 <= value < math.inf:
        return value
    if value is None or is_absent(value):
        return None
    try:
        return seconds(value, commas)
    except ValueError as error:
        raise ValueError(f"a turn's {name!r} is {brief(value)}, {error}") from None


def _role(turn: Row) -> str | None:
    return next(filter(None, (as_name(turn.get(key)) for key in WHO)), None)


def _seconds(value: Any) -> float:
    return value if type(value) is float else seconds(value)


def _time(turn: Row, key: str, offset: float) -> float | None:
    if not offset and type(value := turn.get(key)) is float and 0 <= value < math.inf:
        return value
    time = read_time(turn.get(key), key)
    return max(0.0, round(time - offset, 6)) if offset and time is not None else time
