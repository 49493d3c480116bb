"""What a line carries after a clip has ended: the same background, and the same condition.

Digital silence would flatter a system, since no real call gives it so plain an end of turn.
"""

from dataclasses import dataclass, replace

import numpy as np

from earmark.audio.clip import Clip, Samples, Waveform, uncached
from earmark.audio.dsp import frame_powers, generator, power
from earmark.audio.effects.noise import Mixed, is_silent
from earmark.audio.effects.recipes import Effect
from earmark.hashing import draw

_FRAME = 0.032
_QUIETEST = 0.1
"""The share of a clip that is taken to be its background."""
_FAINTEST = 2.0**-15
_BLOCK = 2**13


def with_tail(clip: Clip, seconds: float) -> Waveform:
    """The clip's sound, and `seconds` more in which nobody speaks."""
    inner = uncached(clip)
    if isinstance(inner, Effect) and not isinstance(inner, Mixed):
        longer = _Extended(inner.clip, with_tail(inner.clip, seconds))
        return replace(inner, clip=longer).load()
    if isinstance(inner, Mixed):
        return _with_noise(inner, with_tail(inner.clip, seconds), seconds)
    sound = clip.load()
    tail = _background(sound, round(seconds * sound.rate), draw("tail", clip.digest()))
    return Waveform(np.concatenate([sound.samples, tail]), sound.rate)


@dataclass(frozen=True)
class _Extended(Clip):
    """Other samples under a clip's own digest, from which an effect draws its random choices."""

    original: Clip
    waveform: Waveform

    def digest(self) -> str:
        return self.original.digest()

    def seconds(self) -> float:
        return self.waveform.seconds

    def load(self) -> Waveform:
        return self.waveform


def _with_noise(mixed: Mixed, longer: Waveform, seconds: float) -> Waveform:
    """The SNR is set on the clip alone. Speech and noise then keep their gains in the tail."""
    spoken = Waveform(longer.samples[: -round(seconds * longer.rate)], longer.rate)
    if is_silent(spoken.samples):
        return longer
    head = replace(mixed, clip=_Extended(mixed.clip, spoken)).load()
    clean, size = longer.at(head.rate).samples, len(head.samples)
    noise = mixed.noise.excerpt(mixed.number, size, head.rate, more=len(clean) - size)
    both = np.stack([clean, noise], axis=1)
    gains = np.linalg.lstsq(both[:size], head.samples)[0]
    return Waveform(np.concatenate([head.samples, (both[size:] @ gains).clip(-1, 1)]), head.rate)


def _background(sound: Waveform, length: int, seed: int) -> Samples:
    """Noise with the level and the spectrum of the sound's quietest frames."""
    # The transform of an odd length takes many times as long, and streams wait for it.
    size, padded = round(_FRAME * sound.rate), -(-length // _BLOCK) * _BLOCK
    white = generator(seed).randn(padded)
    powers = frame_powers(sound.samples, size)
    quietest = np.argsort(powers, kind="stable")[: max(1, round(_QUIETEST * len(powers)))]
    frames = sound.samples[: len(powers) * size].reshape(-1, size)[quietest]
    if not frames.size or (level := float(frames.var(axis=1).mean())) <= _FAINTEST**2:
        return np.asarray(white[:length] * _FAINTEST, np.float32)
    frames = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(size)
    spectrum = np.sqrt((np.abs(np.fft.rfft(frames)) ** 2).mean(axis=0))
    gains = np.interp(np.fft.rfftfreq(padded), np.fft.rfftfreq(size), spectrum)
    noise = np.fft.irfft(np.fft.rfft(white) * gains, padded)[:length].astype(np.float32)
    return np.asarray(noise * np.sqrt(level / power(noise)), np.float32)
