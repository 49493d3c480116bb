"""Where a clip sounds and where it pauses, from its level alone, so that a whisper counts."""

import numpy as np

from earmark.audio.clip import Waveform

SHORTEST_PAUSE = 0.25
"""Seconds. A shorter gap is part of speaking, such as the closure before a "p"."""

_STEP = 0.01
_SHORTEST_SOUND = 0.05
_SILENCE_DB = -80.0
_BELOW_PEAK_DB = 30.0
_ABOVE_FLOOR_DB = 6.0
_LEAST_DEPTH_DB = 12.0


def sound_spans(waveform: Waveform) -> list[tuple[float, float]]:
    """The start and end in seconds of each stretch of sound. The gaps between them are pauses."""
    size = max(1, round(_STEP * waveform.rate))
    count = len(waveform.samples) // size
    if not count:
        return []
    frames = waveform.samples[: count * size].reshape(count, size)
    levels = 10 * np.log10(np.maximum(frames.var(axis=1, dtype=np.float64), 1e-12))
    heard = levels[levels > _SILENCE_DB]
    if not len(heard):
        return []
    # Steady noise lifts the threshold, but never so far that soft syllables become pauses.
    floor, peak = np.percentile(levels, 5), np.percentile(heard, 95)
    threshold = np.clip(floor + _ABOVE_FLOOR_DB, peak - _BELOW_PEAK_DB, peak - _LEAST_DEPTH_DB)
    loud = levels > max(threshold, _SILENCE_DB)

    step = size / waveform.rate
    spans: list[tuple[float, float]] = []
    edges = np.flatnonzero(np.diff(loud, prepend=False, append=False)) * step
    for start, end in edges.reshape(-1, 2).tolist():
        if end - start < _SHORTEST_SOUND - step / 2:
            continue
        if spans and start - spans[-1][1] < SHORTEST_PAUSE - step / 2:
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
    return spans
