"""The pitch of a voice, by Boersma's (1993) corrected autocorrelation and a best path over time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.audio.clip import Waveform
from earmark.audio.dsp import Floats

STEP = 0.01
"""Seconds from one frame to the next. Frame i is centred on i × STEP."""
LOWEST, HIGHEST = 55.0, 650.0

_RATE = 16_000
_WINDOW = 2 * round(1.5 * _RATE / LOWEST)  # Three of the longest periods.
_CANDIDATES = 8
_BLOCK = 1000  # Frames analysed at once, which bounds the memory.
_STRAY_FRAMES = 8
_STRAY_OCTAVES = 0.8

# The strengths and costs are those of Boersma's method as it is commonly run.
_VOICED = 0.45
_SILENT = 0.03
_OCTAVE_COST = 0.01
_JUMP_COST = 0.35
_SWITCH_COST = 0.14


def pitch(waveform: Waveform) -> Floats:
    """The fundamental frequency of each frame in Hz, and NaN where there is no voice."""
    if not len(waveform.samples):
        return np.empty(0)
    samples = waveform.at(_RATE).samples - waveform.samples.mean()
    frames = sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)[:: round(STEP * _RATE)]
    peak = float(np.abs(samples).max(initial=0))
    if peak < 1e-6:
        return np.full(len(frames), np.nan)
    blocks = [_candidates(frames[i : i + _BLOCK], peak) for i in range(0, len(frames), _BLOCK)]
    hertz, strengths = (np.concatenate(part) for part in zip(*blocks, strict=True))
    return _without_strays(hertz[np.arange(len(hertz)), _best_path(hertz, strengths)])


def _autocorrelation(frames: Floats) -> Floats:
    power = np.abs(np.fft.rfft(frames, 1280)) ** 2
    lags = np.fft.irfft(power)[..., : int(_RATE / LOWEST) + 2]
    return np.asarray(lags / np.maximum(lags[..., :1], 1e-30))


def _candidates(block: NDArray[np.float32], peak: float) -> tuple[Floats, Floats]:
    """Each frame's likeliest pitches and their strengths. The last candidate is "no voice"."""
    window = np.hanning(_WINDOW)
    frames = (block - block.mean(axis=1, keepdims=True)) * window
    curve = _autocorrelation(frames) / _autocorrelation(window)

    # A parabola through each maximum and its neighbours finds the period between two samples.
    left, middle, right = curve[:, :-2], curve[:, 1:-1], curve[:, 2:]
    top = (middle > left) & (middle >= right)
    shift = np.divide(
        right - left, 2 * (2 * middle - left - right), out=np.zeros_like(middle), where=top
    )
    hertz = _RATE / (np.arange(1, curve.shape[1] - 1) + shift)
    height = middle + (right - left) * shift / 4
    height = np.minimum(height, 1 / np.maximum(height, 1))  # Above 1 is the window's artefact.
    strength = height - _OCTAVE_COST * np.log2(HIGHEST / hertz)
    strength[~top | (hertz < LOWEST) | (hertz > HIGHEST)] = -np.inf

    best = np.argpartition(-strength, _CANDIDATES, axis=1)[:, :_CANDIDATES]
    loudness = np.abs(frames[:, _WINDOW // 3 : -_WINDOW // 3]).max(axis=1) / peak
    unvoiced = _VOICED + np.maximum(0, 2 - loudness * (1 + _VOICED) / _SILENT)
    return (
        np.column_stack([np.take_along_axis(hertz, best, 1), np.full(len(block), np.nan)]),
        np.column_stack([np.take_along_axis(strength, best, 1), unvoiced]),
    )


def _best_path(hertz: Floats, strengths: Floats) -> NDArray[np.intp]:
    """The strongest run of candidates, less a cost for each jump and each change of voicing."""
    octaves = np.log2(hertz)
    origins = np.zeros(hertz.shape, np.intp)
    total = strengths[0]
    for frame in range(1, len(hertz)):
        cost = _JUMP_COST * np.abs(octaves[frame, :, None] - octaves[frame - 1])
        cost[-1] = cost[:, -1] = _SWITCH_COST
        cost[-1, -1] = 0
        routes = total - cost
        origins[frame] = routes.argmax(axis=1)
        total = routes.max(axis=1) + strengths[frame]
    path = np.full(len(hertz), total.argmax())
    for frame in range(len(hertz) - 1, 0, -1):
        path[frame - 1] = origins[frame, path[frame]]
    return path


def _without_strays(hertz: Floats) -> Floats:
    """Drop short runs far from the voice's pitch. A hiss causes them, and they widen its range."""
    octaves = np.log2(hertz)
    if np.isnan(octaves).all():
        return hertz
    far = np.abs(octaves - np.nanmedian(octaves)) > _STRAY_OCTAVES
    breaks = np.flatnonzero(~(np.abs(np.diff(octaves)) < _STRAY_OCTAVES / 2)) + 1
    for run in np.split(np.arange(len(hertz)), breaks):
        if len(run) <= _STRAY_FRAMES and far[run].all():
            hertz[run] = np.nan
    return hertz
