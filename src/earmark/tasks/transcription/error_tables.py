"""The errors behind a word error rate, as tables that a person can act on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from typing import Any, Self

from earmark.data.sample import Sample
from earmark.systems.base import Reply
from earmark.tasks.base import MergeableDetails, Replaced, Score, Table
from earmark.tasks.transcription.entity_recall import EntityMatch
from earmark.tasks.transcription.token_pairs import TokenPairs
from earmark.text.align import Change
from earmark.text.language import english_name
from earmark.text.normalize import WHISPERS, Normalizer, lacks_number_rules
from earmark.text.prose import counted
from earmark.text.scripts import has_digit, has_unspaced
from earmark.text.transcripts import unspoken
from earmark.text.transcripts.terms import TermCount
from earmark.text.transcripts.transcript import has_preamble

_ROWS = 20
_SPANNED = 50
"""In a reference of at least this many words, single spans can be suspect."""
_MOST_ENTITIES = 100_000
_MOST_TERMS = 1000
"""The most key terms from the rows' own lists that are shown, since these may all differ."""


@dataclass(slots=True)
class TranscriptScore(Score):
    """A score that carries its errors, so that the tables need no second alignment."""

    mistakes: Sequence[str] = ()
    """The reference's token and then the reply's, for each error."""
    terms: tuple[TermCount, ...] = ()
    removed: unspoken.Removed | None = None
    """What nobody said, and was taken out of the reply."""
    changes: Sequence[Change] = ()
    entities: Sequence[EntityMatch] = ()


class ErrorTables(MergeableDetails):
    """Tables of a system's commonest errors, missed terms and entities, and words on silence."""

    def __init__(self, target: str, keywords: Sequence[str], normalizer: Normalizer) -> None:
        self._target, self._keywords = target, keywords
        self._normalizer = normalizer.name
        self._splits_runs = normalizer.name in WHISPERS and not normalizer.splits_on_spaces
        self._replies = self._preambles = self._unspaced = 0
        self._units = self._substitutions = self._deletions = self._insertions = 0.0
        self._pairs = TokenPairs()
        self._said, self._found, self._unsaid = Counter[str](), Counter[str](), Counter[str]()
        self._replaced = Replaced()
        self._amounts = Counter[tuple[bool, bool]]()
        self._missed = Counter[tuple[str, str]]()
        self._silences = self._invented_words = 0.0
        self._inventions = Counter[str]()
        self._number_styles = Counter[str]()
        self._removed = unspoken.Removed()

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        assert isinstance(score, TranscriptScore)
        counts = score.counts
        self._replies += 1
        self._units += counts["units"]
        if score.mistakes:
            self._pairs.extend(score.mistakes)
            self._substitutions += counts["substitutions"]
            self._deletions += counts["deletions"]
            if insertions := counts["insertions"]:
                self._insertions += insertions
                self._preambles += has_preamble(str(sample.fields[self._target]), score.parsed)
            if self._splits_runs and has_unspaced(score.parsed):
                self._unspaced += not has_unspaced(str(sample.fields[self._target]))
            if counts["units"] >= _SPANNED and self._replaced.room >= 0:
                runs = self._replaced.runs[sample.id] = list(_runs(score.changes, score.mistakes))
                self._replaced.room -= len(runs)
        for term, spoken, written in score.terms:
            self._said[term] += spoken
            self._found[term] += min(spoken, written)
            self._unsaid[term] += max(written - spoken, 0)
        for kind, words, right, figure_right in score.entities:
            self._amounts[right, figure_right] += kind == "amount"
            if not right:
                self._miss((kind, words), 1)
        if "silences" in counts:
            self._silences += 1
            if score.mistakes:
                self._inventions[score.parsed[:200]] += 1
                self._invented_words += counts["insertions"]
        if (tag := sample.language) and lacks_number_rules(self._normalizer, tag):
            pairs = zip(score.mistakes[::2], score.mistakes[1::2], strict=True)
            mixed = sum(a != "" != b and has_digit(a) != has_digit(b) for a, b in pairs)
            self._number_styles[tag] += mixed
        if score.removed:
            self._removed = score.removed | self._removed

    def merge(self, later: Self) -> None:
        self._replies += later._replies
        self._preambles += later._preambles
        self._unspaced += later._unspaced
        self._units += later._units
        self._substitutions += later._substitutions
        self._deletions += later._deletions
        self._insertions += later._insertions
        self._silences += later._silences
        self._invented_words += later._invented_words
        self._pairs.merge(later._pairs)
        self._said.update(later._said)
        self._found.update(later._found)
        self._unsaid.update(later._unsaid)
        self._amounts.update(later._amounts)
        self._inventions.update(later._inventions)
        self._number_styles.update(later._number_styles)
        self._removed = later._removed | self._removed
        for entity, times in later._missed.items():
            self._miss(entity, times)
        for name, runs in later._replaced.runs.items():
            if self._replaced.room >= 0:
                self._replaced.runs[name] = runs
                self._replaced.room -= len(runs)

    def _miss(self, entity: tuple[str, str], times: int) -> None:
        if len(self._missed) < _MOST_ENTITIES or entity in self._missed:
            self._missed[entity] = self._missed.get(entity, 0) + times

    def replaced(self) -> Replaced:
        return self._replaced

    def tables(self) -> dict[str, Table]:
        """Those of the tables that have something to show."""
        found = {
            "errors": self._kinds(),
            "confusions": _errors("Commonest errors", self._pairs.commonest(_ROWS)),
            "numbers": _errors("Errors on numbers", self._pairs.commonest(_ROWS, has_digit)),
            "keywords": self._key_terms(),
            "entities": self._entities(),
            "silence": self._silence(),
        }
        return {name: table for name, table in found.items() if table.rows}

    def findings(self) -> list[str]:
        sentences = []
        if self._preambles:
            sentences.append(
                f"{self._preambles:,} of {self._replies:,} replies open with a preamble such as "
                '"Here is the transcript:". Its words count as insertions.'
            )
        if said := self._said.total():
            sentences.append(
                f"{self._found.total():,} of {said:,} key terms that were said are in the "
                "transcripts."
            )
        if self._silences:
            sentences.append(
                f"{self._inventions.total():,} of {self._silences:,.0f} clips without speech got "
                "invented words."
            )
        by_name = Counter[str]()
        for tag, times in self._number_styles.items():
            by_name[english_name(tag)] += times
        return sentences + [
            "It has digits where the reference has words, or words for digits, "
            f"{counted(times, 'time')} in {name}. earmark has no number rules for {name}, so these "
            "count as errors even where the number is right."
            for name, times in by_name.items()
            if times
        ]

    def notes(self, system: str) -> list[str]:
        notes = [unspoken.note(f"the replies of {system}", self._removed)] if self._removed else []
        if self._unspaced:
            notes.append(
                f"{system} has a script without spaces in {self._unspaced:,} of its replies, where "
                "the reference has none. Each character counts as a word. To count a run of them "
                "as one, as the Open ASR Leaderboard does, give --set split_on_spaces=true."
            )
        return notes

    def _kinds(self) -> Table:
        counts = {
            "substitution": self._substitutions,
            "deletion": self._deletions,
            "insertion": self._insertions,
        }
        rows: list[list[Any]] = [
            [kind, int(n), n / self._units if self._units else None] for kind, n in counts.items()
        ]
        return Table("Kinds of error", ["kind", "count", "rate"], rows, rates=["rate"])

    def _key_terms(self) -> Table:
        said, found = self._said, self._found
        listed = dict.fromkeys(self._keywords)
        own = nsmallest(_MOST_TERMS, said.keys() - listed, key=lambda t: (found[t] - said[t], t))
        unused = [term for term in listed if not (said[term] or self._unsaid[term])]
        shown = [
            *(term for term in listed if said[term] or self._unsaid[term]),
            *unused[:_ROWS],
            *own,
        ]
        terms = sorted(shown, key=lambda t: (found[t] - said[t], -said[t]))
        rows: list[list[Any]] = [
            [t, said[t], found[t], found[t] / said[t] if said[t] else None, self._unsaid[t]]
            for t in terms
        ]
        columns = ["term", "said", "found", "recall", "written but not said"]
        return Table("Key terms", columns, rows, ["recall"], "The most missed come first.")

    def _entities(self) -> Table:
        top = nsmallest(_ROWS, self._missed.items(), key=lambda item: (-item[1], item[0]))
        rows: list[list[Any]] = [[kind, words, count] for (kind, words), count in top]
        note = ""
        if units := self._amounts[False, True]:
            note = (
                f"In {units:,} of the {counted(units + self._amounts[False, False], 'amount')} "
                "that were missed, the figure is right and only the currency or per cent is not."
            )
        return Table(
            "Entities missed most often", ["kind", "reference", "times missed"], rows, note=note
        )

    def _silence(self) -> Table:
        top = nsmallest(_ROWS, self._inventions.items(), key=lambda item: (-item[1], item[0]))
        return Table(
            "Words invented on silence",
            ["reply", "clips"],
            [list(row) for row in top],
            note=f"Invented words: {self._invented_words:,.0f}. "
            f"Clips without speech that got any: {self._inventions.total():,}.",
        )


def _runs(changes: Sequence[Change], mistakes: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """The runs of errors that have words on both sides, since a lost filler casts no doubt."""
    start, stop, hyp_words = -1, -1, list[str]()
    for (tag, at, _), word in zip(changes, mistakes[1::2], strict=True):
        if at != stop:
            if hyp_words and stop > start:
                yield start, stop, " ".join(hyp_words)
            start, hyp_words = at, []
        stop = at + (tag != "insert")
        if word:
            hyp_words.append(word)
    if hyp_words and stop > start:
        yield start, stop, " ".join(hyp_words)


def _errors(title: str, pairs: Sequence[tuple[str, str, int]]) -> Table:
    rows: list[list[Any]] = [
        [_kind(ref_word, hyp_word), ref_word, hyp_word, n] for ref_word, hyp_word, n in pairs
    ]
    return Table(title, ["kind", "reference", "reply", "count"], rows)


def _kind(ref_word: str, hyp_word: str) -> str:
    return "insertion" if not ref_word else "substitution" if hyp_word else "deletion"
