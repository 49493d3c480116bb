"""Clips as the files that services are sent: lossless WAV, changed as little as they allow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.audio.clip import Clip, Waveform
from earmark.audio.codecs.encode import encode
from earmark.systems.base import CallError

_RATES = (8000, 16000, 22050, 24000, 32000, 44100, 48000)
_SPEECH_RATE = 16000
# Services refuse less than 0.1 or 0.16 seconds.
SHORTEST = 0.2
# Below this peak, a 16-bit file would keep fewer than 8 bits of the sound.
_FAINT = 2.0**-8


@dataclass(frozen=True, slots=True)
class Sound:
    wav: bytes
    seconds: float

    @property
    def pcm(self) -> bytes:
        """The samples, without the file's header."""
        return self.wav[44:]

    @property
    def rate(self) -> int:
        return int.from_bytes(self.wav[24:28], "little")


def seconds_within(size: int, rate: int | None = None) -> float:
    """The most audio that is sure to fit in `size` bytes."""
    return size // (2 * (rate or _SPEECH_RATE))


def prepare(clips: Sequence[Clip], size: int, only: int | None = None) -> list[Sound]:
    """The clips in `size` bytes of samples, at their own rates if they fit, else at 16 kHz.

    `only` is the rate of a service that takes no other.
    """
    waveforms = [clip.load() for clip in clips]
    for highest in (_RATES[-1], _SPEECH_RATE):
        plan = [(waveform, only or _rate(waveform.rate, highest)) for waveform in waveforms]
        if sum(2 * rate * waveform.seconds for waveform, rate in plan) <= size:
            return [_sound(waveform.at(rate)) for waveform, rate in plan]
    raise too_long(sum(waveform.seconds for waveform in waveforms), seconds_within(size, only))


def too_long(seconds: float, limit: float) -> CallError:
    return CallError(
        f"The audio lasts {seconds:,.0f} s, and this system takes {limit:,.0f} s in one request. "
        "Only transcription can be done in pieces: give shorter spans with `start` and `end`."
    )


def _rate(own: int, highest: int) -> int:
    return next((rate for rate in _RATES if own <= rate <= highest), highest)


def _sound(waveform: Waveform) -> Sound:
    samples = waveform.samples
    peak = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))
    if 0 < peak < _FAINT and np.any(samples * 32768 % 1):
        samples = samples / np.float32(peak) * np.float32(_FAINT)
    if (missing := round(SHORTEST * waveform.rate) - len(samples)) > 0:
        samples = np.pad(samples, (0, missing))
    sent = Waveform(samples, waveform.rate)
    return Sound(encode(sent, "wav"), sent.seconds)
