"""Transcription: word and character error rates, and the errors behind them."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import ClassVar

from earmark.data.chunks import count_chunks
from earmark.data.sample import Sample
from earmark.data.samples import find_column, select
from earmark.data.table import listing
from earmark.data.terms import terms_in_cell
from earmark.errors import InputError
from earmark.hashing import digest
from earmark.stats.metric import Metric, ratio
from earmark.systems.base import Message, Reply, Request
from earmark.systems.composites.cascade import TRANSCRIBE
from earmark.systems.live.options import Mode
from earmark.tasks import prompts
from earmark.tasks.base import AlignedTask, Details, Score
from earmark.tasks.transcription import drafted, entity_recall, leaderboard, live_figures
from earmark.tasks.transcription.error_tables import ErrorTables, TranscriptScore
from earmark.text.align import Change, Edits, Step, align, distance, editops
from earmark.text.language import english_name, primary
from earmark.text.normalize import Normalizer
from earmark.text.prose import counted
from earmark.text.replies.outcome import visible
from earmark.text.transcripts import tags, unspoken
from earmark.text.transcripts.alternations import NistOptions
from earmark.text.transcripts.entities import Entity, entities
from earmark.text.transcripts.terms import TermCount, Terms
from earmark.text.transcripts.transcript import Sides, outcome, outcome_among, sides

_COLUMNS = (
    "errors", "units", "substitutions", "deletions", "insertions",
    "character_errors", "characters", "number_errors", "numbers",
    "keywords_found", "keywords", "broken_silences", "silences",
)  # fmt: skip
_CJK = frozenset({"zh", "yue", "ja", "ko"})
_UNCAPPED = (0.0, math.inf)
_PROMPT_NAMES = ("language", "keywords")


@dataclass
class Transcribe(AlignedTask):
    """A reply is scored as given, less its reasoning blocks and what nobody said."""

    kind: ClassVar[str] = "transcribe"
    transcription: ClassVar[bool] = True
    truth_optional: ClassVar[bool] = True
    sliced_by_language: ClassVar[bool] = True
    item_columns: ClassVar[tuple[str, ...]] = ("errors", "units")
    later_reply: ClassVar[str] = "Next chunk"
    metric_names: ClassVar[Mapping[str, str]] = {
        "wer": "WER",
        "cer": "CER",
        "wer_own": "earmark's WER",
        "keyword_recall": "key term recall",
        **live_figures.NAMES,
    }
    accuracy_metrics: ClassVar[tuple[str, ...]] = ("wer", "cer")
    key_metrics: ClassVar[tuple[str, ...]] = ("wer", "keyword_recall", "entity_recall")

    target: str = "text"
    normalizer: str = "standard"
    replacements: dict[str, str] = field(default_factory=dict)
    keywords: list[str] = field(default_factory=list)
    keyword_column: str | None = None
    """A column with each row's own key terms."""
    hints: bool = True
    """Send the key terms to the systems. Without it they are only scored."""
    as_written: bool = False
    """Also score time stamps, speaker labels and control tokens, as the paper's protocol does."""
    optional_words: bool = False
    """A reference's `(word)` may be left out, as under sclite's -D."""
    fragments: bool = False
    """A fragment such as `th-` matches a word that starts so, as under sclite's -F."""
    live: Mode | None = None
    """Play each clip as it is spoken. The next three settings are in seconds, and need this one."""
    wait: float = 10.0
    """How long after the end of speech the final text is waited for."""
    force_after: float = 0.2
    max_lateness: float = 0.1
    """A turn for which earmark sent some audio later than this is left out of the timings."""
    skip_empty: bool = False
    """Drop the rows whose reference has no words once normalised, and take none for silence."""
    split_on_spaces: bool = field(default=False, kw_only=True)
    """After one of Whisper's normalisers, a run of a script without spaces is one word."""
    has_numbers: bool = False
    """Learned from the references, like `has_silence`. Each adds a metric."""
    has_silence: bool = False
    entities: list[str] = field(default_factory=list)
    """The kinds of entity that the references hold, which are learned too."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        self._own_words("", None)  # An unknown normaliser or a bad replacement is refused here.
        for term in self.keywords:
            if not any(map(str.isalnum, term)):
                raise InputError(f"The key term {term!r} has no letters or digits.")
        if self._live:
            self._live.check()
        for name in () if self._live else ("wait", "force_after", "max_lateness"):
            if getattr(self, name) != getattr(Transcribe, name):
                raise InputError(f"The setting `{name}` is for `earmark run --live`.")
        prompts.check(self.prompt, samples, _PROMPT_NAMES)
        if self.keyword_column is not None:
            self.keyword_column = find_column(samples, self.keyword_column)
        self.has_silence = self.has_numbers = False
        for sample in samples:
            if sample.clips and len(sample.clips) > count_chunks(sample):
                raise sample.fault(f"it has {len(sample.clips)} clips, and a transcript is of one.")
            if self.live and count_chunks(sample) > 1:
                raise sample.fault("it is in chunks, and --live plays one clip.")
            self._own_terms(sample)
            if not (reference := self._reference(sample)).strip() and self.has_truth(sample):
                self.has_silence = not self._skips_empty
            if not self.has_numbers:
                words = self._own_words(reference, sample.language)
                self.has_numbers = bool(self._normalizer.numbers(words, sample.language))
        references = ((self._reference(sample), sample.language) for sample in samples)
        self.entities = entity_recall.kinds_in(references, self._find, numbers=self.has_numbers)

    def kept(self, samples: Sequence[Sample]) -> tuple[Sequence[Sample], list[str]]:
        if not self._skips_empty:
            return samples, []
        places = [place for place, sample in enumerate(samples) if not self._is_dropped(sample)]
        if not places:
            raise samples[0].fault("no reference has any words once it is normalised.")
        note = (
            f"{len(samples) - len(places):,} of {counted(len(samples), 'reference')} had no words "
            "once normalised. Such rows are left out."
        )
        return (samples, []) if len(places) == len(samples) else (select(samples, places), [note])

    @property
    def columns(self) -> tuple[str, ...]:
        sums = ("wer_sum", "cer_sum", "rated") if self.rules.mean_of_rates else ()
        own = ("own_errors", "own_units") if self.rules.leaderboard_scorer else ()
        live = live_figures.COLUMNS if self.live else ()
        return (*_COLUMNS, *sums, *own, *entity_recall.columns(self.entities), *live)

    @property
    def truth_columns(self) -> tuple[str, ...]:
        return (self.target, *filter(None, [self.keyword_column]))

    @property
    def metrics(self) -> tuple[Metric, ...]:
        if self.rules.mean_of_rates:
            wer = ratio("wer", "wer_sum", "rated", "lower", _UNCAPPED)
            metrics = [
                replace(wer, reported=("errors", "units")),
                ratio("cer", "cer_sum", "rated", "lower", _UNCAPPED),
            ]
        else:
            metrics = [
                ratio("wer", "errors", "units", "lower", _UNCAPPED),
                ratio("cer", "character_errors", "characters", "lower", _UNCAPPED),
            ]
        if self._live:
            metrics[1:1] = self._live.metrics()
        if self.rules.leaderboard_scorer:
            metrics.insert(1, ratio("wer_own", "own_errors", "own_units", "lower", _UNCAPPED))
        if self.has_numbers:
            metrics.append(ratio("number_error_rate", "number_errors", "numbers", "lower"))
        if self.keywords or self.keyword_column:
            metrics.append(ratio("keyword_recall", "keywords_found", "keywords", "higher"))
        if self.has_silence:
            metrics.append(ratio("invented_on_silence", "broken_silences", "silences", "lower"))
        metrics += entity_recall.metrics(self.entities)
        return tuple(map(live_figures.on_references, metrics) if self._live else metrics)

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if len(replies) >= (chunks := count_chunks(sample)):
            return None
        text = TRANSCRIBE
        own = [term for term in self._own_terms(sample) if term not in self.keywords]
        terms = (*self.keywords, *own) if self.hints else ()
        if self.prompt is not None:
            known = sample.language and primary(sample.language)
            language = english_name(sample.language or "") if known else "the language spoken"
            text = prompts.render(self.prompt, sample, language=language, keywords=list(terms))
        request = prompts.request(sample, text, self.target, keywords=terms, transcription=True)
        if chunks > 1:
            # A column holds the words of all the chunks, so it gives them with the first alone.
            row = dict.fromkeys(sample.fields, "") if replies else sample.fields
            message = Message("user", (*sample.clips[len(replies) :][:1], text))
            request = replace(request, messages=(message,), row=row, may_be_empty=True)
        return replace(request, live=self._live.request(sample)) if self._live else request

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        score = self._word_score(sample, replies)
        if self._live:
            turn = self._live.turn(sample, replies[-1], partial(self._is_surplus, sample))
            first = self._word_score(sample, [Reply(turn.first_text)]).counts.get("errors", 0)
            timing = self._live.counts(sample, replies[-1], turn)
            score.counts = {**score.counts, **timing, "first_turn_errors": first}
        return score

    def score_many(
        self, samples: Sequence[Sample], replies: Sequence[Sequence[Reply]]
    ) -> list[Score]:
        if self._live or self._skips_empty or type(self).score is not Transcribe.score:
            return super().score_many(samples, replies)
        return [*self._own_scores(samples, list(map(_joined, replies)))]

    def _word_score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        if self._skips_empty and self._is_dropped(sample):  # A stored run may have asked it.
            return TranscriptScore("ok", {"units": 0}, self.transcript(_joined(replies)))
        (score,) = self._own_scores([sample], [_joined(replies)])
        if not self.rules.leaderboard_scorer:
            return score
        ref_tokens, hyp_tokens, changes = self._as_leaderboard(sample, replies)
        mistakes, edits = _mistakes(ref_tokens, hyp_tokens, changes)
        counts = dict(score.counts, errors=len(changes), units=len(ref_tokens), **edits._asdict())
        counts |= {f"own_{name}": score.counts.get(name, 0) for name in ("errors", "units")}
        return replace(score, counts=counts, mistakes=mistakes, changes=changes)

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
        mistakes, edits = _mistakes(ref_tokens, hyp_tokens, changes) if changes else _NO_MISTAKES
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

    def _is_surplus(self, sample: Sample, shorter: str, longer: str) -> bool:
        """Whether no word that the longer text adds stands for a word of the reference."""
        before, after = (self._word_score(sample, [Reply(t)]).counts for t in (shorter, longer))
        added = len(self.words(longer, sample.language)) - len(self.words(shorter, sample.language))
        return after.get("errors", 0) - before.get("errors", 0) >= added

    def unscored(self, sample: Sample, replies: Sequence[Reply], others: Sequence[Reply]) -> Score:
        text, *rest = (self.transcript(reply) for reply in (_joined(replies), *others))
        live, reply = self._live, replies[-1]
        counts = live.counts(sample, reply, live.turn(sample, reply)) if live else {}
        counts |= {"no_reference": 1} if live else {}
        return Score(outcome_among(text, rest, reply.finish), counts, text)

    def transcript(self, reply: Reply) -> str:
        text = visible(reply.text)
        return text if self._as_written else unspoken.spoken(text)[0]

    def compared(self, sample: Sample, first: Reply, second: Reply) -> tuple[list[str], list[str]]:
        texts = self.transcript(first), self.transcript(second)
        # One side settles the other's spelling, so the result must not depend on their order.
        low, high = self._pair(min(texts), max(texts), sample.language)
        return (low, high) if texts[0] <= texts[1] else (high, low)

    def worst(self, sample: Sample) -> Score:
        """Every word missed or, where nothing is said, a word invented."""
        if self._live and not self.has_truth(sample):
            return Score("empty", self._live.worst(sample) | {"no_reference": 1})
        text = "" if self._reference(sample).strip() else "unanswered"
        score = self._word_score(sample, [Reply(text)])
        if self._live:
            first = {"first_turn_errors": score.counts.get("errors", 0)}
            score.counts = {**score.counts, **self._live.worst(sample), **first}
        return score

    def alignment(self, sample: Sample, replies: Sequence[Reply]) -> list[Step]:
        if self._skips_empty and self._is_dropped(sample):
            return []
        if self.rules.leaderboard_scorer:
            return leaderboard.steps(*self._as_leaderboard(sample, replies))
        reference, text, *_ = self._sides(sample, _joined(replies))
        return align(*self._pair(reference, text, sample.language))

    def highlights(self, sample: Sample, words: list[str]) -> list[tuple[str, range]]:
        reference = self._sides(sample, Reply("")).reference
        # Fresh tokens know how they were written. Alternations may have made `words` others.
        typed = self._pair(reference, reference, sample.language)[0]
        marked = self._marked(reference, typed, sample.language)[1] if typed == words else []
        found: list[tuple[str, range]] = [*marked]
        for terms in self._term_lists(sample):
            found += (("term", span) for span in terms.spans(words, sample.language))
        return found

    def words(self, text: str, language: str | None) -> list[str]:
        if self.rules.leaderboard_scorer:
            return self._leaderboard.tokens(text, language)
        return self._own_words(text, language)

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

    def _characters(self, words: list[str], language: str | None, reference: str) -> str:
        if self._is_raw(language):
            return "".join(words)
        return self._normalizer.characters(words, language, reference)

    def details(self) -> Details:
        return ErrorTables(self.target, self.keywords, self._normalizer)

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        live = self._live.notes(samples) if self._live else []
        if not any(map(self.has_truth, samples)):
            return live
        removed, tagged, spoken_terms = unspoken.Removed(), Counter[str](), set[str]()
        for sample in samples if self.keywords else ():
            words = self._own_words(self._reference(sample), sample.language)
            spoken_terms |= self._terms.spellings_in(words, sample.language)
        # A tag has a bracket too, so no other reference adds to these notes.
        for reference in filter(unspoken.may_be_marked, map(self._reference, samples)):
            bare, found = (reference, {}) if self._as_written else unspoken.spoken(reference)
            removed = found | removed if found else removed
            tagged.update(tags.find(bare))
        notes = [unspoken.note("the references", removed)] if removed else []
        notes += tags.notes(tagged, lambda tag: self.words(tag, None))
        notes += [leaderboard.NOTE] if self.rules.leaderboard_scorer else []
        if self.rules.leaderboard_scorer or self._normalizer.splits_on_spaces:
            notes += leaderboard.unspaced_notes(map(self._reference, samples))
        return [*live, *notes, *self._unsaid_terms(spoken_terms), *drafted.notes(samples)]

    def _unsaid_terms(self, spoken_terms: set[str]) -> list[str]:
        """A term that is never said is in no figure, and may be a slip or a header."""
        if not (unsaid := [term for term in self.keywords if term not in spoken_terms]):
            return []
        return [
            f"No reference has {len(unsaid):,} of the {counted(len(self.keywords), 'key term')}, "
            f"so the recall leaves out: {listing(unsaid)}."
        ]

    def signature(self) -> dict[str, str]:
        signature = self._normalizer.signature()
        switches = ("as_written", "optional_words", "fragments", "skip_empty")
        signature |= {name: "yes" for name in switches if getattr(self, name)}
        if "normalizer_version" in signature:
            signature |= {"untagged": "en", "cer": "spelled"}
        if self.rules.leaderboard_scorer:  # The run's normaliser serves the other metrics alone.
            own = {re.sub("^normalizer", "other_normalizer", k): v for k, v in signature.items()}
            signature = {"wer": "leaderboard-2026-08", "wer_normalizer": "leaderboard"} | own
        if self.rules.raw_cjk:
            signature["cjk"] = "raw-characters"
        if self.rules.mean_of_rates:
            signature["average"] = "per-sample"
        if self.keywords:
            signature["keywords"] = digest(sorted(self.keywords))[:8]
        if self.keyword_column:
            signature["keyword_column"] = self.keyword_column
        return signature | (self._live.signature() if self._live else {})

    @property
    def live_mode(self) -> Mode | None:
        return self.live

    @cached_property
    def _live(self) -> live_figures.LiveFigures | None:
        settings = self.wait, self.force_after, self.max_lateness
        return live_figures.LiveFigures(self.live, *settings) if self.live else None

    @cached_property
    def _normalizer(self) -> Normalizer:
        standard = self.normalizer == "standard"
        name = self.rules.transcript_normalizer if standard else self.normalizer
        return Normalizer(name, self.replacements, split_on_spaces=self.split_on_spaces)

    @cached_property
    def _leaderboard(self) -> Normalizer:
        return Normalizer("leaderboard", self.replacements)

    @cached_property
    def _skips_empty(self) -> bool:
        return self.skip_empty or self.rules.leaderboard_scorer

    def _is_dropped(self, sample: Sample) -> bool:
        words = self.words(self._reference(sample), sample.language)
        return self.has_truth(sample) and words in ([], leaderboard.IGNORED)

    def _as_leaderboard(
        self, sample: Sample, replies: Sequence[Reply]
    ) -> tuple[list[str], list[str], list[Change]]:
        texts = self._reference(sample), visible(_joined(replies).text)
        return leaderboard.compare(self._leaderboard, *texts, sample.language)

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


_NO_MISTAKES: tuple[Sequence[str], Edits] = ((), Edits(0, 0, 0))


def _joined(replies: Sequence[Reply]) -> Reply:
    """The replies to a recording's chunks, as one."""
    if len(replies) == 1:
        return replies[0]
    text = " ".join(filter(None, (visible(reply.text).strip() for reply in replies)))
    return replace(replies[-1], text=text)


def _mistakes(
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
