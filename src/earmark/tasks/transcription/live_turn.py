"""What a voice agent would have made of one live reply."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rapidfuzz.distance import Prefix

from earmark.systems.base import Event
from earmark.systems.live.events import CLOSE, EARLY, END_OF_TURN, FINAL, PARTIAL, shown, text_of
from earmark.systems.live.options import Mode
from earmark.text import scripts
from earmark.text.segment import Segment


@dataclass(frozen=True, slots=True)
class LiveTurn:
    """The moments that matter, in seconds from the clip's start. None if one never came."""

    first_words: float | None
    final: float | None
    """When the agent had all of the caller's words and, under `native`, the end of the turn."""
    cut_off: float | None
    """When the system ended the turn although the caller had more to say."""
    first_text: str
    """The text that was held at the first end of turn."""


def read_turn(events: Sequence[Event], mode: Mode, speech_end: float) -> LiveTurn:
    close = next((at for at, event in enumerate(events) if event.kind == CLOSE), len(events))
    worded = [at for at, event in enumerate(events) if _has_callers_words(event, speech_end)]
    finals = [at for at in worded if events[at].kind == FINAL]
    # A partial that stays open holds words that were never made final. One that is taken back
    # does not.
    texts = [at for at, event in enumerate(events) if event.kind in (PARTIAL, FINAL)]
    last = max([*finals, *set(texts[-1:]).intersection(worded)], default=math.inf)
    # An end of turn with no words before it gives an agent nothing to answer.
    ends = [at for at in range(min(finals, default=close), close) if events[at].kind == END_OF_TURN]
    if last not in finals or last >= close:
        final = None
    elif mode == "forced":
        final = events[finals[-1]].time
    else:
        final = next((events[at].time for at in ends if at > last), None)
    early = [at for at in ends[:1] if at < last or events[at].time < speech_end - EARLY]
    return LiveTurn(
        next((events[at].time for at in worded if at < close), None),
        final,
        events[early[0]].time if early and mode == "native" else None,
        text_of(event for event in events[: ends[0] if ends else close] if event.kind == FINAL),
    )


def with_noise_placed(
    events: Sequence[Event], mode: Mode, speech_end: float, is_surplus: Callable[[str, str], bool]
) -> Sequence[Event]:
    """The events, with words that were made up from the noise placed after the speech.

    Some systems give their words no times. What follows a turn that looked complete is then taken
    for noise if `is_surplus(text by then, whole text)`.
    """
    ending, whole = FINAL if mode == "forced" else END_OF_TURN, text_of(events)
    for at, event in enumerate(events, 1):
        if event.kind != ending or event.time < speech_end - EARLY:
            continue
        held = text_of(earlier for earlier in events[:at] if earlier.kind == FINAL)
        if held and held != whole and is_surplus(held, whole):
            noise = (Segment("", speech_end),)
            return [*events[:at], *(replace(e, segments=e.segments or noise) for e in events[at:])]
    return events


def _has_callers_words(event: Event, speech_end: float) -> bool:
    """Words that the system places after the end of speech were made up from the noise."""
    starts = [segment.start for segment in event.segments if segment.start is not None]
    return any(map(str.isalnum, event.text)) and min(starts, default=-math.inf) < speech_end


def unstable_words(events: Sequence[Event]) -> tuple[int, int]:
    """How many words were shown and then changed, and how many were in the end.

    A changed word counts with all that follow it (Shangguan and others, 2020). Finishing the
    newest word changes nothing.
    """
    unstable, before, now = 0, list[str](), list[str]()
    for event, text in shown(events):
        # A normaliser would take "twenty" and then "twenty five" for a change from 20 to 25.
        now = scripts.words(scripts.fold(text))
        same = Prefix.similarity(before, now)
        if event.kind == FINAL and same == len(now):
            continue  # The rest of the last partial may come again with the next.
        finished = same == len(before) - 1 < len(now) and now[same].startswith(before[same])
        unstable += len(before) - same - finished
        before = now
    return unstable + len(before) - len(now), len(now)
