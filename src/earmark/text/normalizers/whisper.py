"""Whisper's two published normalisers, for figures that must match a paper or a leaderboard."""

import re
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

from earmark.text.scripts import break_marks

# The whisper-normalizer package is OpenAI's code plus these rules of its own.
_UNPUBLISHED = (r"\bkinda\b", r"\bsorta\b", r"\bdunno\b", r"\bcause\b")
_LONG_GAP = re.compile(r"\s{100,}")
# Python converts no more than 4,300 digits to a number, and Whisper's reader would fail on them.
_LONG_NUMBER = re.compile(r"\d{1000}(?=\d)")


def whisper_normalizer(english: bool) -> Callable[[str], str]:
    """`EnglishTextNormalizer` or `BasicTextNormalizer`, as OpenAI released them."""
    published = published_english() if english else _module("basic").BasicTextNormalizer()
    return lambda text: published(without_slow_runs(text))


def published_english() -> Any:
    published = _module("english").EnglishTextNormalizer()
    for rule in _UNPUBLISHED:
        published.replacers.pop(rule, None)
    return published


def _module(name: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A docstring of the package has a bad escape.
        return import_module(f"whisper_normalizer.{name}")


def without_slow_runs(text: str) -> str:
    """Text with the same words, on which the published patterns do not take quadratic time.

    They search to the end from every bracket that is never closed. Such a bracket ends up as a
    space, like any other symbol.
    """
    if len(text) <= 1000:
        return text
    for openers, closers in (("<[", ">]"), ("(", ")")):
        end = max(map(text.rfind, closers)) + 1
        text = text[:end] + text[end:].translate(dict.fromkeys(map(ord, openers), "|"))
    return _LONG_NUMBER.sub(r"\g<0> ", _LONG_GAP.sub("  ", break_marks(text)))
