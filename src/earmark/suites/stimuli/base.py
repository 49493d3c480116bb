"""What all kinds of stimuli share: their order, their speech and their credits."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from earmark.audio.clip import Clip
from earmark.audio.effects.scenes import Turn
from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.hashing import draw
from earmark.tasks.labels import as_label, folded

Sources = Mapping[str, Sequence[Sample]]

_CREDIT = ("author", "source", "licence", "license", "credit")


class UnsuitedError(InputError):
    """A source lacks what these stimuli need, though it may well serve a suite's other parts."""


class Stimuli(ABC):
    """A kind of stimuli. Its dataclass fields are the settings that a suite file may give."""

    roles: ClassVar[tuple[str, ...]]

    @abstractmethod
    def make(self, sources: Sources, seed: int) -> Iterable[Sample]:
        """The same samples for the same sources and seed, whatever the order of the rows."""


def stimulus(name: str, clip: Clip, made_from: Sequence[Sample], **fields: Any) -> Sample:
    """A sample that carries its sources' credits.

    `source_clip` names the first source, and `source_clips` all of them. Samples that share a
    source are not independent, so a suite resamples by the second where there are several.
    """
    first = made_from[0]
    names = [str(source.fields.get("recording") or source.id) for source in made_from]
    fields["source_clip"] = names[0]
    fields["source_clips"] = [f"{n} in {s.file}" for n, s in zip(names, made_from, strict=True)]
    fields["credits"] = list(dict.fromkeys(line for s in made_from for line in credits(s)))
    return Sample(name, (clip,), fields, first.file, first.row)


def credits(sample: Sample) -> list[str]:
    """A line for each recording in a sample, with what its row says of its author and terms."""
    if isinstance(own := sample.fields.get("credits"), list):
        return [str(line) for line in own]
    facts = [f"{name}: {value}" for name in _CREDIT if (value := sample.fields.get(name))]
    return ["; ".join([f"{sample.id} in {sample.file}" if sample.file else sample.id, *facts])]


def shuffled(samples: Iterable[Sample], seed: int, purpose: str) -> list[Sample]:
    return sorted(samples, key=lambda sample: draw(purpose, seed, sample.id))


def latin_order(names: Sequence[str], number: int, seed: int) -> list[str]:
    """The options of the source with this number. Over a few, each takes each letter once."""
    square, turn = divmod(number, len(names))
    order = sorted(names, key=lambda name: draw("options", seed, square, name))
    return order[turn:] + order[:turn]


def labelled(samples: Sequence[Sample], *columns: str) -> list[tuple[Sample, str]]:
    """The samples that have a class, in one of the columns or as their folder's name."""
    for column in (*columns, "folder"):
        found = [(s, label) for s in samples if (label := as_label(s.fields.get(column)))]
        if found:
            nested = column == "folder"
            return [(s, folded(label.split("/")[-1] if nested else label)) for s, label in found]
    raise UnsuitedError(
        f"{samples[0].file} does not say what each recording is: give it a `label` column, "
        "or a folder for each class."
    )


def utterances(samples: Sequence[Sample], seed: int) -> list[Sample]:
    """Speech in a seeded order. Of a whole dialogue, as DailyTalk stores it, the longest turn."""
    return shuffled(map(_longest_turn, samples), seed, "speech")


def require_range(name: str, values: Sequence[float], low: float, high: float) -> None:
    if not values or not all(low <= value <= high for value in values):
        raise InputError(f"The setting {name!r} must be from {low:g} to {high:g}, not {values}.")


def _longest_turn(sample: Sample) -> Sample:
    texts, cuts = sample.fields.get("texts"), sample.fields.get("audio_cut_idxs")
    if not texts or not cuts:
        return sample
    try:
        text, (first, stop) = max(zip(texts, cuts, strict=True), key=lambda turn: len(turn[0]))
        turn = Turn(sample.clips[0], int(first), int(stop))
    except (TypeError, ValueError):
        raise sample.fault("`audio_cut_idxs` must have a [start, end] for each text.") from None
    return replace(sample, clips=(turn,), fields=sample.fields | {"text": text})
