"""The errors behind a word error rate, as tables that a person can act on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import chain
from typing import Any

from earmark.tasks.base import Score, Scored, Table
from earmark.text.language import english_name
from earmark.text.normalize import Normalizer
from earmark.text.prose import counted
from earmark.text.scripts import has_digit
from earmark.text.terms import TermCount
from earmark.text.transcript import has_preamble
from earmark.text.unspoken import Removed

COLUMNS = (
    "errors",
    "units",
    "substitutions",
    "deletions",
    "insertions",
    "character_errors",
    "characters",
    "number_errors",
    "numbers",
    "keywords_found",
    "keywords",
    "broken_silences",
    "silences",
)
_UNITS, _INSERTIONS, _BROKEN = map(COLUMNS.index, ("units", "insertions", "broken_silences"))
_ROWS = 20
_TOTALS = (
    ("keywords_found", "keywords", "{} key terms that were said are in the transcripts."),
    ("broken_silences", "silences", "{} clips without speech got invented words."),
)

_Pairs = Counter[tuple[str, str]]


@dataclass(slots=True)
class TranscriptScore(Score):
    """A score that keeps its errors, so that the tables need no second alignment."""

    mistakes: tuple[str, ...] = ()
    """The reference's token and then the reply's, for each error. It is flat to stay small."""
    terms: tuple[TermCount, ...] = ()
    removed: Removed | None = None
    """What nobody said, and was taken out of the reply."""


def tables(scored: Sequence[Scored], keywords: Sequence[str]) -> dict[str, Table]:
    """Those of the tables that have something to show."""
    scores = [score for _, _, score in scored if isinstance(score, TranscriptScore)]
    tokens = chain.from_iterable(score.mistakes for score in scores)
    pairs = Counter(zip(tokens, tokens, strict=True))
    numbers = Counter({pair: n for pair, n in pairs.items() if any(map(has_digit, pair))})
    found = {
        "errors": _kinds(pairs, sum(score.counts[_UNITS] for score in scores)),
        "confusions": _commonest("Commonest errors", pairs),
        "numbers": _commonest("Errors on numbers", numbers),
        "keywords": _keywords(scores, keywords),
        "silence": _silence(scores),
    }
    return {name: table for name, table in found.items() if table.rows}


def findings(scored: Sequence[Scored], target: str) -> list[str]:
    """What the rate alone would hide."""
    sentences = []
    preambles = sum(
        has_preamble(str(sample.fields[target]), score.parsed)
        for sample, _, score in scored
        if score.counts[_INSERTIONS]
    )
    if preambles:
        sentences.append(
            f"{preambles:,} of {len(scored):,} replies open with a preamble such as "
            '"Here is the transcript:". Its words count as insertions.'
        )
    for top, bottom, sentence in _TOTALS:
        part, whole = (
            sum(score.counts[at] for _, _, score in scored)
            for at in map(COLUMNS.index, (top, bottom))
        )
        if whole:
            sentences.append(sentence.format(f"{part:,.0f} of {whole:,.0f}"))
    return sentences


def number_styles(scored: Sequence[Scored], normalizer: Normalizer) -> list[str]:
    """Where no rules equate digits and words, a system's style counts as errors."""
    tags = {sample.language for sample, _, _ in scored}
    if not (lacking := {tag for tag in tags if tag and normalizer.lacks_number_rules(tag)}):
        return []
    errors = Counter[str]()
    for sample, _, score in scored:
        if sample.language in lacking and isinstance(score, TranscriptScore):
            pairs = zip(score.mistakes[::2], score.mistakes[1::2], strict=True)
            mixed = sum(a != "" != b and has_digit(a) != has_digit(b) for a, b in pairs)
            errors[english_name(sample.language or "")] += mixed
    return [
        f"It has digits where the reference has words, or words for digits, {counted(n, 'time')} "
        f"in {name}. earmark has no number rules for {name}, so these count as errors even where "
        "the number is right."
        for name, n in errors.items()
        if n
    ]


def removed_from(scored: Sequence[Scored]) -> Removed:
    """The first example of each kind of thing that was taken out of the replies."""
    found = [s.removed for _, _, s in scored if isinstance(s, TranscriptScore) and s.removed]
    return {kind: example for removed in found[::-1] for kind, example in removed.items()}


def _kind(said: str, heard: str) -> str:
    return "insertion" if not said else "substitution" if heard else "deletion"


def _kinds(pairs: _Pairs, units: float) -> Table:
    counts = dict.fromkeys(("substitution", "deletion", "insertion"), 0)
    for pair, count in pairs.items():
        counts[_kind(*pair)] += count
    rows: list[list[Any]] = [[kind, n, n / units if units else None] for kind, n in counts.items()]
    return Table("Kinds of error", ["kind", "count", "rate"], rows, rates=["rate"])


def _commonest(title: str, pairs: _Pairs) -> Table:
    top = nsmallest(_ROWS, pairs.items(), key=lambda item: (-item[1], item[0]))
    rows: list[list[Any]] = [[_kind(*pair), *map(str, pair), count] for pair, count in top]
    return Table(title, ["kind", "reference", "reply", "count"], rows)


def _keywords(scores: Sequence[TranscriptScore], keywords: Sequence[str]) -> Table:
    said, found, unsaid = Counter[str](), Counter[str](), Counter[str]()
    for term, spoken, written in chain.from_iterable(score.terms for score in scores):
        said[term] += spoken
        found[term] += min(spoken, written)
        unsaid[term] += max(written - spoken, 0)
    rows: list[list[Any]] = [
        [
            term,
            said[term],
            found[term],
            found[term] / said[term] if said[term] else None,
            unsaid[term],
        ]
        for term in sorted(dict.fromkeys(keywords), key=lambda t: (found[t] - said[t], -said[t]))
    ]
    columns = ["term", "said", "found", "recall", "written but not said"]
    return Table("Key terms", columns, rows, rates=["recall"], note="The most missed come first.")


def _silence(scores: Sequence[TranscriptScore]) -> Table:
    broken = [score for score in scores if score.counts[_BROKEN]]
    replies = Counter(score.parsed[:200] for score in broken)
    top = nsmallest(_ROWS, replies.items(), key=lambda item: (-item[1], item[0]))
    words = sum(score.counts[_INSERTIONS] for score in broken)
    return Table(
        "Words invented on silence",
        ["reply", "clips"],
        [list(row) for row in top],
        note=f"Invented words: {words:,.0f}. Clips without speech that got any: {len(broken):,}.",
    )
