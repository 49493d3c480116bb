"""Short-time spectra and mel filters, as speech models take them."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.audio.clip import Samples

# Slaney's mel scale is linear below 1 kHz and logarithmic above.
_HERTZ_PER_MEL = 200 / 3
_KNEE_HERTZ = 1000.0
_KNEE_MEL = _KNEE_HERTZ / _HERTZ_PER_MEL
_LOG_STEP = np.log(6.4) / 27


def power_spectrogram(
    samples: Samples, size: int, hop: int, *, centred: bool = True
) -> NDArray[np.float32]:
    """The power in each Hann-windowed frame: frames × (size // 2 + 1).

    With `centred`, frame i is centred on sample i × hop, and the ends are mirrored.
    """
    if centred and len(samples):
        samples = np.pad(samples, size // 2, mode="reflect")
    if len(samples) < size:
        return np.zeros((0, size // 2 + 1), np.float32)
    window = np.hanning(size + 1)[:-1].astype(np.float32)
    spectrum = np.fft.rfft(sliding_window_view(samples, size)[::hop] * window)
    return np.asarray(spectrum.real**2 + spectrum.imag**2, np.float32)


@cache
def mel_filters(rate: int, size: int, bands: int) -> NDArray[np.float32]:
    """Triangles of equal area on Slaney's scale, up to half the rate: bands × (size // 2 + 1)."""
    mels = np.linspace(0, _mel(rate / 2), bands + 2)
    logarithmic = _KNEE_HERTZ * np.exp((mels - _KNEE_MEL) * _LOG_STEP)
    edges = np.where(mels < _KNEE_MEL, mels * _HERTZ_PER_MEL, logarithmic)[:, None]
    low, peak, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(size, 1 / rate)
    triangles = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)).clip(0)
    return np.asarray(triangles * 2 / (high - low), np.float32)


def mel_spectrogram(
    samples: Samples, rate: int, size: int, hop: int, bands: int, *, centred: bool = True
) -> NDArray[np.float32]:
    """The power in each mel band: bands × frames."""
    power = np.ascontiguousarray(power_spectrogram(samples, size, hop, centred=centred).T)
    mel = np.zeros((bands, power.shape[1]), np.float32)
    # Each filter covers few bins. One matrix product would also wake BLAS's threads, which
    # then spin on the cores that a model is using.
    for band, weights in zip(mel, mel_filters(rate, size, bands), strict=True):
        bins = weights.nonzero()[0]
        np.sum(power[bins] * weights[bins, None], axis=0, out=band)
    return mel


def _mel(hertz: float) -> float:
    if hertz < _KNEE_HERTZ:
        return hertz / _HERTZ_PER_MEL
    return float(_KNEE_MEL + np.log(hertz / _KNEE_HERTZ) / _LOG_STEP)
