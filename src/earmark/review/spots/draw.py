"""A spot as a rater meets it, and the random order in which a run's spots are drawn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from earmark.hashing import draw
from earmark.review.spots.finder import (
    CONTEXT,
    Spots,
)
from earmark.stats import survey

VERSION = 1
"""Of a spot's id, and of the files that hold spots and answers."""
ID = re.compile(
    r"v(?P<version>\d{1,9})_(?P<run>[0-9a-f]+)_(?P<seed>-?\d{1,18})_(?P<turn>[1-9]\d{0,9})"
)


@dataclass(frozen=True, slots=True)
class Spot:
    """A place where the systems differ. Its words are normalised, as they are scored."""

    id: str
    sample: str
    before: str
    after: str
    """Up to ten words on each side, on which all the systems agree."""
    readings: dict[str, str]
    """By system. One may be empty, and a system that failed on the sample has none."""
    earlier: str
    later: str
    """Where fewer than ten words are agreed, those further out, with "…" for each other spot."""
    number: int = field(repr=False)
    """Its place among all the spots of the run."""

    def choices(self, rater: str = "") -> list[str]:
        """The distinct readings, in a random order that is always the same for one rater."""
        return sorted(set(self.readings.values()), key=lambda words: draw(self.id, rater, words))


class Draw(Sequence[Spot]):
    """Every spot, in the random order of one seed. The first n are a random sample, for any n."""

    def __init__(self, spots: Spots, seed: int) -> None:
        self.spots, self.seed = spots, seed
        self.order = survey.Order.drawn(survey.weights(spots.bounds), draw(seed, "spots"))
        self.prefix = f"v{VERSION}_{spots.fingerprint}_{seed}_"
        """How the ids begin. An id ends with the spot's turn in the draw, counted from 1."""

    def __len__(self) -> int:
        return len(self.order.units)

    def __getitem__(self, turn: int) -> Spot:  # type: ignore[override]
        number = int(self.order.units[turn])
        place = self.spots.places[number]
        sample = self.spots.samples[place.row]

        def text(words: list[str]) -> str:
            return self.spots.task.text(words, sample.language)

        guiding = place.guide
        words, span = place.words[guiding], place.spans[guiding]
        before, after = place.around(guiding)
        nearby = self.spots.places[max(number - CONTEXT, 0) : number + CONTEXT + 1]
        doubted = {at for p in nearby if p.row == place.row for at in p.spans[guiding]}

        def agreed(start: int, stop: int) -> str:
            """One system's reading of another spot could sway the listener, so it is hidden."""
            runs = groupby(range(max(start, 0), min(stop, len(words))), doubted.__contains__)
            return " ".join("…" if hide else text([words[at] for at in run]) for hide, run in runs)

        return Spot(
            id=f"{self.prefix}{turn % len(self) + 1}",
            sample=sample.id,
            before=text(before),
            after=text(after),
            readings={s: text(place.reading(s)) for s in self.spots.systems if s in place.spans},
            earlier=agreed(span.start - CONTEXT, span.start - len(before)),
            later=agreed(span.stop + len(after), span.stop + CONTEXT),
            number=number,
        )

    def turn(self, name: str) -> int | None:
        """The place in this draw of the spot with that id, if it has one."""
        match = ID.fullmatch(name)
        known = match and name.startswith(self.prefix) and int(match["turn"]) <= len(self)
        return int(match["turn"]) - 1 if match and known else None
