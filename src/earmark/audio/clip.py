"""Audio in two forms: a `Clip` says how to get it, and a `Waveform` holds it."""

import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]


@dataclass(frozen=True, slots=True, eq=False)
class Waveform:
    """Decoded mono audio between -1 and 1. Systems share it, so never change it in place."""

    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def at(self, rate: int) -> "Waveform":
        """The same sound at another sampling rate."""
        if rate == self.rate:
            return self
        import soxr

        return Waveform(soxr.resample(self.samples, self.rate, rate), rate)


class Clip(ABC):
    """Lazy audio: a file, a span of one, or a recipe over other clips.

    Making a clip does no I/O. Each method may raise `UnreadableAudioError`, and may be called
    from any thread.
    """

    __slots__ = ()

    @abstractmethod
    def digest(self) -> str:
        """A hash of all that decides the sound, found without decoding. Never of a file's name."""

    @abstractmethod
    def seconds(self) -> float:
        """The length, from headers where they give it."""

    @abstractmethod
    def load(self) -> Waveform:
        """Decode the audio, at its own rate."""


class Cached(Clip):
    """A clip that is hashed and decoded once, however many systems hear it."""

    __slots__ = ("_digest", "_lock", "_waveform", "clip")

    def __init__(self, clip: Clip) -> None:
        self.clip = clip
        self._lock = threading.Lock()
        self._digest: str | None = None
        self._waveform: Waveform | None = None

    @property
    def loaded(self) -> bool:
        return self._waveform is not None

    def digest(self) -> str:
        if self._digest is None:
            self._digest = self.clip.digest()
        return self._digest

    def seconds(self) -> float:
        return self.clip.seconds() if self._waveform is None else self._waveform.seconds

    def load(self) -> Waveform:
        with self._lock:
            if self._waveform is None:
                self._waveform = self.clip.load()
            return self._waveform


def uncached(clip: Clip) -> Clip:
    """The clip that is inside any `Cached` wrappers."""
    while isinstance(clip, Cached):
        clip = clip.clip
    return clip


class Condition(Protocol):
    """A deterministic change of the audio: noise at an SNR, a telephone line."""

    @property
    def name(self) -> str:
        """As shown in results: `clean`, `snr10`, `telephone`."""

    def apply(self, clip: Clip, sample_id: str) -> Clip:
        """The recipe for the changed clip. Decodes nothing."""


@dataclass(frozen=True, slots=True)
class Clean:
    """The audio as it was recorded."""

    name: str = "clean"

    def apply(self, clip: Clip, sample_id: str) -> Clip:
        return clip
