"""The conditions that a run can ask for, and their names."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from earmark.audio.clip import Clean, Clip, Condition
from earmark.audio.effects.noise import MODEL_RATE, Mixed, NoisePool, SyntheticNoise, WhiteNoise
from earmark.audio.effects.recipes import Effect
from earmark.audio.effects.transmission import PacketLoss, Reverberant, Telephone
from earmark.audio.files import FileClip
from earmark.audio.folders import is_recording, walk
from earmark.errors import InputError, UnreadableAudioError
from earmark.filenames import restore_bytes
from earmark.protocols import protocol_named

WHITE = "white"
"""What to give, in place of a path or a source, for white noise."""
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:e-\d+)?"


@dataclass(frozen=True, slots=True)
class Levels:
    """The numbers that may follow a kind in a condition's name."""

    noun: str
    low: float
    high: float
    unit: str
    falling: bool = False
    """Whether a lower number is harsher."""

    def checked(self, value: float | None) -> float:
        """The level as its name shows it."""
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if value is None or not is_number or not self.low <= value <= self.high:
            raise InputError(
                f"{self.noun} must be from {self.low:g} to {self.high:g} {self.unit}, not {value!r}"
            )
        return float(f"{float(value):g}") + 0.0


@dataclass(frozen=True, slots=True)
class ConditionKind:
    """A kind of condition.

    The effect is given the clip, then the level if the kind has levels, and the run's seed if it
    has a field called `seed`.
    """

    effect: type[Effect]
    levels: Levels | None = None


KINDS = {
    "snr": ConditionKind(Mixed, Levels("an SNR", -40, 60, "dB", falling=True)),
    "telephone": ConditionKind(Telephone),
    "reverb": ConditionKind(Reverberant, Levels("an RT60", 0.05, 10, "seconds")),
    "loss": ConditionKind(PacketLoss, Levels("a packet loss", 0.5, 100, "percent")),
}
"""Every kind of condition, by the start of its names, in the order of the results."""


class _Step(NamedTuple):
    """A kind at one level, such as `reverb0.3`."""

    kind: str
    level: float | None = None

    @property
    def name(self) -> str:
        return self.kind if self.level is None else f"{self.kind}{self.level:g}"

    @property
    def is_noise(self) -> bool:
        return KINDS[self.kind].effect is Mixed


@dataclass(frozen=True, slots=True)
class Noise:
    """Noise at an SNR in decibels."""

    snr: float
    pool: NoisePool
    seed: int = 42
    protocol: str = "default"

    @property
    def name(self) -> str:
        return f"snr{self.snr:g}"

    def apply(self, clip: Clip, sample_id: str) -> Mixed:
        if not protocol_named(self.protocol).noise_by_level:
            return Mixed(clip, self.pool, self.snr, self.seed)
        # Stored replies were keyed with U+FFFD for the bytes of a name that are not UTF-8.
        name = restore_bytes(sample_id).encode(errors="surrogateescape").decode(errors="replace")
        # VoicePro-Bench's rule, by which the noise changes with the level.
        key = hashlib.md5(f"{name}{self.snr:g}".encode(), usedforsecurity=False)
        return Mixed(clip, self.pool, self.snr, pick=int(key.hexdigest(), 16))


@dataclass(frozen=True, slots=True)
class EffectCondition:
    """An effect that needs nothing but its level and a seed."""

    name: str
    effect: type[Effect]
    level: float | None
    seed: int

    def apply(self, clip: Clip, sample_id: str) -> Clip:
        level = () if self.level is None else (self.level,)
        seed = {field.name: self.seed for field in fields(self.effect) if field.name == "seed"}
        return self.effect(clip, *level, **seed)


@dataclass(frozen=True, slots=True)
class Chain:
    """Conditions one after another, each applied to what the one before it made."""

    steps: tuple[Condition, ...]

    @property
    def name(self) -> str:
        return "+".join(step.name for step in self.steps)

    def apply(self, clip: Clip, sample_id: str) -> Clip:
        for step in self.steps:
            clip = step.apply(clip, sample_id)
        return clip


def make_conditions(
    *,
    conditions: Sequence[str] = (),
    snr: Sequence[float] = (),
    noise: Sequence[Clip] | None = None,
    telephone: bool = False,
    reverb: Sequence[float] = (),
    packet_loss: Sequence[float] = (),
    seed: int = 42,
    protocol: str = "default",
) -> tuple[Condition, ...]:
    """Clean audio, then each kind from its mildest level to its harshest, then chains as given.

    `conditions` are names, such as `snr10` or `snr10+telephone`. `snr`, `telephone`, `reverb` and
    `packet_loss` are shorthands for names. A condition that is asked for twice is made once.
    """
    shorthands: dict[str, Sequence[float | None]] = {
        "snr": snr,
        "telephone": [None] if telephone else [],
        "reverb": reverb,
        "loss": packet_loss,
    }
    asked = [(_step(kind, level),) for kind, levels in shorthands.items() for level in levels]
    chains = sorted(filter(None, dict.fromkeys([*asked, *map(_parse, conditions)])), key=_order)
    noisy = noise is not None and any(step.is_noise for chain in chains for step in chain)
    pool = noise_pool(noise or ()) if noisy else NoisePool((SyntheticNoise(),))

    def make(step: _Step) -> Condition:
        if step.is_noise and step.level is not None:
            return Noise(step.level, pool, seed, protocol)
        return EffectCondition(step.name, KINDS[step.kind].effect, step.level, seed)

    made = [tuple(map(make, chain)) for chain in chains]
    return (Clean(), *(steps[0] if len(steps) == 1 else Chain(steps) for steps in made))


def uses_noise(names: Iterable[str]) -> bool:
    """Whether any of these conditions adds noise, on its own or in a chain."""
    return any(step.is_noise for name in names for step in _parse(name))


def with_noise(condition: Condition, pool: NoisePool) -> Condition:
    """The same condition, with any noise in it taken from `pool`."""
    if isinstance(condition, Chain):
        return Chain(tuple(with_noise(step, pool) for step in condition.steps))
    return replace(condition, pool=pool) if isinstance(condition, Noise) else condition


def noise_in(clip: Clip) -> Iterator[Clip]:
    """The recordings of noise that were mixed into a clip, the first one first."""
    if isinstance(clip, Effect):
        yield from noise_in(clip.clip)
    if isinstance(clip, Mixed):
        yield clip.recording


def noise_clips(path: str | Path) -> list[Clip]:
    """A file of noise, every audio file in a folder and below it, or `white`."""
    path = Path(path).expanduser()
    if str(path) == WHITE and not path.exists():
        return [WhiteNoise()]
    if not (files := list(filter(is_recording, walk(path))) if path.is_dir() else [path]):
        raise InputError(f"{path}: the folder of noise holds no audio files")
    clips: list[Clip] = [FileClip(file) for file in files]
    try:
        for clip in clips:
            clip.seconds()
    except UnreadableAudioError as error:
        raise InputError(f"cannot use the noise: {error}") from None
    return clips


def noise_pool(noise: Sequence[Clip]) -> NoisePool:
    """The recordings as a pool. Useless noise is refused now, before any request is paid for."""
    if not noise:
        raise InputError("no noise recordings were given")
    pool = NoisePool(tuple(noise))
    try:
        pool.choose(0, MODEL_RATE)
    except UnreadableAudioError as error:
        raise InputError(f"cannot use the noise: {error}") from None
    return pool


def _parse(name: str) -> tuple[_Step, ...]:
    """The steps that a name stands for. Clean audio has none."""
    if not isinstance(name, str):
        raise InputError(f"A condition is given by its name, such as 'snr10', not as {name!r}.")
    words = [word.strip() for word in name.lower().split("+")]
    try:
        return tuple(_parse_step(word) for word in words if word != Clean().name)
    except InputError as error:
        raise InputError(f"The condition {name!r} cannot be made: {error}.") from None


def _parse_step(word: str) -> _Step:
    for kind, declared in KINDS.items():
        if found := re.fullmatch(f"{re.escape(kind)}({_NUMBER})?", word):
            if found[1] and not declared.levels:
                raise InputError(f"{kind} takes no level")
            if not found[1] and (levels := declared.levels):
                raise InputError(
                    f"{kind} must be followed by {levels.noun} from {levels.low:g} to "
                    f"{levels.high:g} {levels.unit}, as in {kind}{levels.high:g}"
                )
            return _step(kind, float(found[1]) if found[1] else None)
    known = ", ".join(f"{kind}N" if declared.levels else kind for kind, declared in KINDS.items())
    raise InputError(
        f"{repr(word) if word else 'an empty name'} is none of {known}, where N is a number. "
        "Join names with + to apply one after another, as in snr10+telephone"
    )


def _step(kind: str, level: float | None) -> _Step:
    levels = KINDS[kind].levels
    return _Step(kind, levels.checked(level) if levels else None)


def _order(chain: tuple[_Step, ...]) -> tuple[int, float]:
    if len(chain) > 1:
        return len(KINDS), 0
    ((kind, level),) = chain
    levels = KINDS[kind].levels
    return list(KINDS).index(kind), (level or 0) * (-1 if levels and levels.falling else 1)
