"""A multiple-choice reply as the scorer of MMAU, which MMAR shares, judges it."""

import re
from collections.abc import Iterable

NOTE = (
    "Accuracy follows MMAU's scorer: a reply must have every word of the right option, and no word "
    "that only other options have. So a bare letter is wrong. Nothing is guessed, whereas "
    "lmms-eval picks a letter at random when it cannot read one."
)


def passes(reply: str, right: str, options: Iterable[str | None]) -> bool:
    """The reply is taken whole, so reasoning that names another option fails it."""
    given, wanted = _words(reply), _words(right)
    offered = _words(" ".join(filter(None, options)))
    return bool(given) and wanted <= given and given & offered <= wanted


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
