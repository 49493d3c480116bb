"""What explains one system's figures: wrong words against wrong speakers, and what it lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from earmark.data.sample import Sample
from earmark.data.table import listing
from earmark.stats.metric import Floats
from earmark.systems.base import Reply
from earmark.tasks.base import Details, Score, Table
from earmark.tasks.conversation.metrics import DEFINITIONS, SPEAKERS, TIMES, WORDS, metric
from earmark.text.prose import counted, listed
from earmark.text.transcripts import unspoken

_CAUSES = {
    "cpwer_words": ("cpwer", "wrong words"),
    "cpwer_speakers": ("cpwer", "wrong speakers"),
    "der_missed": ("der", "missed speech"),
    "der_false_alarm": ("der", "false alarm"),
    "der_confusion": ("der", "speaker confusion"),
}
_LACKS = {SPEAKERS: "names no speakers", TIMES: "gives no times", WORDS: "gives no words"}
_MOST_NAMED = 100


@dataclass(slots=True)
class ConversationScore(Score):
    lacks: Sequence[str] = ()
    """What the reference holds, and a metric would need of the reply."""
    speakers: tuple[int, int] | None = None
    """How many the reference has, and how many the reply."""
    shifts: Floats | None = None
    """How late each matched word starts and ends."""
    remarks: list[str] = field(default_factory=list)
    removed: unspoken.Removed = field(default_factory=dict)


class ConversationDetails(Details):
    def __init__(self, keys: Sequence[str]) -> None:
        self._keys, self._recordings = keys, 0
        self._sums, self._lacks, self._counts = Counter[str](), Counter[str](), Counter[int]()
        self._shifts = Counter[float](), Counter[float]()
        self._remarks: dict[str, tuple[int, list[str]]] = {}
        self._removed = unspoken.Removed()

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        assert isinstance(score, ConversationScore)
        self._recordings += 1
        self._sums.update(score.counts)
        self._removed = score.removed | self._removed
        self._lacks.update(score.lacks)
        if score.speakers:
            self._counts[int(np.sign(score.speakers[1] - score.speakers[0]))] += 1
        if score.shifts is not None:
            for tally, shifts in zip(self._shifts, score.shifts.round(3).T, strict=True):
                tally.update(shifts.tolist())
        for remark in score.remarks:
            count, names = self._remarks.get(remark, (0, []))
            self._remarks[remark] = count + 1, [*names, sample.id][:_MOST_NAMED]

    def tables(self) -> dict[str, Table]:
        tables = {
            "loss": self._loss(),
            "speaker_counts": self._speakers(),
            "word_times": self._times(),
        }
        return {key: table for key, table in tables.items() if table.rows}

    def findings(self) -> list[str]:
        return [*self._absences(), *self._split()]

    def notes(self, system: str) -> list[str]:
        notes = [unspoken.note(f"the replies of {system}", self._removed)] if self._removed else []
        return notes + [
            f"{system}, in {counted(count, 'recording')} ({listing(names, 3)}): {remark}"
            for remark, (count, names) in self._remarks.items()
        ]

    def _rate(self, key: str) -> float | None:
        rate = metric(key).of(self._sums) if key in self._keys else np.nan
        return None if np.isnan(rate) else rate

    def _absences(self) -> Iterator[str]:
        """A sentence for all that the system lacks in the same number of recordings."""
        for count in dict.fromkeys(self._lacks.values()):
            needs = [need for need, own in self._lacks.items() if own == count]
            keys = [k for k in self._keys if "_" not in k and DEFINITIONS[k].needs & {*needs}]
            lacks = listed([_LACKS[need] for need in needs])
            if count < self._recordings:
                lacks += f" in {count:,} of {self._recordings:,} recordings"
            if kept := [key for key in keys if self._rate(key) is not None]:
                yield f"It {lacks}, which are left out of its {_names(kept)}."
            else:
                yield f"It {lacks}, so it is not scored on {_names(keys)}."

    def _split(self) -> Iterator[str]:
        whole, words, speakers = map(self._rate, ("cpwer", "cpwer_words", "cpwer_speakers"))
        if whole and words is not None and speakers is not None:
            yield (
                f"It loses {words * 100:.1f} points of cpWER to wrong words, and "
                f"{speakers * 100:.1f} to wrong speakers."
            )

    def _loss(self) -> Table:
        rows = [
            [DEFINITIONS[whole].name, cause, rate, rate / total]
            for key, (whole, cause) in _CAUSES.items()
            if (total := self._rate(whole)) and (rate := self._rate(key)) is not None
        ]
        columns = ["metric", "cause", "rate", "share of the metric"]
        note = "Wrong words are the errors that remain with each word under its true speaker."
        note *= bool(self._rate("cpwer"))
        return Table("Where the loss comes from", columns, rows, columns[2:], note)

    def _speakers(self) -> Table:
        names = {-1: "too few", 0: "right", 1: "too many"}
        rows = [[name, self._counts[sign]] for sign, name in names.items() if self._counts]
        return Table("The number of speakers", ["speakers", "recordings"], rows)

    def _times(self) -> Table:
        matched, words = self._sums["matched_words"], self._sums["words"]
        rows = (
            [[*map(_median, self._shifts), int(matched), matched / words]]
            if matched and words
            else []
        )
        columns = ["median start error (s)", "median end error (s)", "words", "share of the words"]
        note = "Over the words that align as equal. Above 0, the system is late."
        return Table("Word times", columns, rows, columns[3:], note, "headline")


def _names(keys: Sequence[str]) -> str:
    return listed([DEFINITIONS[key].name for key in keys])


def _median(tally: Counter[float]) -> float:
    values = sorted(tally)
    ranks = np.cumsum([tally[value] for value in values])
    middle = np.searchsorted(ranks, [(ranks[-1] + 1) // 2, ranks[-1] // 2 + 1])
    return round(sum(values[place] for place in middle) / 2, 4) + 0.0
