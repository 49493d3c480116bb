"""Loudness as ITU-R BS.1770-4 defines it, for one channel."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.clip import Waveform
from earmark.audio.dsp import Floats

# The standard's two filters, a shelf for the head and a high-pass, which it gives for 48 kHz.
_RATE = 48_000
_FILTERS = (
    (
        (1.53512485958697, -2.69169618940638, 1.19839281085285),
        (1.0, -1.69065929318241, 0.73248077421585),
    ),
    ((1.0, -2.0, 1.0), (1.0, -1.99004745483398, 0.99007225036621)),
)
_STEP = 0.1
_STEPS_IN_BLOCK = 4
_ABSOLUTE_GATE = -70.0
_RELATIVE_GATE = -10.0


@dataclass(frozen=True, slots=True, eq=False)
class Loudness:
    """A clip's loudness in LUFS, as a whole and block by block."""

    integrated: float
    blocks: Floats
    """The 400 ms blocks, one every 100 ms, with NaN for those that a gate leaves out."""


def loudness(waveform: Waveform) -> Loudness | None:
    """None for silence. A clip too short for one block is measured as a block of its own."""
    if not len(waveform.samples):
        return None
    power = _block_power(_weighted(waveform) ** 2, waveform.rate)
    levels = _lufs(power)
    kept = levels > _ABSOLUTE_GATE
    if not kept.any():
        return None
    kept &= levels > _lufs(power[kept].mean()) + _RELATIVE_GATE
    return Loudness(float(_lufs(power[kept].mean())), np.where(kept, levels, np.nan))


def _weighted(waveform: Waveform) -> Floats:
    """The K-weighted samples. Filtering the spectrum gives the standard's curve at any rate."""
    samples, rate = waveform.samples, waveform.rate
    size = 1 << (2 * rate).bit_length()
    piece = size * 3 // 4  # The rest of each transform holds the filters' ringing.
    lead = (size - piece) // 2
    delay = np.exp(-2j * np.pi * np.minimum(np.fft.rfftfreq(size, 1 / rate), _RATE / 2) / _RATE)
    response = np.prod(
        [np.polyval(b[::-1], delay) / np.polyval(a[::-1], delay) for b, a in _FILTERS], axis=0
    )
    out = np.zeros(len(samples) + size)
    for start in range(0, len(samples), piece):
        spectrum = np.fft.rfft(np.pad(samples[start : start + piece], (lead, 0)), size)
        out[start : start + size] += np.fft.irfft(spectrum * response, size)
    return out[lead : lead + len(samples)]


def _block_power(squares: Floats, rate: int) -> Floats:
    if len(squares) < _STEPS_IN_BLOCK * _STEP * rate:
        return np.array([squares.mean()])
    # A last block that lacks under 50 ms is filled with silence, as the TRACE paper's meter does.
    edges = np.round(np.arange(round(len(squares) / rate / _STEP) + 1) * _STEP * rate).astype(int)
    means = np.add.reduceat(squares[: edges[-1]], edges[:-1]) / np.diff(edges)
    return np.asarray(sliding_window_view(means, _STEPS_IN_BLOCK).mean(axis=1))


def _lufs(power: Floats | np.float64) -> Floats:
    return np.asarray(-0.691 + 10 * np.log10(np.maximum(power, 1e-20)))
