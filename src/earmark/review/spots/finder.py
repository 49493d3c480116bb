"""Finds the spots of a run, and counts each system's errors at a spot once it is answered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from earmark.data.sample import Sample
from earmark.hashing import digest
from earmark.review.spots.alignment import Region, differences, guide
from earmark.runner.record import Answer, Failure, Trial
from earmark.runner.scoring import Missing
from earmark.stats.metric import Floats, Ints
from earmark.systems.base import Reply
from earmark.tasks.transcription.transcribe import Transcribe
from earmark.text.align import distance

CONTEXT = 10

_DECIDING_WORDS = 4
"""The words on each side that can decide whether two forms are the same speech."""


@dataclass(frozen=True, slots=True)
class SpotPlace:
    """Where a spot lies in the transcripts of its sample."""

    row: int
    words: dict[str, list[str]]
    """The whole transcript of each system that answered."""
    spans: dict[str, range]
    agreed: tuple[int, int]
    """How many agreed words come just before it, and just after."""

    def reading(self, system: str) -> list[str]:
        return self.words[system][self.spans[system].start : self.spans[system].stop]

    def around(self, system: str, most: int = CONTEXT) -> tuple[list[str], list[str]]:
        """The agreed words on each side."""
        words, span = self.words[system], self.spans[system]
        before, after = (min(most, count) for count in self.agreed)
        return words[span.start - before : span.start], words[span.stop : span.stop + after]

    @property
    def guide(self) -> str:
        """The system by whose words a listener finds the place."""
        wider = [
            self.words[system][max(span.start - CONTEXT, 0) : span.stop + CONTEXT]
            for system, span in self.spans.items()
        ]
        return list(self.spans)[guide(wider)]


class Spots:
    """The spots of one part under its first condition, in the rows that have no reference.

    If every row has one, the references are set aside and all the rows have spots.
    """

    def __init__(self, trial: Trial, task: Transcribe, missing: Missing = "skip") -> None:
        self.trial, self.task, self.missing = trial, task, missing
        self.samples: Sequence[Sample] = trial.part.samples
        self.condition = trial.part.conditions[0].name
        self.systems = [
            name
            for name, profile in trial.systems.items()
            if profile.role == "tested" and (name, self.condition) in trial.answers
        ]
        self.pairs = list(combinations(self.systems, 2))
        self.sides = np.triu_indices(len(self.systems), 1)
        """The place in `systems` of each pair's first system, and of its second."""
        self.referenced = np.array(list(map(task.has_truth, self.samples)))
        self.ignores_references = bool(self.referenced.all())
        self.referenced &= not self.ignores_references
        self.answered = np.zeros((len(self.samples), len(self.systems)), bool)
        self.errors = np.zeros(self.answered.shape)
        """Each system's errors in the rows that have a reference."""
        self.words = np.zeros(len(self.samples))
        """The words of each reference. Without one, the agreed words and a guess for each spot."""
        self.places: list[SpotPlace] = []
        hashes = [self._add(row, sample) for row, sample in enumerate(self.samples)]
        # How characters are counted changes no spot, so it must not orphan anyone's answers.
        settings = {name: value for name, value in task.signature().items() if name != "cer"}
        self.fingerprint = digest(settings, self.condition, hashes)[:10]
        """Of the transcripts, the audio and the spots. A run that is repeated keeps it."""

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def bounds(self) -> Floats:
        """For each spot and pair, the edits between their readings: the most that one can gain."""
        return np.asarray(self._distances[:, *self.sides] * self.shared[self.rows], float)

    @cached_property
    def votes(self) -> Floats:
        """For each spot and pair, the gap if the other systems' readings were the truth."""
        present = self.answered[self.rows]
        totals = self._distances.sum(axis=2, dtype=float)
        others = (present.sum(axis=1, keepdims=True) - 2).clip(1)
        first, second = self.sides
        return np.asarray((totals[:, first] - totals[:, second]) / others * self.shared[self.rows])

    @cached_property
    def rows(self) -> Ints:
        """Each spot's sample."""
        return np.array([place.row for place in self.places], np.intp)

    @cached_property
    def lengths(self) -> Floats:
        """A guess at the words of each spot."""
        return np.array(list(map(_likely_length, self.places)))

    @cached_property
    def shared(self) -> NDArray[np.bool_]:
        """For each sample and pair, whether both systems answered."""
        return np.asarray(self.answered[:, self.sides[0]] & self.answered[:, self.sides[1]])

    @cached_property
    def _distances(self) -> NDArray[np.int32]:
        distances = np.zeros((len(self), len(self.systems), len(self.systems)), np.int32)
        for table, place in zip(distances, self.places, strict=True):
            readings = {self.systems.index(system): place.reading(system) for system in place.spans}
            for a, b in combinations(readings, 2):
                table[a, b] = table[b, a] = distance(readings[a], readings[b])
        return distances

    def replies(self, row: int) -> dict[str, Reply]:
        """The reply of each system that answered a sample."""
        found = {s: self._reply(self.trial.answers[s, self.condition][row]) for s in self.systems}
        return {system: reply for system, reply in found.items() if reply is not None}

    def judge(self, number: int, truth: str) -> tuple[Floats, int]:
        """Score a spot against what was said there.

        Returns each pair's gap, as the first system's errors less the second's, and the number of
        words in `truth`.
        """
        place = self.places[number]
        language = self.samples[place.row].language
        # Normalising a reading a second time could change it: "20 5" is not always 25.
        readings = map(place.reading, place.spans)
        picked = [words for words in readings if self.task.text(words, language) == truth.strip()]
        reference = min(picked, key=_kinds) if picked else self._typed(place, truth, language)
        errors = {
            system: self._errors(place, reference, system, language) for system in place.spans
        }
        gaps = [errors[a] - errors[b] if a in errors and b in errors else 0 for a, b in self.pairs]
        return np.array(gaps, float), len(reference)

    def _typed(self, place: SpotPlace, truth: str, language: str | None) -> list[str]:
        """The words of a typed truth, less the context if the whole of that was typed too."""
        words = self.task.words(truth, language)
        before, after = place.around(place.guide)
        end = len(words) - len(after)
        surrounded = len(before) <= end and [*before, *after] == words[: len(before)] + words[end:]
        return (
            words[len(before) : end]
            if surrounded and len(before + after) > _DECIDING_WORDS
            else words
        )

    def _reply(self, answer: Answer) -> Reply | None:
        if isinstance(answer, Failure):
            return Reply("") if answer.blamed and self.missing == "worst" else None
        return answer[-1].reply if answer else None

    def _add(self, row: int, sample: Sample) -> str:
        """Add one sample's spots or errors, and return a hash of its spots."""
        replies = self.replies(row)
        self.answered[row] = [system in replies for system in self.systems]
        if self.referenced[row]:
            for system, reply in replies.items():
                counts = self.task.score(sample, [reply]).counts
                self.errors[row, self.systems.index(system)] = counts.get("errors", 0)
                self.words[row] = counts["units"]
            return ""
        texts = {system: self.task.transcript(reply) for system, reply in sorted(replies.items())}
        split = {text: self.task.words(text, sample.language) for text in set(texts.values())}
        words = {system: split[text] for system, text in texts.items()}
        places = [p for p in _places(row, words) if self._differs(p, sample.language)]
        self.places += places
        if words:
            outside = [len(words[s]) - sum(len(p.spans[s]) for p in places) for s in words]
            self.words[row] = sum(outside) / len(outside) + sum(map(_likely_length, places))
        audio = self.trial.audio[self.condition][row].decode() if self.trial.audio else ""
        spans = [[(span.start, span.stop) for span in place.spans.values()] for place in places]
        return digest(sample.id, audio, [" ".join(text) for text in words.values()], spans)

    def _differs(self, place: SpotPlace, language: str | None) -> bool:
        """False if one reading, were it the truth, would leave no system with an error."""
        return all(
            any(self._errors(place, place.reading(a), b, language) for b in place.spans)
            for a in place.spans
        )

    def _errors(
        self, place: SpotPlace, reference: list[str], system: str, language: str | None
    ) -> int:
        before, after = place.around(system, _DECIDING_WORDS)
        hypothesis = place.reading(system)
        if hypothesis == reference:
            return 0
        return self.task.errors(
            [*before, *reference, *after], [*before, *hypothesis, *after], language
        )


def _likely_length(place: SpotPlace) -> float:
    """A guess at how many words were said, which the answers then correct."""
    lengths = sorted(map(len, place.spans.values()))
    return (lengths[len(lengths) // 2] + lengths[(len(lengths) - 1) // 2]) / 2


def _places(row: int, words: dict[str, list[str]]) -> Iterator[SpotPlace]:
    regions: list[Region] = differences(list(words.values()))
    for at, region in enumerate(regions):
        start = regions[at - 1][0].stop if at else 0
        stop = (
            regions[at + 1][0].start if at + 1 < len(regions) else len(next(iter(words.values())))
        )
        agreed = region[0].start - start, stop - region[0].stop
        yield SpotPlace(row, words, dict(zip(words, region, strict=True)), agreed)


def _kinds(words: list[str]) -> list[str]:
    """A sort key that settles a tie between equal readings without using a system's name."""
    return [type(word).__name__ for word in words]
