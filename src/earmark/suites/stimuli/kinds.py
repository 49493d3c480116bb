"""The kinds of stimuli that a suite file can ask for."""

from collections.abc import Mapping, Sequence
from typing import Any

from earmark.data.sample import Sample
from earmark.errors import InputError, suggest
from earmark.settings import Key, read
from earmark.suites.stimuli.background import Background, Presence
from earmark.suites.stimuli.base import Stimuli
from earmark.suites.stimuli.delivery import Delivery
from earmark.suites.stimuli.latency import Lengths
from earmark.suites.stimuli.movement import Movement, Recorded
from earmark.suites.stimuli.switching import Natural, Switching
from earmark.suites.stimuli.vocal import Vocal

KINDS: dict[str, type[Stimuli]] = {
    "background": Background,
    "presence": Presence,
    "movement": Movement,
    "recorded-movement": Recorded,
    "latency": Lengths,
    "switching": Switching,
    "natural-switching": Natural,
    "vocal": Vocal,
    "delivery": Delivery,
}


def make(
    kind: str, sources: Mapping[str, Sequence[Sample]], settings: Mapping[str, Any], seed: int
) -> list[Sample]:
    """The stimuli of one kind, from a source for each of its roles."""
    if kind not in KINDS:
        raise InputError(f"There are no stimuli of the kind {kind!r}. {suggest(kind, KINDS)}")
    key = Key(f"The {kind} stimuli")
    stimuli: Stimuli = read(KINDS[kind], dict(settings), key)
    if set(sources) != set(stimuli.roles):
        raise key.fault(f"`sources` must have the roles {', '.join(stimuli.roles)}.")
    for samples in sources.values():
        for sample in samples:
            if len(sample.clips) != 1:
                raise sample.fault(f"the {kind} stimuli need one recording in each row.")
    return list(stimuli.make(sources, seed))
