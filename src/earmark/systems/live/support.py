"""Whether a system can be run live, and with which end-of-turn setting."""

from earmark.errors import InputError
from earmark.systems.base import AnySystem, System
from earmark.systems.composites.cascade import leaves
from earmark.systems.live.options import SILENCE, Mode, TurnSetting


def streams(system: AnySystem) -> bool:
    """Whether it takes a stream itself. Any other system is put behind the VAD."""
    return isinstance(system, System) and bool(system.live_modes)


def why_unsupported(system: AnySystem, mode: Mode | None) -> str | None:
    """Why the system cannot be run in this mode, or without --live if there is none."""
    if mode and isinstance(system, System) and system.live_modes:
        if mode in system.live_modes:
            return None
        lack = "decide that a turn has ended" if mode == "native" else "be told to end a turn"
        return f"it cannot {lack}. Try --live {system.live_modes[0]}."
    if any(leaf.live_only for leaf in leaves(system)):
        return "a cascade cannot stream." if mode else "it only takes live audio. Add --live."
    if mode and any(leaf.paced for leaf in leaves(system)):
        return "it has no live mode, and takes a whole clip too slowly to stand behind a VAD."
    if mode and not all(leaf.stored for leaf in leaves(system)):
        return "its words are in the data, so it has no delay to measure."
    return None


def turn_setting(system: AnySystem) -> TurnSetting | None:
    return system.turn_setting if isinstance(system, System) and streams(system) else SILENCE


def check_end_of_turn(system: AnySystem, value: float) -> None:
    if (setting := turn_setting(system)) is None:
        raise InputError("it has no end-of-turn setting.")
    setting.check(value)
