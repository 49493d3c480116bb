"""The words and turns in a service's response."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from earmark.data.readers.vendors.field_paths import FieldPaths
from earmark.data.readers.vendors.vendor_text import read_result, vendor_of
from earmark.data.readers.vendors.vendor_turns import read_words
from earmark.systems.base import GarbledError
from earmark.systems.hosted.transport.wire import find
from earmark.text.segment import Segment


def read_segments(
    rows: Iterable[Any] | None, *, named: bool, per_second: int = 1
) -> tuple[Segment, ...]:
    """Speakers are kept only if `named`, since some services fill in one that they never sought.

    A time that makes no sense is left out, because it must not cost the user a paid reply.
    """
    segments = []
    for row in rows or ():
        texts = (find(str, row, key) for key in ("punctuated_word", "word", "text"))
        if not (text := next(filter(None, texts), "").strip()):
            continue
        speaker = row.get("speaker", row.get("speaker_id")) if named else None
        start, end = row.get("start"), row.get("end")
        if {type(start), type(end)} <= {int, float} and 0 <= start <= end:
            segments.append(Segment(text, start / per_second, end / per_second, speaker))
        else:
            segments.append(Segment(text, speaker=speaker))
    return tuple(segments)


def result_text(body: Any, vendor: str) -> str:
    """The transcript in a vendor's result, as `earmark score` reads it from a file."""
    try:
        result = read_result(body, FieldPaths()) if vendor_of(body) == vendor else None
    except ValueError:
        result = None
    if result is None or result.text is None:
        raise GarbledError(f"The service's reply is not in the shape of {vendor}'s results.")
    return result.text


def result_words(body: Any, *, named: bool) -> tuple[Segment, ...]:
    """The words in a vendor's result. Unreadable ones are dropped, so that the reply is kept."""
    try:
        words = read_words(body) or ()
    except ValueError:
        return ()
    return tuple(word if named else replace(word, speaker=None) for word in words)
