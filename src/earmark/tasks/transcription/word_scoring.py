"""Counts the errors of a transcript: in its words, characters, numbers, entities and key terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from earmark.data.sample import Sample
from earmark.data.terms import terms_in_cell
from earmark.errors import InputError
from earmark.systems.base import Reply
from earmark.tasks.base import AlignedTask, Details
from earmark.tasks.transcription import entity_recall
from earmark.tasks.transcription.error_tables import ErrorTables, TranscriptScore
from earmark.text.align import Change, Edits, distance, editops
from earmark.text.language import primary
from earmark.text.normalize import Normalizer
from earmark.text.replies.outcome import visible
from earmark.text.transcripts import unspoken
from earmark.text.transcripts.alternations import NistOptions
from earmark.text.transcripts.entities import Entity, entities
from earmark.text.transcripts.terms import TermCount, Terms
from earmark.text.transcripts.transcript import Sides, outcome, sides

_CJK = frozenset({"zh", "yue", "ja", "ko"})
_NO_MISTAKES: tuple[Sequence[str], Edits] = ((), Edits(0, 0, 0))


@dataclass
class WordScoring(AlignedTask):
    """The half of the transcription task that compares two texts, and its settings."""

    target: str = "text"
    normalizer: str = "standard"
    replacements: dict[str, str] = field(default_factory=dict)
    keywords: list[str] = field(default_factory=list)
    keyword_column: str | None = None
    """A column with each row's own key terms."""
    as_written: bool = False
    """Also score time stamps, speaker labels and control tokens, as the paper's protocol does."""
    optional_words: bool = False
    """A reference's `(word)` may be left out, as under sclite's -D."""
    fragments: bool = False
    """A fragment such as `th-` matches a word that starts so, as under sclite's -F."""
    split_on_spaces: bool = field(default=False, kw_only=True)
    """After one of Whisper's normalisers, a run of a script without spaces is one word."""
    has_numbers: bool = False
    """Learned from the references, like `has_silence`. Each adds a metric."""
    has_silence: bool = False
    entities: list[str] = field(default_factory=list)
    """The kinds of entity that the references hold, which are learned too."""

    def _own_scores(
        self, samples: Sequence[Sample], replies: Sequence[Reply]
    ) -> list[TranscriptScore]:
        """Each step is done for all the samples before the next, which suits the CPU's caches."""
        languages = [sample.language for sample in samples]
        texts = list(map(self._sides, samples, replies))
        references = [both.reference for both in texts]
        tokens = list(map(self._pair, references, [both.reply for both in texts], languages))
        marked = list(
            map(self._marked, references, [ref_tokens for ref_tokens, _ in tokens], languages)
        )
        return list(map(self._counted, samples, replies, texts, tokens, marked))

    def _counted(
        self,
        sample: Sample,
        reply: Reply,
        texts: Sides,
        tokens: tuple[list[str], list[str]],
        marked: tuple[list[range], list[Entity]],
    ) -> TranscriptScore:
        reference, text, removed, omitted = texts
        (ref_tokens, hyp_tokens), (numbers, found), language = tokens, marked, sample.language
        characters = self._characters(ref_tokens, language, reference)
        changes = editops(ref_tokens, hyp_tokens) if ref_tokens != hyp_tokens else []
        counts: dict[str, float] = {
            "units": len(ref_tokens) + omitted,
            "characters": len(characters),
        }
        mistakes, edits = (
            mistakes_and_edits(ref_tokens, hyp_tokens, changes) if changes else _NO_MISTAKES
        )
        if changes:
            counts["errors"] = len(changes)
            counts["substitutions"], counts["deletions"], counts["insertions"] = edits
            hyp_characters = self._characters(hyp_tokens, language, reference)
            counts["character_errors"] = distance(characters, hyp_characters)
        broken = self._broken(numbers, hyp_tokens, changes, language) if numbers or found else set()
        if numbers:
            counts["numbers"] = len(numbers)
            counts["number_errors"] = len(numbers) - sum(map(broken.isdisjoint, numbers))
        if (
            judged := entity_recall.match_entities(found, ref_tokens, hyp_tokens, changes, broken)
            if found
            else ()
        ):
            counts |= entity_recall.counts(judged)
        terms: tuple[TermCount, ...] = ()
        if self.keywords or self.keyword_column is not None:
            lists = self._term_lists(sample)
            terms = tuple(c for own in lists for c in own.count(ref_tokens, hyp_tokens, language))
            counts["keywords"] = sum(spoken for _, spoken, _ in terms)
            counts["keywords_found"] = sum(min(spoken, written) for _, spoken, written in terms)
        if not self._reference(sample).strip():
            counts["silences"], counts["broken_silences"] = 1, bool(changes)
        if self.rules.mean_of_rates and ref_tokens:
            counts["rated"], counts["wer_sum"] = 1, len(changes) / len(ref_tokens)
            counts["cer_sum"] = counts.get("character_errors", 0) / len(characters)
        result = outcome(reference, text, ref_tokens, hyp_tokens, edits, reply.finish)
        return TranscriptScore(
            result, counts, text, mistakes, terms, removed or None, changes, judged
        )

    def transcript(self, reply: Reply) -> str:
        text = visible(reply.text)
        return text if self._as_written else unspoken.spoken(text)[0]

    def compared(self, sample: Sample, first: Reply, second: Reply) -> tuple[list[str], list[str]]:
        texts = self.transcript(first), self.transcript(second)
        # One side settles the other's spelling, so the result must not depend on their order.
        low, high = self._pair(min(texts), max(texts), sample.language)
        return (low, high) if texts[0] <= texts[1] else (high, low)

    def highlights(self, sample: Sample, words: list[str]) -> list[tuple[str, range]]:
        reference = self._sides(sample, Reply("")).reference
        # Fresh tokens know how they were written. Alternations may have made `words` others.
        typed = self._pair(reference, reference, sample.language)[0]
        marked = self._marked(reference, typed, sample.language)[1] if typed == words else []
        found: list[tuple[str, range]] = [*marked]
        for terms in self._term_lists(sample):
            found += (("term", span) for span in terms.spans(words, sample.language))
        return found

    def _characters(self, words: list[str], language: str | None, reference: str) -> str:
        if self._is_raw(language):
            return "".join(words)
        return self._normalizer.characters(words, language, reference)

    def _own_words(self, text: str, language: str | None) -> list[str]:
        text = text if self._as_written else unspoken.spoken(text)[0]
        return self._pair(text, text, language)[0]

    def errors(self, reference: list[str], reply: list[str], language: str | None) -> int:
        """The errors between two stretches of `words`, where a difference of form is none."""
        if not self._is_raw(language):
            reply = self._normalizer.settled(reference, reply, language)
        return distance(reference, reply)

    def text(self, words: list[str], language: str | None) -> str:
        """Some of `words` as one text."""
        return "".join(words) if self._is_raw(language) else self._normalizer.join(words)

    def details(self) -> Details:
        return ErrorTables(self.target, self.keywords, self._normalizer)

    @cached_property
    def _normalizer(self) -> Normalizer:
        standard = self.normalizer == "standard"
        name = self.rules.transcript_normalizer if standard else self.normalizer
        return Normalizer(name, self.replacements, split_on_spaces=self.split_on_spaces)

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self.keywords, self._normalizer)

    @cached_property
    def _as_written(self) -> bool:
        return self.as_written or self.rules.as_written

    @cached_property
    def _marks(self) -> NistOptions:
        return NistOptions(self.optional_words, self.fragments)

    def _sides(self, sample: Sample, reply: Reply) -> Sides:
        def split(text: str) -> list[str]:
            return self._pair(text, text, sample.language)[0]

        reference = self._reference(sample)
        try:
            return sides(reference, reply.text, split, self._marks, as_written=self._as_written)
        except InputError as error:
            raise sample.fault(str(error)) from None

    def _find(self, reference: str, language: str | None) -> list[Entity]:
        reference = reference if self._as_written else unspoken.spoken(reference)[0]
        words = self._pair(reference, reference, language)[0]
        return entities(reference, words, self._normalizer.numbers(words, language), language)

    def _marked(
        self, reference: str, ref_tokens: list[str], language: str | None
    ) -> tuple[list[range], list[Entity]]:
        """A reference's numbers and entities. The last result is kept for the next system."""
        if (last := self.__dict__.get("_last_marked")) and last[0] == (reference, language):
            marked: tuple[list[range], list[Entity]] = last[1]
            return marked
        numbers = self._normalizer.numbers(ref_tokens, language) if self.has_numbers else []
        if found := entities(reference, ref_tokens, numbers, language) if self.entities else []:
            found = [entity for entity in found if entity.kind in self.entities]
        self.__dict__["_last_marked"] = (reference, language), (numbers, found)
        return numbers, found

    def _own_terms(self, sample: Sample) -> list[str]:
        """A row's terms: a list, or text with a comma, semicolon, bar or new line between them."""
        if self.keyword_column is None or (cell := sample.fields.get(self.keyword_column)) is None:
            return []
        try:
            return terms_in_cell(cell)
        except ValueError as error:
            raise sample.fault(f"column {self.keyword_column!r} {error}") from None

    def _term_lists(self, sample: Sample) -> list[Terms]:
        lists = [self._terms] if self.keywords else []
        if own := [t for t in self._own_terms(sample) if not self._terms.has(t, sample.language)]:
            lists.append(Terms(own, self._normalizer))
        return lists

    def _broken(
        self,
        numbers: list[range],
        hyp_tokens: list[str],
        changes: list[Change],
        language: str | None,
    ) -> set[int]:
        """The places of the reference's tokens that were changed, lost, or gained a digit."""
        wrong = {at for tag, at, _ in changes if tag != "insert"}
        if numbers and (
            added := [(at, reply_at) for tag, at, reply_at in changes if tag == "insert"]
        ):
            figures = {
                at for number in self._normalizer.numbers(hyp_tokens, language) for at in number
            }
            beside = {n for at, reply_at in added if reply_at in figures for n in (at - 1, at)}
            wrong |= beside.intersection(chain.from_iterable(numbers))
        return wrong

    def _reference(self, sample: Sample) -> str:
        """Empty for a sample that has none, which is never scored."""
        value = sample.fields.get(self.target)
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise sample.fault(f"the reference in {self.target!r} must be text, not {value!r:.60}.")
        return str(value)

    def _is_raw(self, language: str | None) -> bool:
        """VoicePro-Bench scores Chinese, Japanese and Korean by character, as written."""
        return self.rules.raw_cjk and primary(language or "und") in _CJK

    def _pair(
        self, reference: str, reply: str, language: str | None
    ) -> tuple[list[str], list[str]]:
        if self._is_raw(language):
            return list(reference.strip()), list(reply.strip())
        return self._normalizer.pair(reference, reply, language)


def mistakes_and_edits(
    ref_tokens: list[str], hyp_tokens: list[str], changes: list[Change]
) -> tuple[Sequence[str], Edits]:
    mistakes: list[str] = []
    deletions = insertions = 0
    for tag, at, reply_at in changes:
        if tag == "replace":
            mistakes += ref_tokens[at], hyp_tokens[reply_at]
        elif tag == "delete":
            mistakes += ref_tokens[at], ""
            deletions += 1
        else:
            mistakes += "", hyp_tokens[reply_at]
            insertions += 1
    return mistakes, Edits(len(changes) - deletions - insertions, deletions, insertions)
