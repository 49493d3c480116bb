"""Why a system is in a run. It follows from what the system is made of, never from its name."""

from dataclasses import dataclass, replace
from typing import Literal

from earmark.systems.base import AnySystem, Composite, System, identify
from earmark.systems.column import ReferenceSystem
from earmark.systems.composites.cascade import Cascade, NoAudio
from earmark.systems.composites.diarized import Diarized
from earmark.systems.live.support import streams, turn_setting

Role = Literal["tested", "control", "part", "grader"]
Input = Literal["audio", "transcript", "reference", "nothing"]


@dataclass(frozen=True, slots=True)
class Profile:
    """What a report must know of a system to set it beside its controls."""

    input: Input = "audio"
    """What the model that answers is given in place of each clip."""
    model: str | None = None
    """Equal for systems that end in the same model."""
    prompt: str | None = None
    """Its own template for the task, if it has one."""
    swept: str | None = None
    """Under `--sweep`, the system of which this is one setting."""
    end_of_turn: float | None = None
    turn_unit: str | None = None
    """What `end_of_turn` is a number of."""
    streams: bool = False
    """In a live run it is sent a stream, and is not put behind the VAD."""

    @property
    def role(self) -> Role:
        """A control cannot be shipped: it is given the true words, or no audio."""
        return "control" if self.input in ("reference", "nothing") else "tested"


def profile(system: AnySystem) -> Profile:
    setting = None if system.end_of_turn is None else turn_setting(system)
    return replace(
        _made_of(system),
        prompt=task_prompt(system),
        swept=system.swept,
        end_of_turn=system.end_of_turn,
        turn_unit=setting.name if setting else None,
        streams=streams(system),
    )


def task_prompt(system: AnySystem) -> str | None:
    """A composite has its own, or else that of its last part, which is the one that answers."""
    if system.task_prompt is None and isinstance(system, Composite) and system.parts:
        return task_prompt(system.parts[-1])
    return system.task_prompt


def _made_of(system: AnySystem) -> Profile:
    if isinstance(system, NoAudio):
        return Profile("nothing", profile(system.second).model)
    if isinstance(system, Cascade):
        first = profile(system.first)
        given = first.input if first.role == "control" else "transcript"
        return Profile(given, profile(system.second).model)
    if isinstance(system, Diarized):
        control = any(profile(part).role == "control" for part in system.parts)
        return Profile("reference" if control else "audio")
    if isinstance(system, System):
        return Profile(
            "reference" if isinstance(system, ReferenceSystem) else "audio", identify(system)[1]
        )
    return Profile()
