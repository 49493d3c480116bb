"""Speech translation, scored by chrF and BLEU."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import regex

from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.stats.metric import Metric
from earmark.systems.base import Reply, Request
from earmark.tasks import outcomes, prompts
from earmark.tasks.base import Score, Task
from earmark.tasks.labels import references_of
from earmark.tasks.open_ended import ngrams
from earmark.text.language import canonical, english_name, primary
from earmark.text.replies.outcome import visible

PROMPT = "Translate what is said into {into}. Reply with the translation and nothing else."

_ENOUGH_TEXT = 100_000
_TOKENIZERS = {"zh": "zh", "yue": "zh"} | dict.fromkeys(("ja", "th", "lo", "km", "my"), "char")


@dataclass
class Translate(Task):
    """Case and punctuation count, as they do in sacreBLEU."""

    kind: ClassVar[str] = "translate"
    metric_names: ClassVar[Mapping[str, str]] = {"chrf": "chrF", "bleu": "BLEU"}

    into: str | None = None
    """The references' language. Without it English, or Chinese or Japanese by their script."""
    rank_by: Literal["chrf", "bleu"] = "chrf"

    def prepare(self, samples: Sequence[Sample]) -> None:
        text = ""
        for sample in samples:
            references = references_of(sample, self.target)
            if len(text) < _ENOUGH_TEXT:
                text += "".join(references)
        written = self.into or _by_script(text[:_ENOUGH_TEXT])
        if (tag := canonical(written)) is None:
            raise InputError(f"`into` must be a language, such as de or German, not {written!r}.")
        self.into = tag
        prompts.check(self.prompt, samples, ("into",))

    @property
    def columns(self) -> tuple[str, ...]:
        return ngrams.CHRF_COLUMNS + ngrams.BLEU_COLUMNS

    @property
    def metrics(self) -> tuple[Metric, ...]:
        chrf = Metric("chrf", ngrams.CHRF_COLUMNS, ngrams.chrf, "higher")
        bleu = Metric("bleu", ngrams.BLEU_COLUMNS, ngrams.bleu, "higher")
        return (bleu, chrf) if self.rank_by == "bleu" else (chrf, bleu)

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        text = prompts.render(self.prompt or PROMPT, sample, into=english_name(self.into or "en"))
        return prompts.request(sample, text, self.target)

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        text, references = visible(replies[0].text), references_of(sample, self.target)
        counts = ngrams.chrf_counts(text, references)
        counts |= ngrams.bleu_counts(text, references, self._tokenizer)
        return Score(outcomes.of_free_text(replies[0], text, references), counts, text or None)

    def signature(self) -> dict[str, str]:
        return {"into": self.into or "en", "tokenizer": self._tokenizer}

    @property
    def _tokenizer(self) -> str:
        return _TOKENIZERS.get(primary(self.into or "en") or "", "13a")


def _by_script(text: str) -> str:
    han, kana, letters = (
        len(regex.findall(script, text))
        for script in (r"\p{Han}", r"[\p{Hiragana}\p{Katakana}]", r"\p{L}")
    )
    if 2 * (han + kana) <= letters:
        return "en"
    return "ja" if 10 * kana > han else "zh"
