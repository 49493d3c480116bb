"""`A+speakers:B`: one system's words with another's speakers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from earmark.systems.base import Call, Composite, Reply, Request, System, gather_replies
from earmark.text.segment import Segment
from earmark.text.transcripts.dialogue import read_turns

TURNS_OUTSIDE = "turns_outside_audio"
"""The key in `Reply.extra` that says that the diariser's turns lie after the audio's end."""
_NOBODY = "unknown"
_SLACK = 1.0
"""Seconds by which a turn may run past the end of the audio."""


class Diarized(Composite):
    """Both parts are asked what they would be asked alone, so their stored replies are shared."""

    reads = False

    def __init__(self, transcriber: System, diarizer: System) -> None:
        self.transcriber = transcriber
        self.diarizer = diarizer

    @property
    def parts(self) -> tuple[System, System]:
        return self.diarizer, self.transcriber  # The last part's prompt is the composite's.

    async def compose(self, request: Request, call: Call) -> Reply:
        if not request.speakers:
            return await call(self.transcriber, request)
        request = replace(request, word_times=True)
        turns, words = await gather_replies(call(part, request) for part in self.parts)
        # A diariser that heard nobody has failed, and its words must still count against it.
        nobody = () if turns.text.strip() else [Segment("", 0.0, 0.0, _NOBODY)]
        found = turns.segments or read_turns(turns.text) or nobody
        outside = lie_outside(found, max(words.seconds, turns.seconds))
        return replace(
            words,
            finish=turns.finish if words.finish == "stop" else words.finish,
            model="+".join(filter(None, (words.model, turns.model))) or None,
            segments=with_speakers(words.segments or _whole(words.text), found),
            extra={**words.extra, TURNS_OUTSIDE: True} if outside else words.extra,
        )


def lie_outside(turns: Sequence[Segment], seconds: float) -> bool:
    """Whether most of the turns' time is after the end of the audio. A length of 0 is unknown."""
    if not seconds:
        return False
    spans = [(t.start, t.end) for t in turns if t.start is not None and t.end is not None]
    after = sum(max(0, end - max(start, seconds + _SLACK)) for start, end in spans)
    return after > sum(end - start for start, end in spans) / 2


def with_speakers(words: Sequence[Segment], turns: Sequence[Segment]) -> tuple[Segment, ...]:
    """Each word with the speaker who talks most during it or, if nobody does, nearest to it.

    Of speakers who tie, it goes to the one who had the word before, or else who spoke first.
    A word without times goes with the word before.
    """
    spans: dict[str, list[tuple[float, float]]] = {}
    for turn in sorted(turns, key=lambda turn: (turn.start or 0.0, turn.end or 0.0)):
        if turn.speaker is not None and turn.start is not None and turn.end is not None:
            spans.setdefault(turn.speaker, []).append((turn.start, turn.end))
    if not words:
        return ()
    times = np.array([(word.start, word.end) for word in words], float).reshape(-1, 2)
    timed = ~np.isnan(times).any(axis=1)
    if not spans or not timed.any():
        return tuple(replace(word, speaker=None) for word in words)
    fits = np.round([_fit(np.array(own), *times[timed].T) for own in spans.values()], 6)
    best = iter((fits == fits.max(axis=0)).T)
    names, found, speaker = list(spans), [], int(fits[:, 0].argmax())
    for word, has_times in zip(words, timed, strict=True):
        if has_times and not (tied := next(best))[speaker]:
            speaker = int(tied.argmax())
        found.append(replace(word, speaker=names[speaker]))
    return tuple(found)


def _fit(
    spans: NDArray[np.float64], starts: NDArray[np.float64], ends: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each word's overlap with a speaker's spans or, with none, minus its distance from them."""
    reached = np.maximum.accumulate(spans[:, 1])
    apart = np.append(True, spans[1:, 0] > reached[:-1])
    first, last = spans[apart, 0], reached[np.append(apart[1:], True)]
    total = np.cumsum(last - first)
    edges = np.column_stack([first, last]).ravel()
    talked = np.column_stack([total - (last - first), total]).ravel()
    shared = np.interp(ends, edges, talked) - np.interp(starts, edges, talked)
    following = np.searchsorted(last, starts)
    before = starts - np.append(-np.inf, last)[following]
    after = np.append(first, np.inf)[following] - ends
    return np.asarray(shared - np.maximum(np.minimum(before, after), 0))


def _whole(text: str) -> tuple[Segment, ...]:
    return (Segment(text.strip()),) if text.strip() else ()
