"""A user's own replacements: whole words or phrases, in any case."""

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import regex

from earmark.errors import InputError
from earmark.text.scripts import UNSPACED, Memo, fold

_LETTER = rf"[\w--[{UNSPACED}]]"
_PIECE = regex.compile(rf"{_LETTER}+|\S", regex.V1)
"""A word, or any other character. A match starts where one does."""
# A match ends neither inside a word nor before the 't of "don't".
_END = regex.compile(rf"(?:(?<!{_LETTER})|(?!{_LETTER}))(?!['’][tT]\b)", regex.V1)
_GAP = regex.compile(r"(?<=\w)[\s-]+(?=\w)")


@dataclass
class _Phrase:
    text: str

    @cached_property
    def pattern(self) -> "regex.Pattern[str]":
        """Compiled when a text first has the phrase's words, as most phrases never turn up."""
        words = _GAP.split(self.text.replace("’", "'"))
        pattern = r"[\s\-]+".join(map(regex.escape, words)).replace("'", "['’]")
        return regex.compile(pattern, regex.V1 | regex.I)


@dataclass(slots=True)
class _Trie:
    """The phrases that end at a piece, and the pieces that may follow it."""

    phrases: list[_Phrase] = field(default_factory=list)
    following: dict[str, "_Trie"] = field(default_factory=dict)


class Replacer:
    """Replaces in one pass, the longest phrase first, so that no rule sees another's output.

    Phrases are looked up by their words, so the time for a text does not grow with their number.
    """

    def __init__(self, replacements: Mapping[str, str]) -> None:
        for phrase, new in replacements.items():
            if not isinstance(phrase, str) or not phrase.strip() or not isinstance(new, str):
                raise InputError(
                    f"The replacement {phrase!r} to {new!r} needs a word or phrase to find, "
                    "and text to put in its place."
                )
        self._table = {_key(phrase): _spaced(phrase, new) for phrase, new in replacements.items()}
        self._trie = _Trie()
        forms = {unicodedata.normalize(f, p.strip()) for p in replacements for f in ("NFC", "NFD")}
        for form in forms:
            first, *rest = map(_caseless, _PIECE.findall(form))
            node = self._trie
            # A hyphen may stand for a space, so it is left to the phrase's pattern.
            for piece in (first, *(piece for piece in rest if piece != "-")):
                node = node.following.setdefault(piece, _Trie())
            node.phrases.append(_Phrase(form))

    def __call__(self, text: str) -> str:
        out: list[str] = []
        done = 0
        for start, phrases in self._candidates(text):
            if start >= done and (found := _longest(phrases, text, start)):
                out += text[done:start], self._table.get(_key(found), found)
                done = start + len(found)
        return "".join([*out, text[done:]])

    def _candidates(self, text: str) -> Iterator[tuple[int, list[_Phrase]]]:
        """Each place at which the pieces of some phrases start, and those phrases."""
        written = _PIECE.findall(text)
        pieces = list(map(_caseless, written))
        if self._trie.following.keys().isdisjoint(pieces):
            return
        words = [piece for piece in pieces if piece != "-"]
        end = after = 0
        for as_written, piece in zip(written, pieces, strict=True):
            start = text.index(as_written, end)
            end, after = start + len(as_written), after + (piece != "-")
            node, at, phrases = self._trie.following.get(piece), after, list[_Phrase]()
            while node:
                phrases += node.phrases
                node, at = node.following.get(words[at]) if at < len(words) else None, at + 1
            if phrases:
                yield start, phrases


def _longest(phrases: list[_Phrase], text: str, start: int) -> str | None:
    """The text that the longest of the phrases matches at `start`."""
    for phrase in sorted(phrases, key=lambda phrase: (-len(phrase.text), phrase.text)):
        if (found := phrase.pattern.match(text, start)) and _END.match(text, found.end()):
            return found[0]
    return None


def _spaced(phrase: str, replacement: str) -> str:
    """A sign clings to its neighbours, as in 5€, but the word for it must not."""
    is_sign = not any(map(str.isalnum, phrase)) and any(map(str.isalpha, replacement))
    return f" {replacement} " if is_sign else replacement


def _key(phrase: str) -> str:
    return _GAP.sub(" ", fold(phrase.strip())).replace("ı", "i")


_caseless = Memo[str, str](
    lambda piece: piece.casefold().replace("ı", "i").replace("\u0307", "").replace("’", "'")
).__getitem__
"""One form for all the pieces that a pattern takes for the same."""
