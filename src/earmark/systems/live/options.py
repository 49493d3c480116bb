"""How a clip is played to a system that listens live."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from earmark.errors import InputError

Mode = Literal["native", "forced"]


@dataclass(frozen=True, slots=True)
class Live:
    """The live part of a request. Times are in seconds, and every field is in the reply's key."""

    mode: Mode
    """Who ends the turn: the system (`native`), or earmark (`forced`)."""
    speech_end: float
    """When the last word of the clean clip ends."""
    wait: float
    """How long after that the final text is waited for."""
    force_after: float | None = None
    """Under `forced`, how long after the end of speech the system is told."""
    end_of_turn: float | None = None
    """The value for the system's `TurnSetting`. None leaves it at its default."""

    @property
    def force_at(self) -> float | None:
        return None if self.force_after is None else self.speech_end + self.force_after

    def tail(self, clip_seconds: float) -> float:
        """The most audio that may follow a clip of this length."""
        return max(0.1, self.speech_end + self.wait - clip_seconds)


class TurnSetting(NamedTuple):
    """The one setting by which a system trades delay against cut-offs."""

    name: str
    """What the number is, as in "seconds of silence"."""
    low: float
    high: float

    def check(self, value: float) -> None:
        if not self.low <= value <= self.high:
            raise InputError(
                f"its end of turn is set in {self.name}, from {self.low:g} to {self.high:g}, "
                f"and cannot be {value:g}."
            )


SILENCE = TurnSetting("seconds of silence", 0.05, 5)
