"""How one clip differs from another, in words, because a small model misreads numbers."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from earmark.judge.rubric import quoted

_LONGEST_NAME = 40
_MOST_MEASURES = 2
"""The most differences in delivery to list. More made a small model's choices worse."""

Fields = Mapping[str, Any]
"""A clip's blueprint."""


@dataclass(frozen=True, slots=True)
class _Measure:
    field: str
    key: str
    more: str
    less: str
    least: float
    """The smallest gap that is mentioned. Three times this gap is "much"."""
    scale: Callable[[float], float] = float

    def compare(self, clip: Fields, other: Fields) -> str | None:
        if isinstance(stated := clip.get(self.field), str):
            # A user's own field, or a dry run's stand-in.
            return None if stated == other.get(self.field) else _named(stated, self.field)
        own, theirs = (_inside(fields.get(self.field), self.key) for fields in (clip, other))
        if not isinstance(own, int | float) or not isinstance(theirs, int | float):
            return None
        gap = self.scale(own) - self.scale(theirs)
        if abs(gap) < self.least:
            return None
        return "much " * (abs(gap) >= 3 * self.least) + (self.more if gap > 0 else self.less)


def _inside(field: Any, key: str) -> Any:
    return field.get(key) if isinstance(field, Mapping) else None


def _named(value: str, field: str) -> str:
    return f"{field} {quoted(value[:_LONGEST_NAME])}"


def _octaves(value: float) -> float:
    return math.log2(max(value, 1))


_SOUND = (
    _Measure("quality", "background", "less background noise", "more background noise", 0.4),
    _Measure("quality", "signal", "clearer speech", "more distorted speech", 0.4),
)
_MANNER = (
    _Measure("pitch", "mean_hz", "higher pitch", "lower pitch", 2 / 12, _octaves),
    _Measure("pitch", "spread_hz", "more varied tone", "flatter tone", 0.5, _octaves),
    _Measure("loudness", "integrated_lufs", "louder", "quieter", 3),
    _Measure("rate", "articulation_wpm", "faster", "slower", 0.25, _octaves),
    _Measure("pauses", "total_seconds", "longer pauses", "shorter pauses", 0.5),
)


def sound(clip: Fields, other: Fields) -> list[str]:
    """What sets the recording of `clip` apart: noise and distortion."""
    return [words for measure in _SOUND if (words := measure.compare(clip, other))]


def manner(clip: Fields, other: Fields) -> list[str]:
    """The plainest things that set the delivery of `clip` apart."""
    own, theirs = _traits(clip), _traits(other)
    measured = [words for measure in _MANNER if (words := measure.compare(clip, other))]
    measured.sort(key=lambda words: not words.startswith("much "))
    return [*(trait for trait in own if trait not in theirs), *measured[:_MOST_MEASURES]]


def _traits(clip: Fields) -> list[str]:
    traits = []
    for field in ("emotion", "accent"):
        value = clip.get(field)
        if isinstance(value, Mapping):
            shares = {name: p for name, p in value.items() if isinstance(p, int | float)}
            value = max(shares, key=shares.__getitem__, default=None)
        if isinstance(value, str):
            traits.append(_named(value, field))
    pitch = clip.get("pitch")
    whispered = _inside(pitch, "voiced") is not None and _inside(pitch, "mean_hz") is None
    return [*traits, "whispered"] if whispered else traits
