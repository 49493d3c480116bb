"""Noise under speech, at an SNR that still holds in the audio that a system receives."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from earmark.audio.clip import Clip, Samples, Waveform
from earmark.audio.dsp import CEILING, blocks, generator, looped, peak, power
from earmark.audio.effects.recipes import Effect, Recipe
from earmark.errors import UnreadableAudioError
from earmark.hashing import digest, draw

MODEL_RATE = 16_000
"""The rate to which most systems resample what they are given."""
_STEP = 2.0**-15
"""One step of 16-bit audio."""
_SILENT = (_STEP / 100) ** 2
_KEPT_BYTES = 2**29


@dataclass(frozen=True)
class SyntheticNoise(Recipe):
    """Half a minute of noise with roughly the spectrum of speech, swelling like a crowd."""

    def seconds(self) -> float:
        return 30.0

    def load(self) -> Waveform:
        length = round(self.seconds() * MODEL_RATE)
        hertz = np.fft.rfftfreq(length, 1 / MODEL_RATE)

        def shaped(gains: np.ndarray, seed: int) -> np.ndarray:
            # Made from its spectrum, so it loops without a click.
            noise = np.fft.irfft(gains * np.exp(2j * np.pi * generator(seed).rand(len(hertz))))
            return np.asarray(noise / noise.std())

        hum = shaped(hertz**2 / (hertz**2 + 100**2) / np.hypot(1, hertz / 500), seed=1)
        swell = shaped((hertz > 0.5) & (hertz < 6), seed=2)
        return Waveform((0.05 * hum * 10 ** (2 * swell / 20)).astype(np.float32), MODEL_RATE)


@dataclass(frozen=True)
class WhiteNoise(Recipe):
    """Half a minute of Gaussian noise, equally strong at all frequencies that a model hears."""

    def seconds(self) -> float:
        return 30.0

    def load(self) -> Waveform:
        samples = generator(0).normal(0, 0.1, round(self.seconds() * MODEL_RATE))
        return Waveform(samples.astype(np.float32), MODEL_RATE)


@dataclass(frozen=True)
class NoisePool:
    """Recordings to draw noise from. Their names, order and repeats make no difference."""

    clips: Sequence[Clip]

    @cached_property
    def recordings(self) -> list[tuple[str, Clip]]:
        """Each recording with its digest, in the order of the digests."""
        return sorted({clip.digest(): clip for clip in self.clips}.items())

    @cached_property
    def _digest(self) -> str:
        return digest([key for key, _ in self.recordings])

    def digest(self) -> str:
        return self._digest

    def choose(self, number: int, rate: int) -> tuple[Clip, Samples, float]:
        """The recording that `number` picks, its samples at `rate`, and their power.

        A silent recording gives way to the next.
        """
        for step in range(len(self.recordings)):
            key, clip = self.recordings[(number + step) % len(self.recordings)]
            samples, level = _cache.get(key, clip, rate)
            if level > _SILENT:
                return clip, samples, level
        raise UnreadableAudioError(f"{self.clips[0]}: the noise is silent, so no SNR can be set")

    def excerpt(self, number: int, length: int, rate: int, more: int = 0) -> Samples:
        """A copy of `length` samples that are not silence, and of `more` that follow them.

        The recording is looped if it is too short.
        """
        _, samples, level = self.choose(number, rate)
        # A recording that is long enough is never looped.
        offsets = len(samples) - length + 1 if len(samples) >= length else len(samples)
        for attempt in range(16):
            excerpt = looped(samples, draw(str(number), attempt) % offsets, length + more)
            if power(excerpt[:length]) > level / 100:
                return excerpt
        loudest = int(np.abs(samples).argmax())
        return looped(samples, max(0, loudest - length // 2), length + more)


@dataclass(frozen=True)
class Mixed(Effect):
    """A clip with noise `snr` decibels below it, by power over the whole clip.

    The noise depends on the clip's content and `seed`, so it is the same at every SNR. With
    `pick`, it depends on that number alone. A silent clip has no SNR, and stays as it is.
    """

    noise: NoisePool
    snr: float
    seed: int = 42
    pick: int | None = None

    @property
    def number(self) -> int:
        """The random number that picks the recording of noise, and the place in it."""
        return draw("noise", self.clip.digest(), str(self.seed)) if self.pick is None else self.pick

    @property
    def recording(self) -> Clip:
        """The recording that the noise is taken from."""
        return self.noise.choose(self.number, MODEL_RATE)[0]

    def load(self) -> Waveform:
        speech = self.clip.load()
        if is_silent(speech.samples):
            return speech
        return add_noise(speech, partial(self.noise.excerpt, self.number), self.snr)


def is_silent(samples: Samples) -> bool:
    return power(samples) <= _SILENT


def add_noise(speech: Waveform, excerpt: Callable[[int, int], Samples], snr: float) -> Waveform:
    """Speech with `excerpt(length, rate)` under it. Neither may be silent.

    The excerpt is overwritten with the mix, so it must be an array that nothing else uses.
    """
    speech = _band_limited(speech)
    noise = excerpt(len(speech.samples), speech.rate)
    # 16 bits cannot hold fainter noise. After resampling they are rounded to once more.
    faintest = _STEP if speech.rate == MODEL_RATE else 2.5 * _STEP
    return Waveform(_mix(speech.samples, noise, snr, faintest), speech.rate)


def _band_limited(speech: Waveform) -> Waveform:
    """Drop what lies above 8 kHz, which would count as signal and then never reach the model."""
    if speech.rate <= MODEL_RATE:
        return speech
    narrow = speech.at(MODEL_RATE)
    return narrow if _SILENT < power(narrow.samples) < 0.99 * power(speech.samples) else speech


def _mix(speech: Samples, noise: Samples, snr: float, faintest: float) -> Samples:
    """The sum, in the place of `noise` and rounded to 16 bits, with the rounding counted as noise.

    The speech keeps its level, unless the sum would clip or the noise's RMS be under `faintest`.
    """
    wanted = power(speech) / 10 ** (snr / 10)
    noise *= math.sqrt(wanted / power(noise))
    parts = [(speech[block], noise[block]) for block in blocks(len(speech))]
    top = max(peak(voice + hum) for voice, hum in parts)
    gain = min(max(1.0, faintest / math.sqrt(wanted)), CEILING / max(top, 1e-9))
    noise *= gain
    wanted *= gain**2

    def rounded(voice: Samples, hum: Samples) -> Samples:
        mix: Samples = np.rint((voice * gain + hum) / _STEP) * np.float32(_STEP)
        return mix

    for _ in range(3):
        added = sum(
            power(rounded(voice, hum) - voice * gain) * (len(voice) / len(speech))
            for voice, hum in parts
        )
        if abs((excess := added / wanted) - 1) < 0.001 or not excess:
            break
        noise /= math.sqrt(excess)
    for voice, hum in parts:
        hum[:] = rounded(voice, hum)
    return noise


class _NoiseCache:
    """The noise used most lately, decoded and resampled, within a budget of memory."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, int], tuple[Samples, float]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: str, clip: Clip, rate: int) -> tuple[Samples, float]:
        with self._lock:
            if (key, rate) not in self._kept:
                samples = as_noise(clip.load(), rate)
                self._kept[key, rate] = samples, power(samples)
                self._bytes += samples.nbytes
            self._kept.move_to_end((key, rate))
            while self._bytes > _KEPT_BYTES and len(self._kept) > 1:
                self._bytes -= self._kept.popitem(last=False)[1][0].nbytes
            return self._kept[key, rate]


def as_noise(noise: Waveform, rate: int) -> Samples:
    """The noise at `rate`, without what a later resampling to the model's rate would take away."""
    noise = Waveform(noise.samples - np.float32(noise.samples.mean(dtype=np.float64)), noise.rate)
    if rate != MODEL_RATE:
        noise = noise.at(round(0.925 * min(rate, MODEL_RATE)))
    return noise.at(rate).samples


_cache = _NoiseCache()
