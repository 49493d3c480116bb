"""Reads JSON as models really write it.

That is: inside prose or a code fence, with single or curly quotes, bare keys and words, Python's
constants, comments, trailing or missing commas, unescaped quotes, or the last braces missing.
Every character is visited a bounded number of times.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from earmark.text.replies.outcome import visible

_DEEPEST = 40
_OPENING = re.compile(r"[{\[]")
_SPACE = re.compile(r"(?:\s+|(?://|#\s)[^\n]*|/\*.*?(?:\*/|\Z))*+", re.S)
_BARE_KEY = re.compile(r"\w[\w .-]*+")
_BARE_VALUE = re.compile(r"(?:(?!\s//|\s#\s)[^,{}\[\]\n`])++")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?(?:[eE][+-]?[0-9]{1,3})?")
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\(?!boxed)(.)", re.S)
_ESCAPES = dict(zip("ntrbf\"'\\/", "\n\t\r\b\f\"'\\/", strict=True))
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
# A quote ends a string only where JSON could go on after it.
_GOES_ON = (
    r"(?=[ \t]*+(?:[:}\]\r\n]|/[/*]|#\s|\"[\w -]{1,40}\":|\Z"
    r"""|,\s*+(?:["'“‘{}\[\]\d/#-]|[\w -]{1,40}:|true|false|null|None|\Z)))"""
)
_STRINGS = {
    opening: re.compile(rf"((?:\\.|[^\\])*?)[{closing}]{_GOES_ON}", re.S)
    for opening, closing in {'"': '"”', "'": "'", "“": '”"', "‘": "’'"}.items()
}


class _Repeated(list[Any]):
    """The values of a key that one object gives more than once."""


def read_json(reply: str) -> Any | None:
    """The object or array that a reply gives, or None.

    Of several, it is the last that is or holds an object: earlier ones are drafts or echoes.
    """
    values = list(json_values(visible(reply)))
    return ([value for value in values if holds_object(value)] or values or [None])[-1]


def holds_object(value: Any) -> bool:
    return isinstance(value, dict) or any(isinstance(item, dict) for item in value)


def json_values(text: str, *, repeats: bool = False) -> Iterator[Any]:
    """Each outermost object or array. With `repeats`, a repeated key keeps all of its values."""
    parser = _Parser(text, repeats)
    while opening := _OPENING.search(text, parser.at):
        parser.at = opening.start()
        try:
            value = parser.value(0)
        except (_MalformedError, _CutError):
            parser.at = max(parser.at, opening.end())
        else:
            yield value


class _MalformedError(Exception):
    """This is not JSON, however kindly it is read."""


class _CutError(Exception):
    """The text ends in the middle of a member, which is therefore left out."""


class _Parser:
    def __init__(self, text: str, repeats: bool) -> None:
        self.text = text
        self.repeats = repeats
        self.at = 0

    def peek(self) -> str:
        """The next character that matters, or "" at the end of the text or of its code fence."""
        self.take(_SPACE)
        return "" if self.text.startswith("```", self.at) else self.text[self.at : self.at + 1]

    def take(self, pattern: re.Pattern[str]) -> str:
        if not (match := pattern.match(self.text, self.at)):
            raise _MalformedError
        self.at = match.end()
        return match[0].strip()

    def value(self, depth: int, bare: bool = True) -> Any:
        first = self.peek()
        if not first:
            raise _CutError
        if first in _STRINGS:
            return self.string()
        if first in "{[":
            return self.container(depth + 1)
        word = self.take(_BARE_VALUE)
        if self.at == len(self.text):
            raise _CutError
        if word.lower() in _CONSTANTS:
            return _CONSTANTS[word.lower()]
        if _NUMBER.fullmatch(word):
            return json.loads(word)
        if not bare:
            raise _MalformedError
        return word

    def string(self) -> str:
        match = _STRINGS[self.text[self.at]].match(self.text, self.at + 1)
        self.at = match.end() if match else len(self.text)
        if not match:
            raise _CutError
        return _ESCAPE.sub(_unescape, match[1])

    def container(self, depth: int) -> Any:
        if depth > _DEEPEST:
            raise _MalformedError
        members: Any = {} if self.text[self.at] == "{" else []
        self.at += 1
        try:
            while (first := self.peek()) not in ("}", "]"):
                if first == ",":
                    self.at += 1
                elif isinstance(members, dict):
                    self.member(members, depth)
                else:
                    # Bare words in outermost brackets are prose, such as "[music]".
                    members.append(self.value(depth, bare=depth > 1))
        except _CutError:
            if not members:
                raise
        else:
            self.at += 1
        return members

    def member(self, members: dict[str, Any], depth: int) -> None:
        if not (first := self.peek()):
            raise _CutError
        key = self.string() if first in _STRINGS else self.take(_BARE_KEY)
        if (colon := self.peek()) != ":":
            raise _MalformedError if colon else _CutError
        self.at += 1
        value = self.value(depth)
        if not (self.repeats and key in members):
            members[key] = value
        elif isinstance(members[key], _Repeated):
            members[key].append(value)
        else:
            members[key] = _Repeated([members[key], value])


def _unescape(match: re.Match[str]) -> str:
    if match[1] is not None:
        return _ESCAPES.get(match[1], match[0])
    # Half of a surrogate pair could not be written to any report.
    return str(json.loads(f'"{match[0]}"')).encode(errors="replace").decode()
