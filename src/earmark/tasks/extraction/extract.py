"""Slot filling, scored by SLURP's official metrics and by VoicePro-Bench's entity F1."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar
from unicodedata import normalize

from rapidfuzz.distance import Levenshtein

from earmark.data.sample import Sample
from earmark.data.samples import find_column
from earmark.errors import InputError
from earmark.stats.metric import Floats, Metric, divide, ratio
from earmark.systems.base import Reply, Request
from earmark.systems.constraints import object_of
from earmark.tasks import outcomes, prompts
from earmark.tasks.base import Details, Score, Table
from earmark.tasks.constrained import Constrainable
from earmark.tasks.extraction.slots import (
    JsonDecimal,
    Slot,
    loose_values,
    name_key,
    read_intent,
    read_slots,
    require_annotation,
    true_slots,
)
from earmark.tasks.labels import RATES, as_label, class_rates
from earmark.text.normalize import Normalizer, has_decimal_comma

_ASK = "Find the values that the speaker gives for these slots: {slots}.\n"
PROMPT = _ASK + (
    "Reply with one JSON object and nothing else. Each key is a slot's name, and its value is the "
    "speaker's own words, or a list if there are several. Leave out slots that are not mentioned."
)
CONSTRAINED_PROMPT = _ASK + (
    "Reply with one JSON object and nothing else. Each key is a slot's name, and its value is a "
    "list of the speaker's own words for it. The list is empty if the slot is not mentioned."
)
PAPER_PROMPT = _ASK + "Write each one as [slot : value], or write none if there are none."
_INTENT = '\nAlso give the key "intent", with the one of these that the speaker means: {intents}.'
_BRACKETED_INTENT = "\nAlso write [intent : name], with the one of these that fits: {intents}."

# What models write for a slot that was not mentioned.
_UNFILLED = frozenset(
    {"none", "null", "n/a", "unknown", "unspecified", "-"}
    | {f"not {word}" for word in ("mentioned", "specified", "given", "provided", "applicable")}
)
_SPAN, _WORD, _CHAR = (
    (f"{match}_found", f"{match}_extra", f"{match}_missed") for match in ("span", "word", "char")
)


@dataclass(slots=True)
class _SlotScore(Score):
    predicted: Sequence[Slot] = ()
    """The reply's slots as they were compared, and `gold` the true ones."""
    gold: Sequence[Slot] = ()


@dataclass
class Extract(Constrainable):
    kind: ClassVar[str] = "extract"
    item_columns: ClassVar[tuple[str, ...]] = ("entity_f1",)
    metric_names: ClassVar[Mapping[str, str]] = {"slu_f1": "SLU-F1"}
    accuracy_metrics: ClassVar[tuple[str, ...]] = ("slu_f1", "entity_f1", "exact_match")
    key_metrics: ClassVar[tuple[str, ...]] = ("exact_match",)
    brief: ClassVar[bool] = True

    target: str = "slots"
    slots: list[str] | None = None
    """The names that the prompt lists. Without it, every name in the data."""
    normalizer: str = "standard"
    """Under the paper's protocol only `entity_f1` uses it, and SLURP's metrics are official."""
    replacements: dict[str, str] | None = None
    intent: str | None = None
    """A column with each row's intent, which is then asked for and scored too."""
    intents: list[str] | None = None
    """The intents that the prompt lists. Without it, every one in the data."""
    counts_exact: bool = False
    """Set by `prepare`. The runs of earmark 0.1 have no count for `exact_match`."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        first_with: dict[str, Sample] = {}
        for sample in samples:
            for name, _ in true_slots(sample, self.target):
                first_with.setdefault(name, sample)
        require_annotation(samples, self.target)
        self.slots = self.slots or list({name_key(n): n for n in sorted(first_with)}.values())
        self.__dict__.pop("_names", None)
        for name, sample in first_with.items():
            if name_key(name) not in self._names:
                raise sample.fault(f"the slot {name!r} is not among `slots`.")
        self._normalizer.tokens("", None)
        self.counts_exact = True
        if self.intent is not None:
            self._learn_intents(samples)
        prompts.check(self.prompt, samples, ("slots", "intents") if self.intent else ("slots",))

    def _learn_intents(self, samples: Sequence[Sample]) -> None:
        self.intent = find_column(samples, self.intent or "")
        if "intent" in self._names:
            raise InputError("A slot is named intent, so the intent cannot be asked for beside it.")
        found = sorted({self._true_intent(sample) for sample in samples})
        self.intents = self.intents or list({name_key(name): name for name in found}.values())
        if unlisted := [n for n in found if name_key(n) not in map(name_key, self.intents)]:
            raise InputError(f"The intent {unlisted[0]!r} is not among `intents`.")

    @property
    def columns(self) -> tuple[str, ...]:
        exact = ["exact"] * self.counts_exact + ["intent_right"] * bool(self.intent)
        return (*_SPAN, *_WORD, *_CHAR, "entity_f1", "samples", *exact)

    @property
    def truth_columns(self) -> tuple[str, ...]:
        return (self.target, *filter(None, [self.intent]))

    @property
    def metrics(self) -> tuple[Metric, ...]:
        metrics = [
            Metric("slu_f1", _WORD + _CHAR, _slu_f1, "higher"),
            ratio("entity_f1", "entity_f1", "samples", "higher"),
            Metric("span_f1", _SPAN, _f1, "higher"),
            Metric("word_f1", _WORD, _f1, "higher"),
            Metric("char_f1", _CHAR, _f1, "higher"),
        ]
        exact = ratio("exact_match", "exact", "samples", "higher")
        if self.intent:
            return exact, ratio("intent_accuracy", "intent_right", "samples", "higher"), *metrics
        metrics += [exact] * self.counts_exact
        return tuple(sorted(metrics, key=lambda m: m.name not in self.rules.leading_metrics))

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        template, schema = PAPER_PROMPT if self.rules.bracketed_slots else PROMPT, None
        if self.constrain:
            values = {"type": "array", "items": {"type": "string"}}
            intent = {"intent": {"type": "string", "enum": self.intents}} if self.intent else {}
            template = CONSTRAINED_PROMPT
            schema = object_of(**intent, **dict.fromkeys(self.slots or (), values))
        names = {"slots": self.slots}
        if self.intent:
            names["intents"] = self.intents
            template += _BRACKETED_INTENT if template == PAPER_PROMPT else _INTENT
        text = prompts.render(self.prompt or template, sample, **names)
        return prompts.request(sample, text, self.target, schema=schema)

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        gold = self._plain(true_slots(sample, self.target), sample)
        read = read_slots(replies[0].text, self._names)
        if read is None and self.rules.bracketed_slots:
            read = loose_values(replies[0].text) or None
        intent = read_intent(replies[0].text) if self.intent else None
        if intent is not None:
            read = [slot for slot in read or () if name_key(slot.name) != "intent"]
        # SLURP's scorer takes a reply's values as they are written.
        predicted = self._plain(read or [], sample, fold=not self.rules.slurp_scorer)
        predicted = [
            slot for slot in predicted if slot.value.lower() not in _UNFILLED or slot in gold
        ]
        hyp_slots, ref_slots = self._compared(predicted, gold, sample.language)
        same = (Counter(hyp_slots) & Counter(ref_slots)).total()
        matches = {
            _SPAN: (same, len(predicted) - same, len(gold) - same),
            _WORD: _near_matches(hyp_slots, ref_slots, _word_distance),
            _CHAR: _near_matches(hyp_slots, ref_slots, Levenshtein.normalized_distance),
        }
        counts = {"samples": 1.0}
        for names, numbers in matches.items():
            counts.update(zip(names, numbers, strict=True))
        if read is not None:
            counts["entity_f1"] = self._entity_f1(predicted, gold, sample.language)
        right = not self.intent or name_key(intent or "") == name_key(self._true_intent(sample))
        if self.intent:
            counts["intent_right"] = right
        if self.counts_exact:
            counts["exact"] = (
                right and read is not None and same == len(hyp_slots) == len(ref_slots)
            )
        parsed = ({"intent": [intent]} if intent else {}) | _grouped(predicted)
        outcome = outcomes.outcome_of(replies[0], read is not None)
        return _SlotScore(outcome, counts, None if read is None else parsed, hyp_slots, ref_slots)

    def truth(self, sample: Sample) -> dict[str, list[str]]:
        intent = {"intent": [self._true_intent(sample)]} if self.intent else {}
        return intent | _grouped(self._plain(true_slots(sample, self.target), sample))

    def details(self) -> Details:
        return _BySlot(self._names)

    def signature(self) -> dict[str, str]:
        intent = {"intent": "yes"} if self.intent else {}
        return self._normalizer.signature() | super().signature() | intent

    def _true_intent(self, sample: Sample) -> str:
        cell = sample.fields.get(self.intent or "")
        if isinstance(cell, dict | list) or not (intent := as_label(cell)) or not name_key(intent):
            raise sample.fault(f"column {self.intent!r} must hold one intent, not {cell!r:.60}.")
        return intent

    @cached_property
    def _names(self) -> dict[str, str]:
        return {name_key(name): name for name in self.slots or ()}

    @cached_property
    def _normalizer(self) -> Normalizer:
        return Normalizer(self.normalizer, self.replacements)

    def _plain(self, slots: Sequence[Slot], sample: Sample, *, fold: bool = True) -> list[Slot]:
        comma, plain = has_decimal_comma(sample.language), []
        for name, value in slots:
            text = value.replace(".", ",") if comma and type(value) is JsonDecimal else str(value)
            plain.append(
                Slot(self._names.get(name_key(name), name), _folded(text) if fold else text)
            )
        return plain

    def _compared(
        self, predicted: list[Slot], gold: list[Slot], language: str | None
    ) -> tuple[list[Slot], list[Slot]]:
        """Both sides as SLURP's metrics see them: normalised, unless they must be official."""
        if self.rules.slurp_scorer:
            return predicted, gold
        truths = _grouped(gold)
        return (
            [Slot(n, self._normalized(v, truths.get(n, ()), language)) for n, v in predicted],
            [Slot(n, self._normalized(v, (), language)) for n, v in gold],
        )

    def _normalized(self, value: str, truths: Sequence[str], language: str | None) -> str:
        """The value's tokens, in the form of the true value that is nearest to it."""
        pairs = [self._normalizer.pair(truth, value, language) for truth in truths or [value]]
        return " ".join(min(pairs, key=lambda pair: Levenshtein.distance(*pair))[1]) or value

    def _entity_f1(self, predicted: list[Slot], gold: list[Slot], language: str | None) -> float:
        """One clip's F1 over the sets of values, whatever their slots. Two empty sets score 1."""
        truths = [value for _, value in gold]
        hyp_values = {self._normalized(value, truths, language) for _, value in predicted}
        ref_values = {self._normalized(value, (), language) for value in truths}
        return (
            2 * len(hyp_values & ref_values) / (len(hyp_values) + len(ref_values))
            if hyp_values or ref_values
            else 1.0
        )


class _BySlot(Details):
    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys
        self._gold, self._predicted, self._same = Counter[str](), Counter[str](), Counter[str]()

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        assert isinstance(score, _SlotScore)
        hyp_slots, ref_slots = score.predicted, score.gold
        self._gold.update(name for name, _ in ref_slots)
        self._predicted.update(
            n if name_key(n) in self._keys else "(other names)" for n, _ in hyp_slots
        )
        self._same.update(name for name, _ in (Counter(hyp_slots) & Counter(ref_slots)).elements())

    def tables(self) -> dict[str, Table]:
        gold, predicted = self._gold, self._predicted
        rows = [
            [name, gold[name], *class_rates(self._same[name], gold[name], predicted[name])]
            for name in sorted(gold | predicted, key=lambda name: (-gold[name], name))
        ]
        note = "A value counts here only if it is exactly right, as in span F1."
        return {"slots": Table("By slot", ["slot", "values", *RATES], rows, RATES, note)}


def _folded(value: str) -> str:
    """In lower case and single-spaced. A recogniser's marks, such as <UNK>, are not words."""
    words = normalize("NFC", value).split()
    return " ".join(w if w[0] in "<@" and w[-1] in ">@" else w.lower() for w in words)


def _grouped(slots: Sequence[Slot]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = defaultdict(list)
    for name, value in slots:
        values[name].append(value)
    return dict(values)


def _near_matches(
    predicted: Sequence[Slot], gold: Sequence[Slot], distance: Callable[[str, str], float]
) -> tuple[float, float, float]:
    """Each predicted value in turn takes the nearest unused true value of its slot.

    It then counts as found, and its distance counts as both extra and missed.
    """
    unused = _grouped(gold)
    found, apart = 0, 0.0
    for name, value in predicted:
        if distances := [distance(truth, value) for truth in unused.get(name, ())]:
            del unused[name][distances.index(min(distances))]
            found, apart = found + 1, apart + min(distances)
    return found, len(predicted) - found + apart, len(gold) - found + apart


def _word_distance(truth: str, value: str) -> float:
    """The word error rate, which may pass 1."""
    return Levenshtein.distance(truth.split(), value.split()) / len(truth.split())


def _f1(sums: Floats) -> Floats:
    return divide(2 * sums[..., 0], sums[..., 0] + sums.sum(axis=-1))


def _slu_f1(sums: Floats) -> Floats:
    by_word, by_character = sums[..., : len(_WORD)], sums[..., len(_WORD) :]
    return _f1(by_word + by_character)
