"""Detects times that are in milliseconds, in a recording's turns or in its scored regions.

Such times are never converted on a guess: the file is refused until the user says `--assume times`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from earmark.data.table import DataTable, brief
from earmark.errors import InputError
from earmark.text.scripts import is_unspaced
from earmark.text.segment import Segment

Turns = list[Segment] | None

_SLOWEST_WORD = 20.0
"""Seconds. A word takes about 0.3, and so about 300 where times are in milliseconds."""
_LONG_TURN = 150.0
_FEW_TURNS = 4
_TOO_FAR = 20
"""Times that run this many times as far as the recording does are in another unit."""
_SHORT_REGION = 1000
"""A region that ends before this time is in seconds, however little of it is speech."""


def is_in_ms(sign: str | None, assumed: str | None, error: Callable[[str], InputError]) -> bool:
    """Whether a file's times are to be read as milliseconds.

    `sign` is the evidence that they are, if there is any, and `assumed` is the user's answer. With
    evidence and no answer, this raises what `error` makes of the cause.
    """
    if sign and assumed is None:
        raise error(
            f"its times look like milliseconds, since {sign}. Give `score` or `run` "
            "--assume times=ms if they are, or times=seconds if they are not."
        )
    return bool(sign) and assumed == "ms"


def in_seconds(
    table: DataTable, each: list[Turns], lengths: Sequence[float | None], assumed: str | None
) -> list[Turns]:
    """Each row's turns in seconds. `lengths` are the recordings' rough lengths, where known."""
    for index, (turns, length) in enumerate(zip(each, lengths, strict=True)):
        if turns and is_in_ms(sign_in_turns(turns, length), assumed, partial(table.fault, index)):
            table.notes.append(f"{table.file}: its times were read as milliseconds.")
            if "ignored" in table.columns or "words" in table.columns:
                raise table.fault(
                    index, "its ignored stretches and its words need times in seconds."
                )
            return [own and [_from_ms(turn) for turn in own] for own in each]
    return each


def last_time(turns: Turns) -> float | None:
    return max((turn.end or turn.start or 0 for turn in turns or ()), default=0) or None


def sign_in_turns(turns: list[Segment], length: float | None) -> str | None:
    """Why these turns seem to be in milliseconds, as a clause for a message, or else None."""
    spans = [(t.end - t.start, t.text) for t in turns if t.start is not None and t.end]
    if not (spans := [(seconds, text) for seconds, text in spans if seconds]):
        return None
    typical, last = median(seconds for seconds, _ in spans), last_time(turns) or 0
    if length and last > _TOO_FAR * length and typical > _SLOWEST_WORD:
        return f"they run to {last:,.0f} s in a recording of about {length:,.0f} s"
    paces = [seconds / _count_words(text) for seconds, text in spans if text]
    if paces and (pace := median(paces)) > _SLOWEST_WORD * (1 if len(paces) > 2 else 5):
        return f"a word would take {pace:,.0f} s"
    if not paces and len(spans) >= _FEW_TURNS and typical > _LONG_TURN:
        whole = all(float(seconds).is_integer() for seconds, _ in spans)
        return f"a typical turn would take {typical:,.0f} s" if whole or last > 86400 else None
    return None


def sign_in_regions(
    regions: Mapping[str, list[list[float]]], lengths: Mapping[str, float]
) -> str | None:
    """The same for a UEM file. A file has one unit, so most of its recordings must show it."""
    ends = {name: max(end for _, end in own) for name, own in regions.items() if lengths.get(name)}
    far = [name for name, end in ends.items() if end > max(_TOO_FAR * lengths[name], _SHORT_REGION)]
    if len(far) <= len(ends) / 2:
        return None
    return (
        f"they run to {ends[far[0]]:,.0f} s in {brief(far[0])}, whose speech ends at "
        f"{lengths[far[0]]:,.0f} s"
    )


def _count_words(text: str) -> int:
    return len(text) if is_unspaced(text[0]) else text.count(" ") + 1


def _from_ms(turn: Segment) -> Segment:
    return replace(turn, start=turn.start and turn.start / 1000, end=turn.end and turn.end / 1000)
