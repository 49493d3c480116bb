"""The truth of one recording, checked, and what a reader should know of all the references."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from earmark.data.columns.spans import seconds
from earmark.data.columns.turns import segments_of
from earmark.data.sample import Sample
from earmark.data.table import brief, listing
from earmark.stats.metric import Floats
from earmark.systems.base import Reply
from earmark.tasks.base import Outcome
from earmark.tasks.conversation.metrics import SPEAKERS, TIMES, WORD_TIMES, WORDS
from earmark.tasks.conversation.regions import Regions, Spans
from earmark.tasks.conversation.sides import Side, TokenRules, segments_of_reply
from earmark.tasks.conversation.turns import has_times
from earmark.tasks.conversation.word_errors import WordErrors
from earmark.tasks.conversation.words import Words
from earmark.text.normalize import likely_language
from earmark.text.prose import counted
from earmark.text.segment import Segment
from earmark.text.transcripts import tags, transcript, unspoken
from earmark.text.transcripts.alternations import has_alternation

MOST_SPEAKERS = 200
"""The limit for one reference, since each speaker is compared with each of a system's."""
_LONG = 200
"""A reply with this many timed words is a transcript, and not a refusal or a summary."""
_EVERYTHING = frozenset({WORDS, SPEAKERS, TIMES})


class ReferenceSide:
    """What was said in a recording, and the parts of it that are scored."""

    def __init__(
        self, sample: Sample, target: str, uem: Mapping[str, Spans], token_rules: TokenRules
    ) -> None:
        try:
            segments = _segments(sample.fields, target)
            self.regions = _regions(sample, uem)
            words = _timed_words(sample.fields)
        except ValueError as error:
            raise sample.fault(str(error)) from None
        language = sample.language or likely_language(" ".join(s.text for s in segments)) or "en"
        self.side = Side(segments, token_rules, language)
        self.turns = self.side.turns
        if (speakers := len(self.turns.names)) > MOST_SPEAKERS:
            raise sample.fault(
                f"it has {speakers:,} speakers, and a recording may have {MOST_SPEAKERS}. "
                "Is each turn's 'speaker' the name of a person?"
            )
        self._by_word = Side(words, token_rules, language) if words else self.side
        # In a recording where nobody speaks, whatever a system gives is an error.
        self.holds = self.side.holds if segments else _EVERYTHING
        self.holds |= self._by_word.holds & {WORD_TIMES}

    @property
    def left_out(self) -> bool:
        """Whether it has speech, and all of that lies outside the scored regions."""
        turns = self.turns
        return turns.timed and not (
            self.regions.whole or self.regions.meet(turns.starts, turns.ends)
        )

    def answer(self, reply: Reply) -> Side:
        return Side(segments_of_reply(reply), self.side.token_rules, self.side.language)

    def against(self, system: Side) -> WordErrors:
        return self._against(self.side, system)

    def shifts(self, system: Side, words: WordErrors) -> Floats:
        """How late the system's words start and end. `words` serves if the turns are words."""
        if self._by_word is not self.side:
            words = self._against(self._by_word, system)
        return words.shifts()

    def outcome(self, system: Side, words: WordErrors, finish: str) -> Outcome:
        """The reply's outcome: as a transcript's if both sides have words, or else by segments."""
        if WORDS in self.holds and WORDS in system.holds:
            long = TIMES in system.holds and len(words.system) > _LONG
            if long and finish == "stop":
                return "loop" if words.loops() else "ok"
            texts = " ".join(self.side.texts), " ".join(system.texts)
            tokens = words.reference.tokens, words.system.tokens
            return transcript.outcome(*texts, *tokens, words.edits, finish)
        if finish != "stop":
            return "cut_short" if finish == "cut_short" else "refusal"
        return "empty" if self.turns.segments and not system.turns.segments else "ok"

    def can_cut(self, system: Side) -> bool:
        """Whether the words outside the scored regions can be found, on both sides."""
        return all(turns.timed or not turns.segments for turns in (self.turns, system.turns))

    def _against(self, side: Side, system: Side) -> WordErrors:
        ref_words, hyp_words = side.words, system.words
        if not self.regions.whole and self.can_cut(system):
            ref_words, hyp_words = self._scored(ref_words), self._scored(hyp_words)
        settled = side.token_rules.normalizer.settled(
            ref_words.tokens, hyp_words.tokens, side.language
        )
        shape = len(side.turns.names), len(system.turns.names)
        return WordErrors(ref_words, hyp_words.rewritten(settled), shape)

    def _scored(self, words: Words) -> Words:
        return words.take(np.flatnonzero(self.regions.hold(words.middles)))


def notes(
    references: Iterable[tuple[str, ReferenceSide]], token_rules: TokenRules
) -> Iterator[str]:
    """The notes on all the references, each of which comes with its recording's id."""
    removed, found, held = unspoken.Removed(), Counter[str](), set[str]()
    lacking: dict[str, list[str]] = {need: [] for need in (WORDS, SPEAKERS, TIMES)}
    odd: dict[str, list[str]] = {}
    for name, reference in references:
        turns = reference.turns
        removed = reference.side.removed | removed
        found.update(tags.find(" ".join(reference.side.texts)))
        held |= reference.side.holds
        for need in lacking.keys() - reference.holds:
            lacking[need].append(name)
        for remark, applies in (
            ("Turns without a speaker count as one more speaker", turns.named and turns.unnamed),
            ("Turns without times are placed after the turn before", turns.timed and turns.untimed),
            ("Only the first form of an alternation is scored", _alternates(turns.segments)),
            ("The scored regions leave no speech to score", reference.left_out),
        ):
            if applies:
                odd.setdefault(remark, []).append(name)
    if removed:
        yield unspoken.note("the references", removed)
    yield from tags.notes(found, token_rules.normalizer.tokens)
    for need, names in lacking.items():
        if names and need in held:
            yield (
                f"The metrics that need {need} leave out {counted(len(names), 'recording')} whose "
                f"reference has none: {listing(names)}."
            )
    yield from (f"{remark}, in the reference of {listing(names)}." for remark, names in odd.items())


def _alternates(segments: Sequence[Segment]) -> bool:
    return any(has_alternation(segment.text) for segment in segments)


def _segments(row: dict[str, Any], target: str) -> Sequence[Segment]:
    if (turns := row.get(target)) is None:
        raise ValueError(
            f"it has no reference in {target!r}. Where nobody speaks, give an empty list."
        )
    if not isinstance(turns, list):
        raise ValueError(f"{target!r} must be a list of turns, not {brief(turns)}.")
    return _checked(segments_of(row | {"turns": turns}), "turn")


def _timed_words(row: dict[str, Any]) -> Sequence[Segment]:
    """The row's `words`, if they are a list of words with their times."""
    words = row.get("words")
    if not isinstance(words, list) or not all(isinstance(w, dict) and "start" in w for w in words):
        return ()
    turns = [{"text": word.get("word")} | word for word in words]
    return _checked(segments_of(row | {"turns": turns}), "word")


def _checked(segments: Sequence[Segment], noun: str) -> Sequence[Segment]:
    for segment in segments:
        if not has_times(segment) and segment.start is not None and segment.end is not None:
            fault = "before its start" if segment.end < segment.start else "which is far too late"
            raise ValueError(
                f"the {noun} that starts at {segment.start:g} s ends at {segment.end:g} s, {fault}."
            )
    return segments


def _regions(sample: Sample, uem: Mapping[str, Spans]) -> Regions:
    if uem and sample.id not in uem:
        raise ValueError(f"the UEM has no regions for this recording. It has {listing(list(uem))}.")
    offset = seconds(sample.fields.get("start") or 0)
    scored = _spans(uem[sample.id], offset, "the UEM") if uem else None
    return Regions(scored, _spans(sample.fields.get("ignored") or [], offset, "'ignored'"))


def _spans(given: Any, offset: float, where: str) -> Spans:
    """The spans, checked, and with their times from the start of the clip, as its turns have."""
    found = []
    for span in given if isinstance(given, list | tuple) else [given]:
        try:
            start, end = map(seconds, span)
        except (TypeError, ValueError):
            start, end = 1, 0
        if end < start:
            raise ValueError(
                f"{where} needs a start and then an end in seconds, not {brief(span)}."
            )
        found.append((start - offset, end - offset))
    return found
