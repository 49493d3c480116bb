"""Times that are not in seconds."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from earmark.data.table import DataTable
from earmark.text.scripts import is_unspaced
from earmark.text.segment import Segment

Turns = list[Segment] | None
_SLOWEST_WORD = 20.0
"""Seconds. A word takes about 0.3, and so about 300 where times are in milliseconds."""
_LONG_TURN = 150.0
_FEW_TURNS = 4
_BEYOND = 20
"""A side whose times run this many times as far as the recording's has another unit."""


def in_seconds(
    table: DataTable, each: list[Turns], lengths: Sequence[float | None], assumed: str | None
) -> list[Turns]:
    """Each row's turns. `lengths` say about how long each recording is, where that is known."""
    for index, (turns, length) in enumerate(zip(each, lengths, strict=True)):
        if assumed == "seconds" or not turns or not (sign := sign_of_ms(turns, length)):
            continue
        if assumed != "ms":
            raise table.fault(
                index,
                f"its times look like milliseconds, since {sign}. Add --assume times=ms if they "
                "are, or times=seconds if they are not.",
            )
        table.notes.append(f"{table.file}: its times were read as milliseconds.")
        if "ignored" in table.columns or "words" in table.columns:
            raise table.fault(index, "its ignored stretches and its words need times in seconds.")
        return [own and [_shrunk(turn) for turn in own] for own in each]
    return each


def last_time(turns: Turns) -> float | None:
    return max((turn.end or turn.start or 0 for turn in turns or ()), default=0) or None


def sign_of_ms(turns: list[Segment], length: float | None) -> str | None:
    spans = [(t.end - t.start, t.text) for t in turns if t.start is not None and t.end]
    if not (spans := [(seconds, text) for seconds, text in spans if seconds]):
        return None
    typical, last = median(seconds for seconds, _ in spans), last_time(turns) or 0
    if length and last > _BEYOND * length and typical > _SLOWEST_WORD:
        return f"they run to {last:,.0f} s in a recording of about {length:,.0f} s"
    paces = [seconds / _words(text) for seconds, text in spans if text]
    if paces and (pace := median(paces)) > _SLOWEST_WORD * (1 if len(paces) > 2 else 5):
        return f"a word would take {pace:,.0f} s"
    if not paces and len(spans) >= _FEW_TURNS and typical > _LONG_TURN:
        whole = all(float(seconds).is_integer() for seconds, _ in spans)
        return f"a typical turn would take {typical:,.0f} s" if whole or last > 86400 else None
    return None


def _words(text: str) -> int:
    return len(text) if is_unspaced(text[0]) else text.count(" ") + 1


def _shrunk(turn: Segment) -> Segment:
    return replace(turn, start=turn.start and turn.start / 1000, end=turn.end and turn.end / 1000)
