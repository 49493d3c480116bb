"""Recipes for listening tests: a sound behind speech, a sound that moves, a voice that changes."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.audio.clip import Clip, Samples, Waveform
from earmark.audio.dsp import frame_powers, looped, power, unclipped
from earmark.audio.effects.noise import add_noise, as_noise, is_silent
from earmark.audio.effects.recipes import Effect, Recipe
from earmark.errors import UnreadableAudioError

ENVELOPES: dict[str, Callable[[Samples], NDArray[np.floating]]] = {
    "approaching": lambda t: 0.1 + 0.9 * t,
    "receding": lambda t: 1 - 0.9 * t,
    "oscillating": lambda t: 0.6 + 0.4 * np.sin(8 * np.pi * t),
    "passing": lambda t: 1 - 0.9 * np.abs(2 * t - 1),
    "still": np.ones_like,
}
"""Amplitude over time from 0 to 1. The first three are SCENEBench's."""

_LEVEL = 10 ** (-26 / 20)
_FRAME = 0.25
"""Seconds over which steadiness is judged: a fifth of one swing of an oscillating sound."""
_SWELL = {"raised": 24.0, "quieting": -24.0}
"""The decibels that a voice gains from its first word to its last."""
_ECHO_DELAY, _ECHOES = 0.25, 4


@dataclass(frozen=True)
class Backed(Effect):
    """Speech over the loudest stretch of a sound, `snr` dB down or, with None, as recorded."""

    sound: Clip
    snr: float | None

    def load(self) -> Waveform:
        speech, sound = _audible(self.clip), _audible(self.sound)

        def excerpt(length: int, rate: int) -> Samples:
            stretch = _loudest(as_noise(sound, rate), length)
            if is_silent(stretch):
                raise UnreadableAudioError(f"{self.sound}: it is silent at the speech's rate")
            return stretch

        if self.snr is not None:
            return add_noise(speech, excerpt, self.snr)
        mix = speech.samples + excerpt(len(speech.samples), speech.rate)
        return Waveform(unclipped(mix), speech.rate)


@dataclass(frozen=True)
class Moving(Effect):
    """A sound under one of the `ENVELOPES`. All get one level, so that it is no clue."""

    movement: str

    def load(self) -> Waveform:
        sound = _audible(self.clip)
        time = np.linspace(0, 1, len(sound.samples), dtype=np.float32)
        gains = ENVELOPES[self.movement](time).astype(np.float32)
        return Waveform(_level(sound.samples * gains), sound.rate)


@dataclass(frozen=True)
class Delivered(Recipe):
    """Speech that is `raised`, `quieting`, `echoing` or `steady`.

    All get one level, and room at the end for the echoes, so neither gives anything away.
    """

    clip: Clip
    delivery: str

    def seconds(self) -> float:
        return self.clip.seconds() + _ECHOES * _ECHO_DELAY

    def load(self) -> Waveform:
        speech = _audible(self.clip)
        size, delay = len(speech.samples), round(_ECHO_DELAY * speech.rate)
        decibels = np.linspace(0, _SWELL.get(self.delivery, 0), size, dtype=np.float32)
        voice = speech.samples * 10 ** (decibels / 20)
        made = np.zeros(size + _ECHOES * delay, np.float32)
        for repeat in range(1 + _ECHOES * (self.delivery == "echoing")):
            made[repeat * delay : repeat * delay + size] += voice * 0.5**repeat
        return Waveform(_level(made), speech.rate)


@dataclass(frozen=True)
class Levelled(Effect):
    """A clip at -26 dBFS, or as near as its peaks allow."""

    def load(self) -> Waveform:
        sound = _audible(self.clip)
        return Waveform(_level(sound.samples), sound.rate)


@dataclass(frozen=True)
class Turn(Recipe):
    """Part of a clip whose edges are given in samples, at whatever rate it has."""

    clip: Clip
    first: int
    stop: int

    def seconds(self) -> float:
        return self.load().seconds

    def load(self) -> Waveform:
        whole = self.clip.load()
        if not 0 <= self.first < self.stop <= len(whole.samples) + whole.rate // 10:
            raise UnreadableAudioError(f"{self.clip}: it has no samples {self.first}-{self.stop}")
        return Waveform(whole.samples[self.first : self.stop].copy(), whole.rate)


def steadiest(sound: Waveform, seconds: float) -> tuple[float, float]:
    """Where the steadiest stretch starts, and the decibels between its extremes of level."""
    size = max(1, round(_FRAME * sound.rate))
    powers = frame_powers(sound.samples - sound.samples.mean(), size)
    if not len(powers):
        return 0.0, math.inf
    levels = 10 * np.log10(np.maximum(powers, 1e-12))
    windows = sliding_window_view(levels, min(len(levels), round(seconds / _FRAME)))
    # Silence is steady, but carries nothing.
    ranges = np.where(windows.max(axis=1) > -80, np.ptp(windows, axis=1), math.inf)
    return int(ranges.argmin()) * size / sound.rate, float(ranges.min())


def _audible(clip: Clip) -> Waveform:
    waveform = clip.load()
    if is_silent(waveform.samples):
        raise UnreadableAudioError(f"{clip}: it is silent, so it cannot be what its row says")
    return waveform


def _level(samples: Samples) -> Samples:
    return unclipped(samples * (_LEVEL / math.sqrt(power(samples) or 1)))


def _loudest(samples: Samples, length: int) -> Samples:
    """The loudest stretch, since many sounds are one event and then silence. A short one loops."""
    if len(samples) <= length:
        return looped(samples, 0, length)
    energy = np.concatenate([[0], np.cumsum(np.square(samples), dtype=np.float64)])
    start = int((energy[length:] - energy[:-length]).argmax())
    return samples[start : start + length]
