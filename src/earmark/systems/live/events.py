"""The events of a live reply, whose times are seconds from the clip's first sample.

Each text starts with its own space, if it needs one, so the texts are joined with nothing between.
"""

from collections.abc import Iterable, Iterator

from earmark.systems.base import Event
from earmark.text.segment import Segment

PARTIAL = "partial"
"""Words that may yet change. They follow the finals, and replace the last partial."""
FINAL = "final"
"""Words that will not change. They are added to the text, and clear the partial."""
END_OF_TURN = "end_of_turn"
"""The system says that the caller has finished. It comes after that turn's finals."""
FORCE = "force"
"""earmark told the system that the caller has finished."""
CLOSE = "close"
"""earmark stopped sending audio. A voice agent would never have had what comes later."""

EARLY = 0.3
"""An end of turn may come this many seconds early, since the end of speech is only approximate."""


def words(time: float, kind: str, text: str, start: float | None, end: float | None) -> Event:
    """A partial or a final. `start` and `end` say where the system places it in the audio."""
    placed = text.strip() and (start is not None or end is not None)
    return Event(round(time, 4), kind, text, (Segment("", start, end),) if placed else ())


def shown(events: Iterable[Event]) -> Iterator[tuple[Event, str]]:
    """Each partial and final, with all the text that is on show after it."""
    finals = ""
    for event in events:
        if event.kind in (PARTIAL, FINAL):
            yield event, finals + event.text
            finals += event.text if event.kind == FINAL else ""


def text_of(events: Iterable[Event]) -> str:
    """All the finals, and a last partial that was never made final."""
    finals, partial = [], ""
    for event in events:
        if event.kind in (PARTIAL, FINAL):
            partial = event.text if event.kind == PARTIAL else ""
            finals += [event.text] if event.kind == FINAL else []
    return ("".join(finals) + partial).strip()
