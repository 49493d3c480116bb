"""Whisper's tokens: languages, prompts and text."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tokenizers import Tokenizer

from earmark.systems.timed_words import Token
from earmark.text.language import primary

POSITIONS = 448
_MOST_KEYWORD_TOKENS = POSITIONS // 2 - 1
# Whisper's own codes, and close kin for a model that lacks the language: before large-v3,
# Cantonese was trained as Chinese.
_OTHER_CODES = {"jv": "jw", "he": "iw", "nb": "no", "yue": "zh"}
# Speech in these takes several tokens a letter. Fast speech in the others stays under 16 a second.
_LONGHAND = frozenset(
    "am as bn bo gu hi hy ka km kn lo ml mr my ne pa sa sd si ta te th yi".split()
)


def language_code(tag: str | None, is_known: Callable[[str], bool]) -> str | None:
    """Whisper's code for a BCP-47 tag, or None if the language must be detected."""
    code = primary(tag) if tag else None
    return next(filter(is_known, (code, _OTHER_CODES.get(code, code))), None) if code else None


def most_tokens(language: str | None, seconds: float) -> int:
    """The most tokens that speech of this length can need. A decode that goes on is a loop."""
    return 32 + round(seconds * (64 if language is None or language in _LONGHAND else 16))


class Vocabulary:
    def __init__(self, folder: Path, multilingual: bool) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True  # A key term stays text, whatever it spells.
        self._multilingual = multilingual
        self._end = self._id("endoftext")
        self._languages = range(self._id("startoftranscript") + 1, self._id("translate"))

    def language(self, tag: str | None) -> str | None:
        if not self._multilingual:
            return "en"
        token = self._tokenizer.token_to_id
        return language_code(tag, lambda code: token(f"<|{code}|>") in self._languages)

    def context(self, keywords: tuple[str, ...]) -> tuple[int, ...]:
        """Key terms as text that came before the clip: as many whole ones as fit, in order."""
        tokens: list[int] = []
        for keyword in keywords:
            text = f", {keyword}" if tokens else f" {keyword}"
            more = self._tokenizer.encode(text, add_special_tokens=False).ids
            if len(tokens) + len(more) > _MOST_KEYWORD_TOKENS:
                break
            tokens += more
        return (self._id("startofprev"), *tokens) if tokens else ()

    def prompt(self, context: tuple[int, ...], language: str) -> list[int]:
        task = (language, "transcribe") if self._multilingual else ()
        return [*context, *map(self._id, ("startoftranscript", *task, "notimestamps"))]

    def limit(self, prompt: list[int], language: str, seconds: float) -> int:
        return min(POSITIONS - len(prompt), most_tokens(language, seconds))

    def text(self, tokens: list[int]) -> str:
        return self._decoded(tokens).strip()

    def timed(self, tokens: list[int], times: Sequence[float]) -> Iterator[Token]:
        """The tokens as text. Those that hold part of a character are joined."""
        # The last token of a full decoder has no time of its own.
        times = [*times, *[times[-1]] * (len(tokens) + 1 - len(times))]
        first = 0
        for last in range(1, len(tokens) + 1):
            text = self._decoded(tokens[first:last])
            if not text.endswith("\ufffd") or last == len(tokens):
                yield Token(text, times[first], times[last])
                first = last

    def _decoded(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode([token for token in tokens if token < self._end]))

    def _id(self, name: str) -> int:
        token: int | None = self._tokenizer.token_to_id(f"<|{name}|>")
        if token is None:
            raise ValueError(f"the tokenizer lacks <|{name}|>")
        return token
