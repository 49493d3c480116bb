"""Multiple choice, with two to ten options."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.hashing import draw
from earmark.stats.metric import Floats, Metric, divide, ratio
from earmark.systems.base import Reply, Request
from earmark.tasks import outcomes, prompts
from earmark.tasks.base import Details, Score, Table
from earmark.tasks.closed import mmau, mmsu
from earmark.tasks.closed.options import (
    Options,
    TruthForm,
    are_letters,
    has_own_letters,
    listing,
    options_of,
    read_by_text,
    right_option,
    truth_form,
)
from earmark.tasks.constrained import Constrainable
from earmark.tasks.labels import MOST_CLASSES, Confusions, Reader, share, synonyms_of
from earmark.text.prose import counted
from earmark.text.replies.choice import LETTERS, read_choice

QUESTION = "Which option fits this recording best?"
PROMPT = "{question}\n{options}\nReply with the letter of one option and nothing else."
PROMPT_FOR_TEXT = "{question}\n{options}\nReply with one option, word for word, and nothing else."

_COLUMNS = (
    "right", "samples", "official_right", "official_kept", "always_right", "rotated", "picks",
)  # fmt: skip
_EXCESS = tuple(f"excess:{letter}" for letter in LETTERS)
"""Under rotation, how many more times each letter was picked than it was right."""
_ACCURACIES = ("accuracy", "accuracy_own", "accuracy_official")


@dataclass
class Choose(Constrainable):
    """Multiple choice. Letters are those that the model was shown, and an empty slot keeps one."""

    kind: ClassVar[str] = "choose"
    guessable: ClassVar[bool] = True
    picks_one: ClassVar[bool] = True
    item_columns: ClassVar[tuple[str, ...]] = ("right",)
    question_fields: ClassVar[tuple[str, ...]] = prompts.QUESTION_FIELDS
    metric_names: ClassVar[Mapping[str, str]] = {"accuracy_own": "earmark's accuracy"}

    question: str | None = None
    order: Literal["stored", "shuffle", "rotate"] = "stored"
    """`rotate` asks each question once for each position that its right option can take."""
    seed: int = 42
    truth_is: TruthForm = "auto"
    official: bool = False
    """Add the figure that MMSU's own scorer would give."""
    reader: Reader = "protocol"
    synonyms: dict[str, list[str]] | None = None
    """Other words for an option, by its text or by the part of it before a colon."""
    reply_with: Literal["letter", "text"] = field(default="letter", kw_only=True)
    """With `text`, the options are listed without letters, and one is to be repeated."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        if self.truth_is == "auto":
            self.truth_is = truth_form(samples, self.target)
        for sample in samples:
            self._right(sample)
            if self.uses_mmsu_scorer and any(options_of(sample)[4:]):
                raise sample.fault("MMSU's official scorer reads only four options, A to D.")
        if self.prompt == prompts.AUDIO_ALONE and self.order != "stored":
            raise InputError(f"Options that are spoken have one order: drop order={self.order}.")
        prompts.check(self.question, samples)
        prompts.check(self.prompt, samples, ("question", "options"))

    @property
    def columns(self) -> tuple[str, ...]:
        columns = _COLUMNS + _EXCESS if self.order == "rotate" else _COLUMNS
        return (*columns, "own_right") if self.rules.mmau_scorer else columns

    @property
    def metrics(self) -> tuple[Metric, ...]:
        among = "official_kept" if self._reads_as_mmsu else "samples"
        metrics = [ratio("accuracy", "right", among, "higher")]
        if self.rules.mmau_scorer:
            metrics.append(ratio("accuracy_own", "own_right", "samples", "higher"))
        if self.official:
            metrics.append(ratio("accuracy_official", "official_right", "official_kept", "higher"))
        if self.order == "rotate":
            metrics.append(ratio("accuracy_all_positions", "always_right", "rotated", "higher"))
            metrics.append(Metric("position_bias", ("picks", *_EXCESS), _position_bias, "lower"))
        return tuple(metrics)

    @property
    def uses_mmsu_scorer(self) -> bool:
        return self.official or self._reads_as_mmsu

    @property
    def _reads_as_mmsu(self) -> bool:
        return self.rules.mmsu_scorer and self.reader == "protocol"

    @property
    def _by_text(self) -> bool:
        return self.reply_with == "text" or self.rules.mmau_scorer

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        layouts = self._layouts(sample)
        if len(replies) >= len(layouts):
            return None
        layout = layouts[len(replies)]
        shown = {c: option for c, option in zip(LETTERS, layout, strict=False) if option}
        if self._by_text:
            template, answers = PROMPT_FOR_TEXT, list(dict.fromkeys(shown.values()))
            options = "\n".join(f"- {option}" for option in shown.values())
        else:
            template, answers = PROMPT, list(shown)
            options = listing(layout, empty=self.rules.lists_empty_options)
        question = prompts.question(sample, self.question) or QUESTION
        text = prompts.render(self.prompt or template, sample, question=question, options=options)
        return prompts.request(sample, text, self.target, choices=self.choices(answers))

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        layouts = self._layouts(sample)
        asked = list(zip(layouts, replies, strict=False))
        # A stored reply covers one position, and says nothing of the others.
        rotated = len(asked) == len(layouts)
        right = self._right(sample)
        official = [mmsu.letter(reply.text) for _, reply in asked]
        letters = [self._read(reply.text, layout) for layout, reply in asked]

        def share_right(read: Sequence[str | None]) -> float:
            pairs = zip(read, asked, strict=True)
            return sum(_option(shown, letter) == right for letter, (shown, _) in pairs) / len(asked)

        kept = sum(mmsu.is_counted(reply.text) for _, reply in asked) / len(asked)
        picks = [
            (_letter(layout, right), letter)
            for (layout, _), letter in zip(asked, letters, strict=True)
            if letter and rotated
        ]
        accuracy = share_right(letters)
        counts = {
            "right": accuracy,
            "samples": 1,
            "official_right": share_right(official),
            "official_kept": kept,
            "always_right": rotated and accuracy == 1,
            "rotated": rotated,
            "picks": len(picks),
        }
        if self.rules.mmau_scorer:
            passed = sum(mmau.passes(reply.text, right, shown) for shown, reply in asked)
            counts |= {"right": passed / len(asked), "own_right": accuracy}
        if self.order == "rotate":
            for name, c in zip(_EXCESS, LETTERS, strict=True):
                counts[name] = sum((pick == c) - (truth == c) for truth, pick in picks)
        each = [
            outcomes.outcome_of(reply, letter is not None)
            for (_, reply), letter in zip(asked, letters, strict=True)
        ]
        outcome = next((outcome for outcome in each if outcome != "ok"), each[0])
        prose = any(
            outcomes.in_prose(reply, _option(shown, letter))
            for (shown, reply), letter in zip(asked, letters, strict=True)
        )
        return Score(outcome, counts, self._shaped(letters), from_prose=prose)

    def worst(self, sample: Sample) -> Score:
        return self.score(sample, [Reply("")] * len(self._layouts(sample)))

    def truth(self, sample: Sample) -> Any:
        return self._shaped(self._right_letters(sample))

    def baselines(self, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
        """Chance follows each item's options. The majority is the best constant letter or text."""
        if not samples:
            return {}
        constant = dict.fromkeys(LETTERS, 0.0)
        texts = Counter[str]()
        guess = every = 0.0
        for sample in samples:
            layouts, right = self._layouts(sample), self._right(sample)
            odds = layouts[0].count(right) / sum(text is not None for text in layouts[0])
            texts[right] += 1
            guess += odds
            every += odds ** len(layouts)
            for layout in layouts:
                for letter, text in zip(LETTERS, layout, strict=False):
                    constant[letter] += (text == right) / len(layouts)
        names = [metric.name for metric in self.metrics if metric.name in _ACCURACIES]
        chance = dict.fromkeys(names, guess / len(samples))
        if self.order == "rotate":
            chance["accuracy_all_positions"] = every / len(samples)
        return {
            "chance": chance,
            "majority": dict.fromkeys(
                names, max(*constant.values(), *texts.values()) / len(samples)
            ),
        }

    def details(self) -> Details:
        return _Picks(self)

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        notes = [mmau.NOTE] if self.rules.mmau_scorer else []
        if not self._by_text and (count := sum(are_letters(options_of(s)) for s in samples)):
            notes.append(
                f"In {counted(count, 'question')}, an option's text is itself a letter. A letter "
                "given as the answer is read as the option in that place. If the models were "
                "shown no letters, give --set reply_with=text."
            )
        if self.order == "stored" or not any(map(has_own_letters, samples)):
            return notes
        return [
            *notes,
            "Some options have letters of their own, which differ from those that the model was "
            "shown in this order. A letter is read as the one shown. Remove theirs to be sure.",
        ]

    def signature(self) -> dict[str, str]:
        signature = {"order": f"shuffle{self.seed}" if self.order == "shuffle" else self.order}
        if self.rules.mmsu_scorer and self.reader == "prose":
            signature["reader"] = "prose"
        if self.reply_with == "text":
            signature["reply"] = "text"
        return signature | super().signature()

    def _right(self, sample: Sample) -> str:
        return right_option(sample, self.target, self.truth_is)

    def _right_letters(self, sample: Sample) -> list[str]:
        right = self._right(sample)
        return [_letter(layout, right) for layout in self._layouts(sample)]

    def _layouts(self, sample: Sample) -> list[list[str | None]]:
        """The options as each request shows them."""
        stored = options_of(sample)
        if self.order == "stored":
            return [stored]
        texts = [text for text in stored if text is not None]
        if self.order == "shuffle":
            orders = [sorted(texts, key=lambda text: draw("options", self.seed, sample.id, text))]
        else:
            orders = [texts[turn:] + texts[:turn] for turn in range(len(texts))]
        return [[slot and next(filled) for slot in stored] for filled in map(iter, orders)]

    def _read(self, reply: str, layout: Options) -> str | None:
        if self._reads_as_mmsu:
            return mmsu.letter(reply)
        read = read_by_text if self._by_text else read_choice
        index = read(reply, layout, self._synonyms(layout) if self.synonyms else None)
        return None if index is None else LETTERS[index]

    def _synonyms(self, layout: Options) -> dict[str, Sequence[str]]:
        return {
            text: words
            for text in filter(None, layout)
            for words in synonyms_of([text.partition(":")[0], text], self.synonyms).values()
        }

    def _shaped(self, letters: Sequence[str | None]) -> Any:
        """One letter, or under rotation a list of them."""
        return list(letters) if self.order == "rotate" else letters[0]


class _Picks(Details):
    """The picks by letter and, while the options are few enough to be classes, by their text."""

    def __init__(self, task: Choose) -> None:
        self._task, self._seen = task, Confusions()
        self._offered, self._by_text = Counter[str](), Confusions()
        self._samples = self._dropped = self._failed = self._passed = 0

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        self._samples += 1
        self._dropped += not score.counts["official_kept"]
        own = score.counts.get("own_right", score.counts["right"])
        self._failed += score.counts["right"] < own
        self._passed += score.counts["right"] > own
        right, picked = self._task.truth(sample), score.parsed
        if not isinstance(picked, list):
            right, picked = [right], [picked]
        for truth, pick in zip(right, picked, strict=False):
            self._seen.add(truth, pick)
        if len(self._offered) <= MOST_CLASSES:
            layouts, truth = self._task._layouts(sample), self._task._right(sample)
            self._offered.update(set(filter(None, layouts[0])))
            for layout, pick in zip(layouts, picked, strict=False):
                self._by_text.add(truth, _option(layout, pick))

    def tables(self) -> dict[str, Table]:
        right, picked, asked = self._seen.truths, self._seen.answers, self._seen.truths.total()
        rates = ["right there", "picked", "accuracy when right there"]
        rows = [
            [c, right[c] / asked, picked[c] / asked, share(self._seen.hits(c), right[c])]
            for c in LETTERS
            if right[c] or picked[c]
        ]
        note = "A model with no favourite position picks each letter as often as it is right."
        tables = {"positions": Table("By position", ["letter", *rates], rows, rates, note)}
        if classes := self._classes():
            names = sorted({*classes.truths, *filter(None, classes.answers)})
            tables["confusion"] = classes.matrix(names)
            if self._task.order == "rotate":
                tables["confusion"].note = "An item counts once for each position."
        return tables

    def findings(self) -> list[str]:
        found = self._seen.favourite("position ")
        if not found and (classes := self._classes()):
            found = classes.favourite()
        if self._dropped and self._task.uses_mmsu_scorer:
            found.append(
                f"MMSU's official scorer cannot read {self._dropped} of its {self._samples} "
                "replies, and leaves them out of its figure."
            )
        if self._failed or self._passed:
            found.append(
                f"MMAU's scorer fails {self._failed} of its replies that earmark reads as right, "
                f"and passes {self._passed} that earmark does not."
            )
        return found

    def _classes(self) -> Confusions | None:
        """The picks by option, if the options, and most of the right ones, recur across items."""
        offered, truths = self._offered, self._by_text.truths
        recurring = sum(count for text, count in truths.items() if offered[text] > 1)
        if len(offered) > min(MOST_CLASSES, offered.total() / 2) or 2 * recurring <= truths.total():
            return None
        # "Rising: the pitch goes up" is called "Rising", if that tells all the options apart.
        names = {text: text.partition(": ")[0] for text in offered}
        distinct = len(set(names.values())) == len(names)
        return self._by_text.renamed(names) if distinct else self._by_text


def _option(layout: Options, letter: str | None) -> str | None:
    return dict(zip(LETTERS, layout, strict=False)).get(letter or "")


def _letter(layout: Options, text: str) -> str:
    return LETTERS[layout.index(text)]


def _position_bias(sums: Floats) -> Floats:
    """The share of picks that would have to move for no position to be favoured."""
    picks, excess = sums[..., 0], sums[..., 1:]
    return divide(np.abs(excess).sum(axis=-1) / 2, picks)
