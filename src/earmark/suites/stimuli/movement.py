"""Sounds that move: recordings of real ones, and steady ones whose loudness is shaped."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar

from earmark.audio.clip import Clip
from earmark.audio.effects.recipes import Span
from earmark.audio.effects.scenes import ENVELOPES, Levelled, Moving, steadiest
from earmark.data.sample import Sample
from earmark.errors import InputError, UnreadableAudioError, suggest
from earmark.suites.stimuli.base import (
    Sources,
    Stimuli,
    UnsuitedError,
    latin_order,
    require_range,
    shuffled,
    stimulus,
)
from earmark.tasks.labels import as_label, folded

_SECONDS = 5.0
_SHORTEST = 3.0
_SHORTEST_SIDE = 1.5
_QUESTION = "Judging by its loudness, how does the source of this sound move?"
_RECORDED_QUESTION = "How does the source of this sound move?"
_OPTIONS = {
    "approaching": "Approaching: it comes nearer all the time",
    "receding": "Receding: it moves away all the time",
    "oscillating": "Oscillating: it goes back and forth several times",
    "passing": "Passing: it comes near once and then moves away",
    "still": "Still: it stays where it is",
}


@dataclass(frozen=True)
class Movement(Stimuli):
    """Every movement of each steady sound, all with one question and one order of options.

    So whatever does not hear the envelope is right exactly once for each sound.
    """

    roles: ClassVar[tuple[str, ...]] = ("sounds",)

    movements: list[str] = field(default_factory=lambda: list(ENVELOPES))
    steady: float = 6.0
    """The most decibels by which a sound's own level may vary. The envelopes span 14 to 20."""
    most_sounds: int = 40

    def make(self, sources: Sources, seed: int) -> Iterator[Sample]:
        movements = [name for name in ENVELOPES if name in self.movements]
        if len(movements) < max(2, len(set(self.movements))):
            raise InputError(f"`movements` must be two or more of: {', '.join(ENVELOPES)}.")
        require_range("most_sounds", [self.most_sounds], 1, math.inf)
        sounds = shuffled(sources["sounds"], seed, "sounds")
        carriers = ((s, clip) for s in sounds if (clip := self._carrier(s.clips[0])))
        if not (chosen := list(islice(carriers, self.most_sounds))):
            raise UnsuitedError(
                f"No sound in {sounds[0].file} is steady enough to seem to move: it must keep "
                f"within {self.steady:g} dB for {_SHORTEST:g} to {_SECONDS:g} seconds, as rain or "
                "an engine does."
            )
        for number, (sound, clip) in enumerate(chosen):
            order = latin_order(movements, number, seed)
            for movement in movements:
                yield stimulus(
                    f"{sound.id}/{movement}",
                    Moving(clip, movement),
                    [sound],
                    question=_QUESTION,
                    options=[_OPTIONS[name] for name in order],
                    answer=_OPTIONS[movement],
                    movement=movement,
                    sound=sound.fields.get("label"),
                    text="",
                )

    def _carrier(self, clip: Clip) -> Clip | None:
        """The sound's steadiest stretch, if that will do. Decodes it."""
        try:
            sound = clip.load()
        except UnreadableAudioError:
            return clip  # So that the run lists it.
        start, spread = steadiest(sound, _SECONDS)
        if sound.seconds < _SHORTEST or spread > self.steady:
            return None
        return Span(clip, start, min(start + _SECONDS, sound.seconds))


@dataclass(frozen=True)
class Recorded(Stimuli):
    """Sources that really move, each at one level. Only the movements in the set are offered.

    A row names its `movement`, or is a source that passes and gives the second when it is
    `closest`. That makes three items of one length: before, around and after that moment.
    """

    roles: ClassVar[tuple[str, ...]] = ("moving",)

    def make(self, sources: Sources, seed: int) -> Iterator[Sample]:
        sounds = [(s, _as_recorded(s)) for s in shuffled(sources["moving"], seed, "sounds")]
        movements = [name for name in _OPTIONS if any(name in clips for _, clips in sounds)]
        if len(movements) < 2:
            raise UnsuitedError(
                f"Every source in {sounds[0][0].file} is {movements[0]}, which leaves nothing to "
                "choose. Add another movement, or the second at which each pass is `closest`."
            )
        for number, (sound, clips) in enumerate(sounds):
            order = latin_order(movements, number, seed)
            for movement, clip in clips.items():
                yield stimulus(
                    f"{sound.id}/{movement}",
                    Levelled(clip),
                    [sound],
                    question=_RECORDED_QUESTION,
                    options=[_OPTIONS[name] for name in order],
                    answer=_OPTIONS[movement],
                    movement=movement,
                    text="",
                )


def _as_recorded(sound: Sample) -> dict[str, Clip]:
    """The movements that a row holds, each with its stretch of the recording."""
    if sound.fields.get("closest") not in (None, ""):
        return _pass(sound)
    written = (as_label(sound.fields.get(column)) for column in ("movement", "label", "folder"))
    if (name := next(filter(None, written), None)) is None:
        raise sound.fault("give its `movement`, or the second at which it is `closest`.")
    if (movement := folded(name.split("/")[-1])) not in _OPTIONS:
        raise sound.fault(f"{name!r} is not a movement. {suggest(movement, _OPTIONS)}")
    return {movement: sound.clips[0]}


def _pass(sound: Sample) -> dict[str, Clip]:
    clip, written = sound.clips[0], sound.fields["closest"]
    try:
        closest, seconds = float(written), clip.seconds()
    except (TypeError, ValueError):
        raise sound.fault(f"`closest` must be a number of seconds, not {written!r:.60}.") from None
    except UnreadableAudioError:
        return dict.fromkeys(("approaching", "receding", "passing"), clip)  # The run lists them.
    if not _SHORTEST_SIDE <= closest <= seconds - _SHORTEST_SIDE:
        raise sound.fault(
            f"`closest` is {closest:g} in a clip of {seconds:.2f} seconds, and a pass needs "
            f"{_SHORTEST_SIDE:g} seconds on each side of it."
        )
    length = min(_SECONDS, closest, seconds - closest)
    starts = {"approaching": closest - length, "receding": closest, "passing": closest - length / 2}
    return {movement: Span(clip, start, start + length) for movement, start in starts.items()}
