"""Clips made from other clips. A recipe is a frozen value, and makes the same sound every time."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from earmark.audio.clip import Clip, Waveform
from earmark.audio.codecs.containers import BrokenAudioError
from earmark.audio.codecs.source import Selection, Shape
from earmark.errors import UnreadableAudioError
from earmark.hashing import digest


@dataclass(frozen=True)
class Recipe(Clip):
    """A clip whose fields, and nothing else, decide its sound."""

    version: ClassVar[int] = 1
    """Raise it whenever the sound changes, so that replies to the old sound are not reused."""

    def __str__(self) -> str:
        """For messages: the recording that it is made from."""
        return str(getattr(self, "clip", "audio made by earmark"))

    def describe(self) -> dict[str, Any]:
        """The recipe as JSON values, with each recording given by its digest."""
        settings = {f.name: _describe(getattr(self, f.name)) for f in fields(self)}
        return {"recipe": type(self).__name__.lower(), "version": self.version, **settings}

    def digest(self) -> str:
        settings = {f.name: _identify(getattr(self, f.name)) for f in fields(self)}
        return digest(type(self).__name__.lower(), self.version, settings)


@dataclass(frozen=True)
class Effect(Recipe):
    """A recipe that changes one clip and keeps its length."""

    clip: Clip

    def seconds(self) -> float:
        return self.clip.seconds()


@dataclass(frozen=True)
class Span(Recipe):
    """Part of any clip, in seconds. It loads all of `clip`; a `FileClip` decodes its span alone."""

    clip: Clip
    start: float
    end: float

    def seconds(self) -> float:
        return max(0.0, min(self.end, self.clip.seconds()) - self.start)

    def load(self) -> Waveform:
        whole = self.clip.load()
        try:
            span = Selection(self.start, self.end).frames(Shape(len(whole.samples), whole.rate, 1))
        except BrokenAudioError as error:
            raise UnreadableAudioError(f"{self.clip}: {error}") from None
        return Waveform(whole.samples[span.start : span.stop], whole.rate)


@dataclass(frozen=True)
class Joined(Recipe):
    """Clips one after another, `gap` seconds apart, at the highest of their rates."""

    clips: Sequence[Clip]
    gap: float = 0.0

    def seconds(self) -> float:
        return sum(clip.seconds() for clip in self.clips) + self.gap * (len(self.clips) - 1)

    def load(self) -> Waveform:
        waveforms = [clip.load() for clip in self.clips]
        rate = max(waveform.rate for waveform in waveforms)
        silence = np.zeros(round(self.gap * rate), np.float32)
        pieces = [piece for waveform in waveforms for piece in (silence, waveform.at(rate).samples)]
        return Waveform(np.concatenate(pieces[1:]), rate)


def _identify(value: Any) -> Any:
    if hasattr(value, "digest"):
        return value.digest()
    if isinstance(value, list | tuple):
        return [_identify(item) for item in value]
    # 5 and 5.0 are one setting. As text, a seed of any size stays exact.
    if isinstance(value, int | float):
        return str(int(value)) if value == int(value) else repr(float(value))
    return value


def _describe(value: Any) -> Any:
    if isinstance(value, Recipe):
        return value.describe()
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    return value.digest() if hasattr(value, "digest") else value
