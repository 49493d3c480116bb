"""The spans of a code-switched reference, and what a transcript made of each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import Literal

import regex

from earmark.text.align import align

Fate = Literal["kept", "translated", "dropped"]

_SCRIPTS = {
    "Han": "zh yue ja",
    "Hangul": "ko",
    "Cyrillic": "ru uk bg be kk ky mk mn sr tg",
    "Arabic": "ar fa ur ps sd ckb",
    "Devanagari": "hi mr ne",
    "Bengali": "bn as",
    "Gurmukhi": "pa",
    "Gujarati": "gu",
    "Oriya": "or",
    "Tamil": "ta",
    "Telugu": "te",
    "Kannada": "kn",
    "Malayalam": "ml",
    "Sinhala": "si",
    "Thai": "th",
    "Lao": "lo",
    "Khmer": "km",
    "Myanmar": "my",
    "Greek": "el",
    "Hebrew": "he yi",
    "Armenian": "hy",
    "Georgian": "ka",
    "Ethiopic": "am ti",
    "Latin": "",
}
_SCRIPT_OF = {code: name for name, codes in _SCRIPTS.items() for code in codes.split()}
# Japanese mixes Han with kana, which count as one script here.
_LETTER = regex.compile(
    "|".join(rf"(?P<{name}>\p{{{name}}})" for name in _SCRIPTS).replace(
        r"\p{Han}", r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
    )
)
# Where two languages share a script, their commonest words tell them apart.
_COMMON = {
    code: frozenset(words.split())
    for code, words in {
        "en": "the a an and of to in is are was were that it for with on as this by from have has "
        "not be i you we they but or at will can my",
        "de": "der die das und ist sind nicht ein eine zu den dem von mit für auf ich wir sie es "
        "in im auch werden wird",
        "es": "el la los las de del y en que un una es son por con para no se su al lo como más a",
        "fr": "le la les de des du et en un une est sont que qui pour dans pas sur au il je nous à",
        "it": "il lo la gli le di che e un una è sono per con non del della in si al a",
        "nl": "de het een en van is zijn niet dat op te met voor ik we er ook in",
        "pt": "o a os as de do da dos das e em um uma é são que para com não no na por se mais",
        "id": "yang dan di ini itu dengan untuk tidak dari ke saya akan ada adalah",
        "ms": "yang dan di ini itu dengan untuk tidak dari ke saya akan ada adalah",
        "tl": "ang ng mga sa na ay at ako hindi ko ka si para",
        "tr": "bir ve bu da de için ile çok ben değil var ama",
        "pl": "i w nie na się z to że do jest jak ale po",
        "vi": "và là của có không tôi một được trong cho này những",
    }.items()
}


@dataclass(slots=True)
class LanguageSpan:
    """A run of reference tokens in one language, and how a reply rendered them."""

    language: str
    """A primary code or, where the row names no language that fits, the script's name."""
    ref_tokens: list[str]
    errors: list[int] = field(default_factory=list)
    """For each token: its own error, and the insertions beside it."""
    right: int = 0
    instead: list[str] = field(default_factory=list)
    """The reply's tokens in this place that are not the reference's."""

    @property
    def fate(self) -> Fate:
        if (self.right + len(self.instead)) * 4 < len(self.ref_tokens):
            return "dropped"
        lost = self.right * 2 < len(self.ref_tokens)
        return "translated" if lost and self._in_another_language() else "kept"

    def _in_another_language(self) -> bool:
        written = _main_script(self.instead)
        if written != _main_script(self.ref_tokens):
            return written is not None
        if self.language not in _COMMON:
            return False
        votes = {code: sum(w in common for w in self.instead) for code, common in _COMMON.items()}
        return max(votes.values()) >= votes[self.language] + 2


def language_script(code: str) -> str:
    return _SCRIPT_OF.get(code, "Latin")


def by_script(tokens: Sequence[str], languages: Sequence[str]) -> list[LanguageSpan]:
    """Spans told by their script. A number stays with the words before it."""
    sharing = Counter(map(language_script, languages))
    names = {script: code for code in languages if sharing[script := language_script(code)] == 1}
    scripts = [_script(token) for token in tokens]
    current = next(filter(None, scripts), "Latin")
    marked = [
        (current := script or current, token) for script, token in zip(scripts, tokens, strict=True)
    ]
    return [
        LanguageSpan(names.get(script, script), [token for _, token in run])
        for script, run in groupby(marked, key=lambda pair: pair[0])
    ]


def compare(spans: Sequence[LanguageSpan], hyp_tokens: Sequence[str]) -> None:
    """Share the fewest edits out among the spans' tokens."""
    places = [(span, index) for span in spans for index in range(len(span.ref_tokens))]
    for span in spans:
        span.errors = [0] * len(span.ref_tokens)
    steps, at = align([span.ref_tokens[index] for span, index in places], hyp_tokens), 0
    for right, group in groupby(steps, key=lambda step: step.op == "equal"):
        run = list(group)
        # An insertion belongs to the wrong tokens beside it, or else to the token before.
        owner = at if any(step.reference for step in run) else max(0, at - 1)
        for step in run:
            if step.reference:
                owner, at = at, at + 1
            span, index = places[owner]
            span.right += right
            span.errors[index] += not right
            if step.reply and not right:
                span.instead.append(step.reply)


@lru_cache(maxsize=65_536)
def _script(token: str) -> str | None:
    letter = _LETTER.search(token)
    return letter.lastgroup if letter else None


def _main_script(tokens: Sequence[str]) -> str | None:
    counts = Counter(filter(None, map(_script, tokens)))
    return counts.most_common(1)[0][0] if counts else None
