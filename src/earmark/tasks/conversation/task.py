"""The task: it asks for a transcript with speakers and times, and counts what both sides allow."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.hashing import digest
from earmark.stats.metric import Metric
from earmark.systems.base import Reply, Request
from earmark.systems.composites.diarized import TURNS_OUTSIDE, lie_outside
from earmark.tasks import prompts
from earmark.tasks.base import Details, Outcome, Score, Task
from earmark.tasks.conversation import metrics, references
from earmark.tasks.conversation.details import ConversationDetails, ConversationScore
from earmark.tasks.conversation.diarization import Diarization, Stretch
from earmark.tasks.conversation.metrics import DEFINITIONS, SPEAKERS, TIMES, WORD_TIMES, WORDS
from earmark.tasks.conversation.references import ReferenceSide
from earmark.tasks.conversation.regions import Regions
from earmark.tasks.conversation.sides import Side, TokenRules
from earmark.tasks.conversation.word_errors import WordErrors
from earmark.text.normalize import Normalizer
from earmark.text.segment import Segment

PROMPT = (
    "Transcribe this conversation word for word, and say who speaks. Put each turn on a line of "
    'its own, in the form "Speaker 1: words". Number the speakers in the order in which they '
    "first speak, and keep each one's number to the end. Write nothing else."
)
_NO_TRANSCRIPT: tuple[Outcome, ...] = ("empty", "refusal", "off_task")
"""Such a reply is scored as wholly wrong. It is no sign that its system lacks a feature."""
_NEED_ORDER = frozenset({"wer", "wder", "cpwer_words", "cpwer_speakers"})
"""These mean nothing where a row is `unordered`: its truth is one text for each speaker."""
_MOST_KEPT = 50_000
"""The segments of the references that are kept once read, since several passes need them."""


class Timeline(NamedTuple):
    """Who speaks when on both sides of one recording, and where they differ."""

    reference: Sequence[Segment]
    system: Sequence[Segment]
    mapping: dict[str, str]
    """The reference's name for each system speaker that has a match."""
    stretches: list[Stretch]
    """What DER counts. There are none unless both sides have speakers and times."""


@dataclass
class Conversation(Task):
    """A recording is a sample. Each metric is counted where both sides hold what it needs."""

    kind: ClassVar[str] = "conversation"
    has_turns: ClassVar[bool] = True
    transcription: ClassVar[bool] = True
    sliced_by_language: ClassVar[bool] = True
    metric_names: ClassVar[Mapping[str, str]] = {k: d.name for k, d in DEFINITIONS.items()}
    accuracy_metrics: ClassVar[tuple[str, ...]] = ("cpwer", "tcpwer", "der", "wer")
    key_metrics: ClassVar[tuple[str, ...]] = ("cpwer", "der", "wer")
    headline_metrics: ClassVar[int] = 3

    target: str = "turns"
    normalizer: str = "standard"
    replacements: dict[str, str] = field(default_factory=dict)
    as_written: bool = False
    """Also score the time stamps, labels and control tokens inside a segment's text."""
    collar: float = 0.0
    """Seconds on each side of a reference turn's start and end that DER leaves out."""
    overlap: Literal["score", "skip"] = "score"
    """Whether DER scores the time in which several people talk."""
    pause: float = 0.0
    """For DER and JER, a speaker's segments are joined across pauses up to this long."""
    uem: dict[str, list[list[float]]] = field(default_factory=dict)
    """The scored regions of each recording, as starts and ends. Without any, all is scored."""
    word_collar: float = 5.0
    """Seconds on each side of a system's word within which tcpWER may match it."""
    scored: list[str] = field(default_factory=list)
    """The metrics that the references allow, which are learned from them."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        for name in ("collar", "pause", "word_collar"):
            if not 0 <= (seconds := getattr(self, name)) < math.inf:
                raise InputError(f"--set {name}={seconds}: give seconds, from 0 up.")
        if self.collar > 10:
            raise InputError(f"--set collar={self.collar:g}: give seconds, such as 0.25.")
        prompts.check(self.prompt, samples)
        self._kept.clear()
        allowed = set[str]()
        for sample in samples:
            if len(sample.clips) > 1:
                raise sample.fault(f"it has {len(sample.clips)} clips, and a conversation is one.")
            if (reference := self._reference(sample)).turns.segments:
                allowed.update(metrics.possible(reference.holds))
        if any(sample.fields.get("unordered") for sample in samples):
            allowed -= _NEED_ORDER
        if allowed <= {"speaker_count_error"}:
            raise InputError(
                f"{samples[0].file or 'The data'}: there is nothing to score in {self.target!r}. "
                "A turn needs its text, or else its speaker, start and end."
            )
        spoken = (own for own in map(self._reference, samples) if own.turns.segments)
        if self.uem and all(reference.left_out for reference in spoken):
            raise InputError(
                "The UEM leaves no speech to score, since its regions miss every turn of the "
                "references. Give its times in seconds, from the start of each recording."
            )
        self.scored = [key for key in DEFINITIONS if key in allowed]

    @property
    def columns(self) -> tuple[str, ...]:
        counts = (name for metric in self.metrics for name in metric.counts)
        return ("errors", *dict.fromkeys(counts))

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return tuple(map(metrics.metric, self.scored))

    @property
    def truth_columns(self) -> tuple[str, ...]:
        return (self.target, "ignored", "words", "unordered")

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        text = PROMPT if self.prompt is None else prompts.render(self.prompt, sample)
        return prompts.request(
            sample, text, self.target, transcription=True, word_times=True, speakers=True
        )

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        reference, reply = self._reference(sample), replies[-1]
        system = reference.answer(reply)
        words = reference.against(system)
        outcome = reference.outcome(system, words, reply.finish)
        score = ConversationScore(outcome, {}, reply.text, removed=system.removed)
        wanted = [key for key in metrics.possible(reference.holds) if key in self.scored]
        given = [key for key in metrics.possible(system.holds) if key in wanted]
        rest = [key for key in wanted if key not in given]
        counts = self._count(reference, system, words, given, score)
        counts |= {f"{DEFINITIONS[key].units}_given": 1 for key in given}
        if system.turns.segments and outcome not in _NO_TRANSCRIPT:
            counts |= {f"{DEFINITIONS[key].units}_lacking": 1 for key in rest}
            needed = {need for key in rest for need in DEFINITIONS[key].needs} - system.holds
            score.lacks = [need for need in (SPEAKERS, TIMES, WORDS) if need in needed]
            score.remarks = list(self._remarks(reference, system, given, reply))
        elif rest:
            nothing = reference.answer(Reply(""))
            counts |= self._count(reference, nothing, reference.against(nothing), rest, score)
        errors = (counts[name] for key in wanted if (name := f"{key}_errors") in counts)
        score.counts = counts | {"errors": next(errors, 0)}
        return score

    def timeline(self, sample: Sample, replies: Sequence[Reply]) -> Timeline:
        """Both sides in order of time. Speakers are paired as for DER, or else as for cpWER."""
        reference = self._reference(sample)
        system = reference.answer(replies[-1] if replies else Reply(""))
        both = reference.holds & system.holds if system.turns.segments else reference.holds
        pairs, stretches = [], []
        if {SPEAKERS, TIMES} <= both:
            found = self._diarization(reference, system)
            pairs, stretches = found.pairs, found.stretches()
        elif {SPEAKERS, WORDS} <= both:
            pairs = reference.against(system).pairs
        names = ((system.turns.names[s], reference.turns.names[r]) for r, s in pairs)
        mapping = {hyp: ref for hyp, ref in names if hyp and ref}
        return Timeline(reference.turns.segments, system.turns.segments, mapping, stretches)

    def regions(self, sample: Sample) -> Regions:
        return self._reference(sample).regions

    def words(self, text: str, language: str | None) -> list[str]:
        return self._token_rules.normalizer.tokens(text, language)

    def details(self) -> Details:
        return ConversationDetails(self.scored)

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        notes = list(
            references.notes(((s.id, self._reference(s)) for s in samples), self._token_rules)
        )
        if "der" in self.scored and (self.collar or self.overlap == "skip"):
            timed = (own for own in map(self._reference, samples) if {SPEAKERS, TIMES} <= own.holds)
            if not any(self._diarization(own, own.side).seconds()[0] for own in timed):
                notes.append(
                    f"There is no DER, since collar={self.collar:g} and overlap={self.overlap} "
                    "leave no speech to score."
                )
        return notes

    def signature(self) -> dict[str, str]:
        signature = self._token_rules.normalizer.signature()
        signature |= {"collar": f"{self.collar:g}", "overlap": self.overlap}
        signature["word_collar"] = f"{self.word_collar:g}"
        if self.pause:
            signature["pause"] = f"{self.pause:g}"
        if self.uem:
            regions = {
                name: sorted([*map(float, span)] for span in spans)
                for name, spans in self.uem.items()
            }
            signature["uem"] = digest(sorted(regions.items()))[:8]
        if self.as_written:
            signature["as_written"] = "yes"
        return signature

    @cached_property
    def _token_rules(self) -> TokenRules:
        standard = self.normalizer == "standard"
        name = self.rules.transcript_normalizer if standard else self.normalizer
        return TokenRules(
            Normalizer(name, self.replacements),
            as_written=self.as_written or self.rules.as_written,
            phrases=name != "none" or bool(self.replacements),
        )

    @cached_property
    def _kept(self) -> dict[int, tuple[Sample, ReferenceSide]]:
        """The references read so far, by `id(sample)`. Holding the sample keeps that id unique."""
        return {}

    def _reference(self, sample: Sample) -> ReferenceSide:
        kept = self._kept
        if id(sample) not in kept:
            segments = sum(len(reference.turns.segments) + 100 for _, reference in kept.values())
            if segments > _MOST_KEPT:
                kept.clear()
            kept[id(sample)] = (
                sample,
                ReferenceSide(sample, self.target, self.uem, self._token_rules),
            )
        return kept[id(sample)][1]

    def _diarization(self, reference: ReferenceSide, system: Side) -> Diarization:
        return Diarization(
            reference.turns,
            system.turns,
            reference.regions,
            collar=self.collar,
            skip_overlap=self.overlap == "skip",
            pause=self.pause,
        )

    def _count(
        self,
        reference: ReferenceSide,
        system: Side,
        words: WordErrors,
        keys: Sequence[str],
        score: ConversationScore,
    ) -> dict[str, float]:
        """The counts of the metrics in `keys`. Their details are put in `score`."""
        found: dict[str, tuple[float, float]] = {}
        ref_words = len(words.reference)
        if "wer" in keys:
            found["wer"] = words.edits.errors, ref_words
        if "cpwer" in keys:
            errors, wrong_words = words.cpwer_errors(), words.with_right_speakers()
            found |= {"cpwer": (errors, ref_words), "wder": words.wder_counts()}
            found["cpwer_words"] = wrong_words, ref_words
            found["cpwer_speakers"] = errors - wrong_words, ref_words
        if "tcpwer" in keys:
            found["tcpwer"] = words.tcpwer_errors(self.word_collar), ref_words
        if "der" in keys:
            diarization = self._diarization(reference, system)
            speech, *parts = diarization.seconds()
            found |= {"der": (round(sum(parts), 6), speech), "jer": diarization.jaccard()}
            for key, part in zip(("missed", "false_alarm", "confusion"), parts, strict=True):
                found[f"der_{key}"] = part, speech
        if "speaker_count_error" in keys:
            score.speakers = ref, hyp = (
                reference.turns.speaker_count,
                system.turns.speaker_count,
            )
            found["speaker_count_error"] = abs(ref - hyp), 1
        if "word_time_error" in keys:
            score.shifts = shifts = reference.shifts(system, words)
            found["word_time_error"] = float(abs(shifts).sum() / 2), len(shifts)
        found = {key: pair for key, pair in found.items() if key in self.scored}
        counts = {f"{key}_errors": errors for key, (errors, _) in found.items()}
        return counts | {DEFINITIONS[key].units: units for key, (_, units) in found.items()}

    def _remarks(
        self, reference: ReferenceSide, system: Side, given: Sequence[str], reply: Reply
    ) -> Iterator[str]:
        """What makes this reply's figures mean something other than a reader would think."""
        turns = system.turns
        if turns.named and turns.unnamed and "speaker_count_error" in given:
            yield "segments without a speaker count as one more speaker."
        if reply.extra.get(TURNS_OUTSIDE):
            yield (
                "its diariser's turns lie mostly outside the audio, so the words' speakers mean "
                "little. Give their times in seconds, from the start of the audio."
            )
        elif turns.named and turns.speaker_count == 1 < reference.turns.speaker_count:
            yield (
                "it names one speaker, and the reference has several. Either it did not tell the "
                "voices apart, or it was not asked to."
            )
        if turns.timed and turns.untimed and TIMES in reference.holds:
            yield "segments without usable times are placed after the segment before."
        if "wer" in given and not reference.regions.whole and not reference.can_cut(system):
            yield "the words outside the scored regions count too, since a side has no times."
        by_word = WORD_TIMES in system.holds - reference.side.holds
        if "der" in given and by_word and not self.pause:
            yield (
                "it times each word and the reference whole turns, so the pauses between words "
                "count as missed speech. To join words across pauses: --set pause=0.5."
            )
        timed = turns.timed and reference.turns.timed
        if lie_outside(turns.segments, reply.seconds):
            yield (
                "its turns lie mostly outside the audio. Give their times in seconds, from the "
                "start of the audio."
            )
        elif timed and not 1 / 200 < turns.ends.max() / reference.turns.ends.max() < 200:
            yield "its times are on another scale than the reference's. Is one in milliseconds?"
