"""The seconds of audio in which a spot can be heard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from earmark.audio.analysis.pauses import sound_spans
from earmark.audio.clip import Clip, Waveform
from earmark.audio.files import FileClip
from earmark.review.spots.draw import Spot
from earmark.review.spots.finder import SpotPlace, Spots
from earmark.review.stored_run import RunAudio
from earmark.stats.metric import Floats
from earmark.text.segment import Segment
from earmark.text.transcripts.timing import SegmentPlacement

Aligner = Callable[[Clip, str | None], Sequence[Segment]]
"""Gives the timed words of a clip in a language."""
Basis = Literal["times", "aligned", "clip", "guess"]

SHORT = 15.0
"""A clip of up to this many seconds is played whole, which is quicker than aligning it."""
WORDS = 3
MARGIN = 0.5
"""The words, and then the seconds, that are played on each side of a spot."""
_DRIFT = 0.7
"""How far a guess strays, as a multiple of the root of the seconds to the clip's nearer end."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    """What to play for a spot. Times are in seconds from the start of `clip`."""

    clip: Clip
    start: float
    end: float
    basis: Basis
    """`times` if a system gave them, `aligned` if another model did, and `clip` for all of it.
    A `guess` goes by the spot's place in the text, so the listener may need more of the clip."""

    def load(self) -> Waveform:
        if isinstance(clip := self.clip, FileClip):  # Only these seconds of the file are decoded.
            offset = clip.start or 0.0
            return replace(clip, start=offset + self.start, end=offset + self.end).load()
        sound = clip.load()
        first, last = (round(second * sound.rate) for second in (self.start, self.end))
        return Waveform(sound.samples[first:last], sound.rate)


class Excerpts:
    """Finds each spot's excerpt, from word times, an aligner or the spot's place in the text."""

    def __init__(self, spots: Spots, audio: RunAudio, aligner: Aligner | None = None) -> None:
        self._spots, self._audio, self._aligner = spots, audio, aligner
        self._clocks: dict[int, tuple[Basis, dict[str, Floats]]] = {}

    def of(self, spot: Spot) -> Excerpt | None:
        """The spot's excerpt, or None if the data names no audio. Raises `UnreadableAudioError`."""
        place = self._spots.places[spot.number]
        if (clip := self._audio.checked(place.row)) is None:
            return None
        seconds = clip.seconds()
        if place.row not in self._clocks:
            self._clocks[place.row] = self._clock(place, clip)
        basis, clocks = self._clocks[place.row]
        if not clocks:
            return Excerpt(clip, 0.0, seconds, "clip")
        ends = [_ends(times, place.spans[system], seconds) for system, times in clocks.items()]
        start, end = np.median(ends, axis=0).tolist()
        margin = MARGIN
        if basis == "guess":
            margin += 2 + _DRIFT * max(min(end, seconds - start), 0) ** 0.5
        start, end = max(min(start, seconds) - margin, 0.0), min(max(start, end) + margin, seconds)
        return Excerpt(clip, round(start, 2), min(round(end, 2), seconds), basis)

    def _clock(self, place: SpotPlace, clip: Clip) -> tuple[Basis, dict[str, Floats]]:
        """When each word starts, for the systems whose words can be placed."""
        language = self._spots.samples[place.row].language

        def timed(segments: dict[str, Sequence[Segment]]) -> dict[str, Floats]:
            def split(text: str) -> list[str]:
                return self._spots.task.words(text, language)

            found = {
                s: SegmentPlacement(place.words[s], own, split).times()
                for s, own in segments.items()
            }
            return {system: times for system, times in found.items() if times is not None}

        replies = self._spots.replies(place.row)
        if clocks := timed({s: reply.segments for s, reply in replies.items() if reply.segments}):
            return "times", clocks
        if clip.seconds() <= SHORT:
            return "clip", {}
        if self._aligner and (
            clocks := timed(dict.fromkeys(place.words, self._aligner(clip, language)))
        ):
            return "aligned", clocks
        spans = sound_spans(clip.load()) or [(0.0, clip.seconds())]
        return "guess", {
            s: _evenly_paced(words, spans) for s, words in place.words.items() if words
        }


def _ends(times: Floats, span: range, seconds: float) -> tuple[float, float]:
    first, last = span.start - WORDS, span.stop + WORDS
    return times[first] if first > 0 else 0.0, times[last] if last < len(times) else seconds


def _evenly_paced(words: Sequence[str], spans: Sequence[tuple[float, float]]) -> Floats:
    """Times for words that are spoken at an even pace wherever the clip sounds."""
    letters = np.cumsum([0, *(len(word) + 1 for word in words)])
    edges = np.array(spans)
    spoken = np.cumsum(np.column_stack([np.zeros(len(edges)), np.diff(edges)]).ravel())
    return np.asarray(np.interp(letters[:-1] / letters[-1] * spoken[-1], spoken, edges.ravel()))
