"""The transcription task: what it asks and reports, in batch or live, and under each protocol."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

from earmark.data.chunks import count_chunks
from earmark.data.sample import Sample
from earmark.data.samples import find_column, select
from earmark.data.table import listing
from earmark.errors import InputError
from earmark.hashing import digest
from earmark.stats.metric import Metric, ratio
from earmark.systems.base import Message, Reply, Request
from earmark.systems.composites.cascade import TRANSCRIBE
from earmark.systems.live.options import Mode
from earmark.tasks import prompts
from earmark.tasks.base import Score
from earmark.tasks.transcription import drafted, entity_recall, leaderboard, live_figures
from earmark.tasks.transcription.error_tables import TranscriptScore
from earmark.tasks.transcription.word_scoring import WordScoring, mistakes_and_edits
from earmark.text.align import Change, Step, align
from earmark.text.language import english_name, primary
from earmark.text.normalize import Normalizer
from earmark.text.prose import counted
from earmark.text.replies.outcome import visible
from earmark.text.transcripts import tags, unspoken
from earmark.text.transcripts.transcript import outcome_among

_COLUMNS = (
    "errors", "units", "substitutions", "deletions", "insertions",
    "character_errors", "characters", "number_errors", "numbers",
    "keywords_found", "keywords", "broken_silences", "silences",
)  # fmt: skip
_UNCAPPED = (0.0, math.inf)
_PROMPT_NAMES = ("language", "keywords")


@dataclass
class Transcribe(WordScoring):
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

    hints: bool = True
    """Send the key terms to the systems. Without it they are only scored."""
    live: Mode | None = None
    """Play each clip as it is spoken. The next three settings are in seconds, and need this one."""
    wait: float = 10.0
    """How long after the end of speech the final text is waited for."""
    force_after: float = 0.2
    max_lateness: float = 0.1
    """A turn for which earmark sent some audio later than this is left out of the timings."""
    skip_empty: bool = False
    """Drop the rows whose reference has no words once normalised, and take none for silence."""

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
        mistakes, edits = mistakes_and_edits(ref_tokens, hyp_tokens, changes)
        counts = dict(score.counts, errors=len(changes), units=len(ref_tokens), **edits._asdict())
        counts |= {f"own_{name}": score.counts.get(name, 0) for name in ("errors", "units")}
        return replace(score, counts=counts, mistakes=mistakes, changes=changes)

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

    def words(self, text: str, language: str | None) -> list[str]:
        if self.rules.leaderboard_scorer:
            return self._leaderboard.tokens(text, language)
        return self._own_words(text, language)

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


def _joined(replies: Sequence[Reply]) -> Reply:
    """The replies to a recording's chunks, as one."""
    if len(replies) == 1:
        return replies[0]
    text = " ".join(filter(None, (visible(reply.text).strip() for reply in replies)))
    return replace(replies[-1], text=text)
