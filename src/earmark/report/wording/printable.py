"""Keeps text from a file or a model from controlling a terminal."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with each control code and each change of direction replaced by U+FFFD."""
    return _CONTROL.sub("\ufffd", text)
