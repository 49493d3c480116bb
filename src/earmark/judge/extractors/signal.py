"""The measures that need no model: pitch, loudness and pauses."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from earmark.audio.analysis.loudness import loudness
from earmark.audio.analysis.pauses import sound_spans
from earmark.audio.analysis.pitch import STEP, pitch
from earmark.audio.clip import Waveform
from earmark.judge.extractors.base import Extractor
from earmark.stats.metric import Floats

_VERSION = 1
"""Raise it with any change that alters a measure, so that stored ones are not reused."""
_POINTS = 20


class Signal(Extractor):
    def __init__(self) -> None:
        super().__init__("signal measures")

    def identity(self) -> Mapping[str, Any]:
        return {"provider": "signal", "version": _VERSION}

    def measure(self, waveform: Waveform) -> dict[str, Any]:
        spans = sound_spans(waveform)
        sounding_seconds = sum(end - start for start, end in spans)
        return {
            "seconds": round(waveform.seconds, 2),
            "sounding_seconds": round(sounding_seconds, 2),
            "pitch": _pitch(waveform, sounding_seconds),
            "loudness": _loudness(waveform),
            "pauses": _pauses(spans, waveform.seconds),
        }


def _pitch(waveform: Waveform, sounding_seconds: float) -> dict[str, Any] | None:
    if not sounding_seconds:
        return None
    hertz = pitch(waveform)
    hertz = hertz[~np.isnan(hertz)]
    voiced = min(1.0, len(hertz) * STEP / sounding_seconds)
    # What little of a whisper seems voiced is a resonance, and its pitch would mislead.
    if voiced < 0.1:
        return {"voiced": round(voiced, 2), "mean_hz": None, "spread_hz": None, "contour_hz": None}
    return {
        "voiced": round(voiced, 2),
        "mean_hz": round(float(hertz.mean()), 1),
        "spread_hz": round(float(hertz.std()), 1),
        "contour_hz": [round(point) for point in _contour(hertz)],
    }


def _loudness(waveform: Waveform) -> dict[str, Any] | None:
    if (measured := loudness(waveform)) is None:
        return None
    blocks = measured.blocks[~np.isnan(measured.blocks)]
    return {
        "integrated_lufs": round(measured.integrated, 2),
        "spread_lu": round(float(blocks.std()), 1),
        "contour_lufs": [round(point) for point in _contour(blocks)],
    }


def _pauses(spans: list[tuple[float, float]], seconds: float) -> dict[str, Any] | None:
    if not spans:
        return None
    gaps = [later[0] - earlier[1] for earlier, later in pairwise(spans)]
    lengths = {
        "total_seconds": sum(gaps),
        "longest_seconds": max(gaps, default=0),
        "before_seconds": spans[0][0],
        "after_seconds": max(0, seconds - spans[-1][1]),
    }
    return {"count": len(gaps)} | {name: round(float(x), 2) for name, x in lengths.items()}


def _contour(values: Floats) -> list[float]:
    """The median of each of twenty stretches, so that one stray frame cannot pose as a peak."""
    stretches = np.array_split(values, min(_POINTS, len(values)))
    medians = [np.median(stretch) for stretch in stretches]
    points = np.interp(np.linspace(0, len(medians) - 1, _POINTS), range(len(medians)), medians)
    return [float(point) for point in points]
