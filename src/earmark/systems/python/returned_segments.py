"""The segments that a user's function returns, in the forms that speech libraries give them."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from numbers import Real
from typing import Any

from earmark.data.readers.vendors.vendor_turns import is_result, read_words
from earmark.data.table import brief
from earmark.systems.base import Reply

_FORMS = (
    "Give a Segment, a dict with those keys, (start, end, speaker) or (start, end, speaker, text)."
)
_LONGEST_NAME = 4
"""Words."""
_MANY_SPEAKERS = 12


def segmented_reply(result: Any) -> Reply:
    """Raises `ValueError` with the cause."""
    value = {"text": ""} | _plain(result) if isinstance(result, Mapping) else None
    if value is None:
        value = {"text": "", "segments": _rows(result)}
    elif not is_result(value):
        raise ValueError("dict, with no 'segments', 'words' or 'chunks'. A transcript is a str.")
    try:
        segments = tuple(read_words(value) or ())
    except ValueError as error:
        raise ValueError(f"segments that cannot be read: {error}") from None
    return Reply(" ".join(filter(None, (s.text for s in segments))), segments=segments)


def _rows(result: Iterable[Any]) -> list[Any]:
    items = list(result)
    rows = [_row(item, number) for number, item in enumerate(items, 1)]
    # Nothing in a tuple says whether its third value is a speaker or what was said.
    names = [str(r["speaker"]) for i, r in zip(items, rows, strict=True) if _is_positional(i)]
    wordy = any(len(name.split()) > _LONGEST_NAME for name in names)
    if wordy or len(set(names)) > max(_MANY_SPEAKERS, len(names) / 2):
        raise ValueError(f"tuples that seem to have words in the speaker's place. {_FORMS}")
    return rows


def _row(item: Any, number: int) -> Any:
    row = _plain(item)
    if isinstance(row, dict):
        return row
    match row:
        case [Real() as start, Real() as end, speaker, *text] if len(text) < 2:
            return {"start": start, "end": end, "speaker": speaker, "text": text and text[0]}
        case [{"start": start, "end": end}, *track, speaker] if len(track) < 2:  # From pyannote.
            return {"start": start, "end": end, "speaker": speaker}
    raise ValueError(f"{brief(repr(item))} as its segment {number}. {_FORMS}")


def _is_positional(item: Any) -> bool:
    return isinstance(item, list | tuple) and not hasattr(item, "_asdict")


def _plain(value: Any) -> Any:
    """Objects as dicts, and NumPy's values as Python's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(value, "start") and hasattr(value, "__dict__"):
        value = vars(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
