"""Transcription: word and character error rates, and the errors behind them."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from earmark.data.sample import Sample
from earmark.data.table import listing
from earmark.errors import InputError
from earmark.hashing import digest
from earmark.stats.metric import Metric, ratio
from earmark.systems.base import Reply, Request
from earmark.systems.cascade import TRANSCRIBE
from earmark.tasks import prompts
from earmark.tasks.base import Score, Scored, Table, Task
from earmark.tasks.mistakes import (
    COLUMNS,
    TranscriptScore,
    findings,
    number_styles,
    removed_from,
    tables,
)
from earmark.text import unspoken
from earmark.text.align import Change, Edits, Step, align, distance, editops
from earmark.text.alternations import Rules
from earmark.text.language import english_name, primary
from earmark.text.normalize import Normalizer
from earmark.text.prose import counted
from earmark.text.terms import Terms
from earmark.text.transcript import Sides, outcome, sides

_CJK = frozenset({"zh", "yue", "ja", "ko"})
_UNCAPPED = (0.0, math.inf)
_PROMPT_NAMES = ("language", "keywords")
_TAG = re.compile(r"\[[^\[\]\n]{1,30}\]|<[^<>\n]{1,30}>")


@dataclass
class Transcribe(Task):
    """A reply is scored as given, less its reasoning blocks and what nobody said."""

    kind: ClassVar[str] = "transcribe"
    transcription: ClassVar[bool] = True
    item_columns: ClassVar[tuple[str, ...]] = ("errors", "units")

    target: str = "text"
    normalizer: str = "standard"
    replacements: dict[str, str] = field(default_factory=dict)
    keywords: list[str] = field(default_factory=list)
    as_written: bool = False
    """Also score time stamps, speaker labels and control tokens, as the paper's protocol does."""
    optional_words: bool = False
    """A reference's `(word)` may be left out, as under sclite's -D."""
    fragments: bool = False
    """A fragment such as `th-` matches a word that starts so, as under sclite's -F."""
    has_numbers: bool = False
    """Learned from the references, like `has_silence`. Each adds a metric."""
    has_silence: bool = False

    def prepare(self, samples: Sequence[Sample]) -> None:
        self.words("", None)  # An unknown normaliser or a bad replacement is refused here.
        for term in self.keywords:
            if not any(map(str.isalnum, term)):
                raise InputError(f"The key term {term!r} has no letters or digits.")
        for sample in samples:
            if len(sample.clips) > 1:
                raise sample.fault(f"it has {len(sample.clips)} clips, and a transcript is of one.")
        prompts.check(self.prompt, samples, _PROMPT_NAMES)
        references = [self._reference(sample) for sample in samples]
        self.has_silence = not all(map(str.strip, references))
        self.has_numbers = any(
            self._normalizer.numbers(self.words(text, sample.language), sample.language)
            for text, sample in zip(references, samples, strict=True)
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return (*COLUMNS, "wer_sum", "cer_sum", "rated") if self.protocol == "paper" else COLUMNS

    @property
    def metrics(self) -> tuple[Metric, ...]:
        at = self.columns.index
        if self.protocol == "paper":
            rates = {"wer": ("wer_sum", "rated"), "cer": ("cer_sum", "rated")}
        else:
            rates = {"wer": ("errors", "units"), "cer": ("character_errors", "characters")}
        metrics = [ratio(k, at(a), at(b), "lower", _UNCAPPED) for k, (a, b) in rates.items()]
        if self.has_numbers:
            metrics.append(ratio("number_error_rate", at("number_errors"), at("numbers"), "lower"))
        if self.keywords:
            metrics.append(ratio("keyword_recall", at("keywords_found"), at("keywords"), "higher"))
        if self.has_silence:
            metrics.append(
                ratio("invented_on_silence", at("broken_silences"), at("silences"), "lower")
            )
        return tuple(metrics)

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        text = TRANSCRIBE
        if self.prompt is not None:
            known = sample.language and primary(sample.language)
            language = english_name(sample.language or "") if known else "the language spoken"
            text = prompts.render(self.prompt, sample, language=language, keywords=self.keywords)
        terms = tuple(self.keywords)
        return prompts.request(sample, text, self.target, keywords=terms, transcription=True)

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        language = sample.language
        reference, text, removed, omitted = self._sides(sample, replies)
        said, heard = self._pair(reference, text, language)
        join = "".join if self._is_raw(language) else self._normalizer.characters
        characters = join(said)
        changes = editops(said, heard) if said != heard else []
        mistakes, edits, character_errors = _NO_MISTAKES
        if changes:
            mistakes, edits = _mistakes(said, heard, changes)
            character_errors = distance(characters, join(heard))

        numbers = self._normalizer.numbers(said, language) if self.has_numbers else []
        number_errors = self._wrong(numbers, heard, changes, language) if numbers and changes else 0
        terms = self._terms.count(said, heard, language) if self.keywords else ()
        silent = not self._reference(sample).strip()
        errors = len(mistakes) // 2
        counts: tuple[float, ...] = (
            errors,
            len(said) + omitted,
            *edits,
            character_errors,
            len(characters),
            number_errors,
            len(numbers),
            sum(min(spoken, written) for _, spoken, written in terms) if terms else 0,
            sum(spoken for _, spoken, _ in terms) if terms else 0,
            int(silent and errors > 0),
            int(silent),
        )
        if self.protocol == "paper":
            counts += (
                (errors / len(said), character_errors / len(characters), 1) if said else (0, 0, 0)
            )
        result = outcome(reference, text, said, heard, edits, replies[-1].finish)
        return TranscriptScore(result, counts, text, mistakes, terms, removed or None)

    def worst(self, sample: Sample) -> Score:
        """Every word missed or, where nothing is said, a word invented."""
        return self.score(sample, [Reply("" if self._reference(sample).strip() else "unanswered")])

    def alignment(self, sample: Sample, replies: Sequence[Reply]) -> list[Step]:
        """The tokens side by side, with the errors that `score` counts."""
        reference, text, *_ = self._sides(sample, replies)
        return align(*self._pair(reference, text, sample.language))

    def words(self, text: str, language: str | None) -> list[str]:
        """The tokens of one text."""
        text = text if self._as_written else unspoken.spoken(text)[0]
        return self._pair(text, text, language)[0]

    def details(self, scored: Sequence[Scored]) -> dict[str, Table]:
        return tables(scored, self.keywords)

    def findings(self, scored: Sequence[Scored]) -> list[str]:
        return findings(scored, self.target) + number_styles(scored, self._normalizer)

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        removed = unspoken.Removed()
        references = [self._reference(sample) for sample in samples]
        for index, reference in enumerate(() if self._as_written else references):
            references[index], found = unspoken.spoken(reference)
            removed = found | removed if found else removed
        notes = [unspoken.note("the references", removed)] if removed else []
        return [*notes, *self._tag_notes(references), *self._unsaid_terms(samples)]

    def notes_on(self, system: str, scored: Sequence[Scored]) -> list[str]:
        removed = removed_from(scored)
        return [unspoken.note(f"the replies of {system}", removed)] if removed else []

    def _unsaid_terms(self, samples: Sequence[Sample]) -> list[str]:
        """A term that is never said is in no figure, and may be a slip or a header."""
        said: set[str] = set()
        for sample in samples if self.keywords else ():
            words = self.words(self._reference(sample), sample.language)
            said |= self._terms.spellings_in(words, sample.language)
        if not (unsaid := [term for term in self.keywords if term not in said]):
            return []
        return [
            f"No reference has {len(unsaid):,} of the {counted(len(self.keywords), 'key term')}, "
            f"so the recall leaves out: {listing(unsaid)}."
        ]

    def _tag_notes(self, references: Sequence[str]) -> list[str]:
        """A tag that is scored as a word favours the system that writes the same tags."""
        found = Counter(tag for text in references for tag in _TAG.findall(text))
        tags = [tag for tag, _ in found.most_common() if self.words(tag, None)]
        if not tags:
            return []
        return [
            f"The references hold {counted(sum(found[tag] for tag in tags), 'tag')} "
            f"({', '.join(tags[:3])}{', ...' if tags[3:] else ''}). By default a tag counts as "
            f"words that were said. To ignore one, put `{tags[0]} =>` in a --replacements file; "
            "--normalizer clean ignores them all."
        ]

    def signature(self) -> dict[str, str]:
        signature = self._normalizer.signature()
        switches = ("as_written", "optional_words", "fragments")
        signature |= {name: "yes" for name in switches if getattr(self, name)}
        if "normalizer_version" in signature:
            signature["untagged"] = "en"
        if self.protocol == "paper":
            signature |= {"cjk": "raw-characters", "average": "per-sample"}
        if self.keywords:
            signature["keywords"] = digest(sorted(self.keywords))[:8]
        return signature

    @cached_property
    def _normalizer(self) -> Normalizer:
        papers = self.protocol == "paper" and self.normalizer == "standard"
        return Normalizer("whisper-basic" if papers else self.normalizer, self.replacements)

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self.keywords, self._normalizer)

    @cached_property
    def _as_written(self) -> bool:
        return self.as_written or self.protocol == "paper"

    @cached_property
    def _marks(self) -> Rules:
        return Rules(self.optional_words, self.fragments)

    def _sides(self, sample: Sample, replies: Sequence[Reply]) -> Sides:
        def split(text: str) -> list[str]:
            return self._pair(text, text, sample.language)[0]

        texts = self._reference(sample), replies[-1].text
        try:
            return sides(*texts, split, self._marks, as_written=self._as_written)
        except InputError as error:
            raise sample.fault(str(error)) from None

    def _wrong(
        self, numbers: list[range], heard: list[str], changes: list[Change], language: str | None
    ) -> int:
        """How many of the reference's numbers lost or gained a digit, or had one changed."""
        wrong = {at for tag, at, _ in changes if tag != "insert"}
        if added := [(at, reply_at) for tag, at, reply_at in changes if tag == "insert"]:
            figures = {at for number in self._normalizer.numbers(heard, language) for at in number}
            wrong.update(n for at, reply_at in added if reply_at in figures for n in (at - 1, at))
        return sum(not wrong.isdisjoint(number) for number in numbers)

    def _reference(self, sample: Sample) -> str:
        value = sample.fields.get(self.target)
        if isinstance(value, str):
            return value
        if value is None:
            raise sample.fault(
                f"it has no reference in {self.target!r}. For a clip without speech, "
                "give an empty text."
            )
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise sample.fault(f"the reference in {self.target!r} must be text, not {value!r:.60}.")
        return str(value)

    def _is_raw(self, language: str | None) -> bool:
        """VoicePro-Bench scores Chinese, Japanese and Korean by character, as written."""
        return self.protocol == "paper" and primary(language or "und") in _CJK

    def _pair(
        self, reference: str, reply: str, language: str | None
    ) -> tuple[list[str], list[str]]:
        if self._is_raw(language):
            return list(reference.strip()), list(reply.strip())
        return self._normalizer.pair(reference, reply, language)


_NO_MISTAKES: tuple[tuple[str, ...], Edits, int] = ((), Edits(0, 0, 0), 0)


def _mistakes(
    said: list[str], heard: list[str], changes: list[Change]
) -> tuple[tuple[str, ...], Edits]:
    mistakes: list[str] = []
    deletions = insertions = 0
    for tag, at, reply_at in changes:
        if tag == "replace":
            mistakes += said[at], heard[reply_at]
        elif tag == "delete":
            mistakes += said[at], ""
            deletions += 1
        else:
            mistakes += "", heard[reply_at]
            insertions += 1
    return tuple(mistakes), Edits(
        len(mistakes) // 2 - deletions - insertions, deletions, insertions
    )
