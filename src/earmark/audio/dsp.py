"""The little signal processing that recipes share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from earmark.audio.clip import Samples

Floats = NDArray[np.float64]

CEILING = 0.99
"""The highest peak of the audio that a recipe makes."""
_BLOCK = 2**21
"""Over two minutes at 16 kHz. A sum over several blocks may round differently from one sum."""


def blocks(length: int) -> Iterator[slice]:
    """Stretches to work on one at a time, so that hours of audio are never copied whole."""
    return (slice(at, at + _BLOCK) for at in range(0, length, _BLOCK))


def power(samples: Samples) -> float:
    """The mean square."""
    return float(np.einsum("i,i->", samples, samples, dtype=np.float64)) / max(1, len(samples))


def peak(samples: Samples) -> float:
    """The largest magnitude."""
    return max(float(samples.max(initial=0)), -float(samples.min(initial=0)))


def frame_powers(samples: Samples, size: int) -> Samples:
    """The mean square of each whole frame of `size` samples."""
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    powers: Samples = np.einsum("ij,ij->i", frames, frames) / np.float32(size)
    return powers


def unclipped(samples: Samples) -> Samples:
    """The samples, turned down as a whole and in place if they would clip."""
    if (top := peak(samples)) > CEILING:
        samples *= np.float32(CEILING / top)
    return samples


def looped(samples: Samples, offset: int, length: int) -> Samples:
    """A copy of `length` samples from `offset` on, starting again at the end."""
    if offset + length <= len(samples):
        return samples[offset : offset + length].copy()
    return np.resize(np.roll(samples, -offset), length)


def convolve(samples: Samples, kernel: Samples) -> Samples:
    """The full convolution, in blocks, so that hours of audio need little more memory."""
    size = 1 << max(14, (2 * len(kernel)).bit_length())
    step = size - len(kernel) + 1
    response = np.fft.rfft(kernel, size)
    out = np.zeros(len(samples) + size, np.float32)
    for at in range(0, len(samples), step):
        out[at : at + size] += np.fft.irfft(np.fft.rfft(samples[at : at + step], size) * response)
    return out[: len(samples) + len(kernel) - 1]


def generator(seed: int) -> "np.random.RandomState":  # Quoted, to import it late.
    """A seeded generator. NumPy never changes this one's stream, so recipes stay the same."""
    return np.random.RandomState(seed % 2**32)
