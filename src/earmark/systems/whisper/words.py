"""Word times, from the times of Whisper's tokens."""

from collections.abc import Iterable, Iterator, Sequence

from earmark.audio.analysis.pauses import sound_spans
from earmark.audio.clip import Waveform
from earmark.systems.timed_words import Token, grouped, voiced, written
from earmark.text.segment import Segment

_LONGEST_TOKEN = 0.7
"""Seconds. Whisper's own word times take this for the most that a usual word lasts."""
_LEAST_SOUND = 0.1
"""Seconds. Less than this, at the edge of a token, belongs to its neighbour."""

Spans = Sequence[tuple[float, float]]


def timed_words(tokens: Iterable[Token], waveform: Waveform) -> Iterator[Segment]:
    """The words of one window.

    The alignment leaves no gaps, so a word's first token takes in the pause before it, and any
    speech that was not written down. Each word is cut back to the sound that ends it.
    """
    spans = sound_spans(waveform)
    for word in grouped(tokens):
        first, *rest = voiced(word)
        start, end = _last_sound(first, spans)
        start = max(start, end - _LONGEST_TOKEN)
        if rest:
            end = min(_last_sound(rest[-1], spans)[1], rest[-1].start + _LONGEST_TOKEN)
        start, end = (round(min(time, waveform.seconds), 3) for time in (start, end))
        yield Segment(written(word), start, end)


def _last_sound(token: Token, spans: Spans) -> tuple[float, float]:
    """The token's last stretch of sound, or all of it if it is too soft to have any."""
    shared = ((max(start, token.start), min(end, token.end)) for start, end in reversed(spans))
    sounds = ((start, end) for start, end in shared if end - start >= _LEAST_SOUND)
    return next(sounds, (token.start, token.end))
