"""A sound under speech, with the clean clips and absent sounds that keep guessing at chance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, ClassVar, Literal

from earmark.audio.clip import Clip
from earmark.audio.effects.scenes import Backed
from earmark.data.sample import Sample
from earmark.hashing import draw
from earmark.suites.stimuli.base import (
    Sources,
    Stimuli,
    UnsuitedError,
    labelled,
    require_range,
    shuffled,
    stimulus,
    utterances,
)

NOTHING = "no background sound"

# A sound is never asked about as absent when a similar one is there: a yes might be right.
_SIMILAR = [
    set(group.split(", "))
    for group in (
        "rain, thunderstorm, storm, water drops, wind",
        "sea waves, waves, wind, boat",
        "water drops, pouring water, toilet flush, washing machine, drinking sipping, kitchen",
        "rooster, hen, crow, chirping birds, birds",
        "insects, crickets",
        "engine, helicopter, airplane, chainsaw, train, boat, city",
        "car horn, siren, city",
        "siren, clock alarm",
        "crackling fire, fireplace, fireworks",
        "mouse click, keyboard typing",
        "breathing, snoring",
        "coffee shop, kitchen, laughing",
    )
]


@dataclass(frozen=True)
class _Scenes(Stimuli):
    roles: ClassVar[tuple[str, ...]] = ("sounds", "speech")

    levels: list[float | Literal["recorded"]] = field(default_factory=lambda: [10, 0])
    """How many decibels the speech is above the sound, or both as they were recorded."""
    controls: bool = True
    """Add the items whose truth is that there is no such sound."""

    def _mixes(self, sound: Sample, speech: Sample) -> dict[str, Clip]:
        snrs = [None if level == "recorded" else float(level) for level in self.levels]
        require_range("levels", [snr or 0 for snr in snrs], -40, 60)
        names = ["recorded" if snr is None else f"snr{snr:g}" for snr in snrs]
        mixes = [Backed(speech.clips[0], sound.clips[0], snr) for snr in snrs]
        return dict(zip(names, mixes, strict=True))


@dataclass(frozen=True)
class Background(_Scenes):
    """Each sound under one utterance at every level, and each utterance alone."""

    transcribed: bool = False
    """Use only speech that has a transcript."""

    def make(self, sources: Sources, seed: int) -> Iterator[Sample]:
        voices = utterances(sources["speech"], seed)
        if self.transcribed and not (voices := [v for v in voices if v.fields.get("text")]):
            raise UnsuitedError(f"{sources['speech'][0].file} has no transcripts (`text`).")
        sounds = labelled(shuffled(sources["sounds"], seed, "sounds"), "label")
        for (sound, label), speech in zip(sounds, cycle(voices)):
            for level, clip in self._mixes(sound, speech).items():
                fields = _spoken(speech) | {"label": label, "level": level}
                yield stimulus(f"{sound.id}/{level}", clip, [sound, speech], **fields)
        for speech in voices[: len(sounds)] if self.controls else ():
            fields = _spoken(speech) | {"label": NOTHING, "level": "clean"}
            yield stimulus(f"{speech.id}/clean", speech.clips[0], [speech], **fields)


@dataclass(frozen=True)
class Presence(_Scenes):
    """Two questions about each mix, "any sound?" and "this sound?", each with a twin that is no."""

    def make(self, sources: Sources, seed: int) -> Iterator[Sample]:
        sounds = labelled(shuffled(sources["sounds"], seed, "sounds"), "label")
        labels = [label for _, label in sounds]
        voices = cycle(utterances(sources["speech"], seed))
        for (sound, label), speech in zip(sounds, voices, strict=False):
            absent = _absent(label, labels, draw("absent", seed, sound.id))
            for level, mix in self._mixes(sound, speech).items():
                items: list[tuple[str | None, Clip, str]]
                items = [(None, mix, "yes"), (None, speech.clips[0], "no")]
                if absent or not self.controls:
                    items += [(label, mix, "yes"), (absent, mix, "no")]
                for named, clip, answer in items if self.controls else items[::2]:
                    asks = "named" if named else "any"
                    yield stimulus(
                        f"{sound.id}/{level}/{asks}/{answer}",
                        clip,
                        [sound, speech],
                        question=_question(named),
                        answer=answer,
                        asks=asks,
                        level=level,
                        **_spoken(speech),
                    )


def _spoken(speech: Sample) -> dict[str, Any]:
    said = {name: value for name in ("text", "language") if (value := speech.fields.get(name))}
    return said | {"speech_clip": speech.id}


def _question(label: str | None) -> str:
    if label is None:
        return "Apart from the speech, is there any background noise in this recording?"
    return f"Can this sound be heard in the recording: {label}?"


def _absent(label: str, labels: Sequence[str], lot: int) -> str | None:
    """Another sound's label. Drawn from the sounds, a name is as often present as absent."""
    near = {label}.union(*(group for group in _SIMILAR if label in group))
    # Breathing is never absent, because the speaker breathes.
    others = [other for other in labels if other not in near and other != "breathing"]
    return others[lot % len(others)] if others else None
