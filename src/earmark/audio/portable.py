"""Clips that can be sent to another machine."""

from dataclasses import dataclass, fields, replace
from typing import Any

from earmark.audio.clip import Clip, Waveform, uncached
from earmark.audio.effects.noise import Mixed, NoisePool, SyntheticNoise, WhiteNoise
from earmark.audio.effects.recipes import Effect
from earmark.audio.files import BytesClip, FileClip, WaveClip
from earmark.errors import UnreadableAudioError

_LONGEST_NOISE = 120.0
"""Seconds of noise that may travel with each clip. With more, the clip is mixed before it goes."""


@dataclass(frozen=True, slots=True)
class _StandIn(Clip):
    """A clip with the sound of another, under that one's digest."""

    clip: Clip
    original: str

    def digest(self) -> str:
        return self.original

    def seconds(self) -> float:
        return self.clip.seconds()

    def load(self) -> Waveform:
        return self.clip.load()


def portable(clip: Clip) -> Clip:
    """A clip with the same digest and sound that can be pickled and needs no file.

    A whole file travels as its bytes, and a condition as its recipe, so the work is done where
    they arrive. A span travels as samples, because the hour that it is cut from is far larger.
    """
    inner = uncached(clip)
    if isinstance(inner, WaveClip | SyntheticNoise | WhiteNoise):
        return inner
    if isinstance(inner, FileClip | BytesClip) and not inner.start and inner.end is None:
        return _with_bytes(inner) if isinstance(inner, FileClip) else inner
    effect = _with_inputs(inner) if isinstance(inner, Effect) else None
    return _StandIn(effect or WaveClip(clip.load()), clip.digest())


def _with_bytes(clip: FileClip) -> BytesClip:
    clip.seconds()  # Refuses what is not a file of audio, and says why.
    try:
        return BytesClip(clip.path.read_bytes(), str(clip), channel=clip.channel)
    except OSError as error:
        raise UnreadableAudioError(f"{clip}: {error.strerror}") from None


def _with_inputs(effect: Effect) -> Effect | None:
    inputs: dict[str, Any] = {}
    if isinstance(effect, Mixed):
        noise = effect.recording
        if noise.seconds() > _LONGEST_NOISE:
            return None
        inputs["noise"] = NoisePool((portable(noise),))
    for field in fields(effect):
        if isinstance(value := getattr(effect, field.name), Clip):
            inputs[field.name] = portable(value)
    return replace(effect, **inputs)
