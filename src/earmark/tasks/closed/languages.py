"""Which languages are heard: the reply must name all of them, and no other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import regex

from earmark.data.sample import Sample
from earmark.stats.metric import Metric, ratio
from earmark.systems.base import Message, Reply, Request
from earmark.tasks import outcomes, prompts
from earmark.tasks.base import Details, Score, Table, Task
from earmark.tasks.labels import share
from earmark.text.language import english_name, primary
from earmark.text.replies.mention import read_mentions
from earmark.text.replies.outcome import visible

_PROMPT = (
    "Which language or languages are spoken in this recording? "
    "Reply with their names in English, separated by commas, and nothing else."
)
# Naming a language that the data lacks must cost, or a list of all would be right every time.
_WIDESPREAD = (
    "af am ar az bg bn ca cs cy da de el en es et eu fa fi fr gl gu ha he hi hr hu hy id is it ja "
    "jv ka kk km kn ko lo lt lv ml mn mr ms my ne nl no pa pl ps pt ro ru si sk sl so sq sr sv sw "
    "ta te th tl tr uk ur uz vi yo yue zh zu"
).split()
_OTHER_NAMES = {
    "zh": ["Mandarin", "Mandarin Chinese", "Putonghua", "中文", "普通话", "汉语"],
    "yue": ["Cantonese Chinese", "Chinese Cantonese", "Yue", "粤语", "粵語"],
    "en": ["英文", "英语"],
    "es": ["Castilian", "español"],
    "fa": ["Farsi"],
    "tl": ["Filipino"],
    "de": ["Deutsch"],
    "fr": ["français"],
    "pt": ["português"],
}
_ACCENT = regex.compile(r"\b\w++[- ]accent(?:ed)?\b")


def spoken_languages(sample: Sample, column: str = "languages") -> list[str]:
    """A row's languages as primary codes, from a list or from text such as `zh, English`."""
    value = sample.fields.get(column) or []
    tags = regex.split(r"[,;+/|]", value) if isinstance(value, str) else value
    if not isinstance(tags, list):
        raise sample.fault(f"{column!r} must be a list of languages, not {value!r:.60}.")
    return list(dict.fromkeys(_code(sample, tag) for tag in tags if str(tag).strip()))


def segments(sample: Sample) -> list[tuple[str, str]]:
    """A row's `segments`, each as its language's primary code and its text."""
    parts = sample.fields.get("segments") or []
    if not isinstance(parts, list) or not all(
        isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts
    ):
        raise sample.fault('"segments" must be a list of {"language": ..., "text": ...}.')
    return [(_code(sample, part.get("language")), part["text"]) for part in parts]


def _code(sample: Sample, tag: Any) -> str:
    if not isinstance(tag, str) or not (code := primary(tag.strip())):
        raise sample.fault(f"{tag!r:.60} is not a language.")
    return code


@dataclass
class Languages(Task):
    """Without a target, the truth is the row's `languages`, or else its one `language`."""

    kind: ClassVar[str] = "languages"
    guessable: ClassVar[bool] = True

    target: str = ""
    languages: list[str] = field(default_factory=list)
    """Learned from the data."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        self.languages = sorted({code for sample in samples for code in self.truth(sample)})
        prompts.check(self.prompt, samples)

    @property
    def columns(self) -> tuple[str, ...]:
        return ("right", "clips", "found", "spoken", "named")

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (
            ratio("accuracy", "right", "clips", "higher"),
            ratio("recall", "found", "spoken", "higher"),
            ratio("precision", "found", "named", "higher"),
        )

    def truth(self, sample: Sample) -> list[str]:
        columns = [self.target] if self.target else ["languages", "language"]
        for column in columns:
            if codes := spoken_languages(sample, column):
                return sorted(codes)
        raise sample.fault(f"it names no language in {' or '.join(map(repr, columns))}.")

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        text = prompts.render(self.prompt or _PROMPT, sample)
        return Request((Message("user", (*sample.clips, text)),), row=sample.fields)

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        truth, named = set(self.truth(sample)), self._read(replies[-1].text)
        # Cantonese is Chinese too, so "Chinese (Cantonese)" names one language.
        if "yue" in named and "zh" not in truth and "mandarin" not in replies[-1].text.lower():
            named.discard("zh")
        counts = {
            "right": named == truth,
            "clips": 1,
            "found": len(named & truth),
            "spoken": len(truth),
            "named": len(named),
        }
        return Score(outcomes.outcome_of(replies[-1], bool(named)), counts, sorted(named) or None)

    def baselines(self, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
        """Chance picks among the answers that the data has; the majority gives the commonest."""
        answers = Counter(tuple(self.truth(sample)) for sample in samples)
        if not answers:
            return {}
        return {
            "chance": {"accuracy": 1 / len(answers)},
            "majority": {"accuracy": max(answers.values()) / len(samples)},
        }

    def details(self) -> Details:
        return _RecallByLanguage(self)

    @cached_property
    def _codes(self) -> dict[str, str]:
        return {english_name(code): code for code in (*_WIDESPREAD, *self.languages)}

    def _read(self, reply: str) -> set[str]:
        if bare := self._bare_codes(reply):
            return bare
        synonyms = {english_name(code): names for code, names in _OTHER_NAMES.items()}
        # Between languages a stroke means "and".
        text = _ACCENT.sub("accent", visible(reply)).replace("/", ", ")
        named = read_mentions(text, list(self._codes), synonyms)
        return {self._codes[name] for name in named}

    def _bare_codes(self, reply: str) -> set[str]:
        """A reply such as `zh, en-US`. "No" alone is not Norwegian."""
        tags = [tag.strip() for tag in regex.split(r"[,;+/\n]", reply.strip(" \n.")[:200])]
        if tags == ["no"] or not all(regex.fullmatch(r"[a-z]{2,3}(-\w+)*", tag) for tag in tags):
            return set()
        codes = {primary(tag) or "" for tag in tags}
        return codes if codes <= set(self._codes.values()) else set()


class _RecallByLanguage(Details):
    def __init__(self, task: Languages) -> None:
        self._task = task
        self._spoken, self._found, self._invented = Counter[str](), Counter[str](), Counter[str]()

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        truth, named = set(self._task.truth(sample)), set(score.parsed or ())
        self._spoken.update(truth)
        self._found.update(truth & named)
        self._invented.update(named - truth)

    def tables(self) -> dict[str, Table]:
        spoken, invented = self._spoken, self._invented
        rows = [
            [english_name(c), spoken[c], share(self._found[c], spoken[c]), invented[c]]
            for c in sorted(spoken | invented, key=english_name)
        ]
        columns = ["language", "clips", "heard", "named wrongly"]
        return {"languages": Table("Languages heard", columns, rows, rates=["heard"])}
