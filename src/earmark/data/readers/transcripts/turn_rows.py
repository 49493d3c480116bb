"""A turn or a word that is a JSON object or a table's row, under the names that tools give it.

A function that finds a fault raises `ValueError` with the cause.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from earmark.data.columns.ids import as_name, as_text
from earmark.data.columns.names import fold
from earmark.data.columns.turns import read_time, read_times
from earmark.data.table import Row, brief, listing
from earmark.text.segment import Segment

# Each list has the most exact name first.
_TEXT = (
    "text punctuatedword word words transcript transcription sentence utterance content reference"
)
_START = "start starttime begin begintime starts startsec startseconds onset from offset"
_END = "end endtime stop stoptime ends endsec endseconds to"
_DURATION = "duration dur durations durationsec durationseconds"
_SPEAKER = "speaker speakerid speakerlabel speakername spk spkid who participant role"
_MS = ("ms", "millis", "milliseconds")


class Keys(NamedTuple):
    """Where an object has each part of a turn."""

    text: str | None
    start: str | None
    end: str | None
    duration: str | None
    speakers: tuple[str, ...]
    unit: int
    """How many of its units make a second."""


@lru_cache(maxsize=256)
def keys_of(names: tuple[str, ...]) -> Keys:
    folded = {fold(name): name for name in reversed(names)} | {n: n for n in names if n.isalpha()}

    def find(usual: str, endings: Iterable[str] = ("",)) -> list[str]:
        wanted = (name + ending for ending in endings for name in usual.split())
        return [folded[name] for name in wanted if name in folded]

    in_ms = not find(_START) and bool(find(_START, _MS))
    times = (find(usual, _MS if in_ms else ("",)) for usual in (_START, _END, _DURATION))
    text, start, end, duration = (next(iter(found), None) for found in (find(_TEXT), *times))
    # Beside words, a label is more likely their class. A diariser calls its speaker so.
    speakers = find(_SPEAKER) or find("name" if text else "name label")
    return Keys(text, start, end, duration, (*speakers, *find("channel")), 1000 if in_ms else 1)


def read_turn(row: Any, text: str | None = None, commas: bool = False) -> Segment:
    """One turn or word. `text` is the key of its words, where that is not a usual one."""
    if not isinstance(row, dict):
        raise ValueError(f"a turn is an object with a speaker, a text or times, not {brief(row)}.")
    keys = keys_of(tuple(row))
    if not (text := text or keys.text) and not keys.start:
        raise ValueError(f"a turn needs a 'text' or a 'start', and this has {listing(row, 12)}.")
    start, end = _times(row, keys, commas)
    said = row.get(text)
    if isinstance(said, list):
        said = " ".join(word if type(word) is str else read_turn(word).text for word in said)
    elif isinstance(said, dict):
        raise ValueError(f"a turn's {text!r} must be text, not {brief(said)}.")
    speaker = None
    for key in keys.speakers:
        if speaker := as_name(row[key]):
            break
    return Segment("" if said is None else as_text(said).strip(), start, end, speaker or None)


def read_list(rows: Iterable[Any], text: str | None = None) -> list[Segment]:
    turns: list[Segment] = []
    try:
        for row in rows:
            turns.append(read_turn(row, text))
    except ValueError as error:
        raise ValueError(f"turn {len(turns) + 1}: {error}") from None
    return turns


def _times(row: Row, keys: Keys, commas: bool) -> tuple[float | None, float | None]:
    if not keys.start and isinstance(pair := row.get("timestamp"), list) and len(pair) == 2:
        return read_times(pair[0], pair[1])  # As transformers writes them.
    start, end = read_times(keys.start and row[keys.start], keys.end and row[keys.end], commas)
    if not keys.end and keys.duration and start is not None:
        length = read_time(row[keys.duration], keys.duration, commas)
        end = None if length is None else round(start + length, 6)
    if keys.unit == 1:
        return start, end
    return start and start / keys.unit, end and end / keys.unit
