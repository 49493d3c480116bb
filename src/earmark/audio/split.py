"""Cut long audio into pieces at its pauses."""

from itertools import pairwise

import numpy as np

from earmark.audio.clip import Cached, Clip, Waveform
from earmark.audio.dsp import frame_powers
from earmark.audio.effects.recipes import Span

_FRAME = 0.01
_PAUSE = 0.3
"""Seconds over which quiet is measured: longer than the stop inside a word."""


def split(clip: Clip, longest: float) -> list[Clip]:
    """Pieces of at most `longest` seconds that hold every sample once. Decodes a long clip."""
    if clip.seconds() <= longest:
        return [clip]
    whole = clip if isinstance(clip, Cached) else Cached(clip)
    waveform = whole.load()
    edges = [edge / waveform.rate for edge in cuts(waveform, longest)]
    return [Span(whole, start, end) for start, end in pairwise(edges)]


def cuts(waveform: Waveform, longest: float) -> list[int]:
    """The edges of the pieces, in samples, from 0 to the length."""
    length, most = len(waveform.samples), max(1, int(longest * waveform.rate))
    edges = [0]
    while length - edges[-1] > most:
        # Look in the second half, and leave no scrap at the end, which models fill with words.
        first = edges[-1] + (most + 1) // 2
        last = min(edges[-1] + most, length - most // 10)
        edges.append(quietest(waveform, first, last))
    return [*edges, length]


def quietest(waveform: Waveform, first: int, last: int) -> int:
    """The middle of the deepest pause between two samples; of equal pauses, the last."""
    size = max(1, round(_FRAME * waveform.rate))
    powers = frame_powers(waveform.samples[first:last], size)
    if not len(powers):
        return last
    width = min(len(powers), round(_PAUSE / _FRAME))
    quiet = np.convolve(powers, np.hanning(width + 2)[1:-1], "valid")
    return first + (len(quiet) - 1 - int(quiet[::-1].argmin()) + width // 2) * size
