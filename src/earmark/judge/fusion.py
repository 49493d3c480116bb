"""The labels of a pair of replies, and the rules that make one verdict of three dimensions."""

from collections.abc import Callable

from earmark.errors import InputError, suggest

DIMENSIONS = ("content", "voice_quality", "paralinguistics")
QUESTIONS = (*DIMENSIONS, "overall")
"""What people are asked. A judge rates the dimensions only, and a rule gives its overall label."""

ACCEPTABLE = {"1": (1, 0), "2": (0, 1), "both_good": (1, 1), "both_bad": (0, 0)}
"""Each label, read as whether the first and the second reply are acceptable."""
LABELS = tuple(ACCEPTABLE)
WINNERS = ("1", "2")


def fuse(content: str, voice_quality: str, paralinguistics: str, rule: str = "speakbench") -> str:
    """The overall label, from the label of each dimension.

    A label is `"1"`, `"2"`, `"both_good"` or `"both_bad"`. `rule` is `speakbench` (content first),
    `s2s-arena` (content and delivery must both be acceptable) or `majority`. Raises `InputError`
    for an unknown label or rule.
    """
    check_rule(rule)
    for name, label in zip(DIMENSIONS, (content, voice_quality, paralinguistics), strict=True):
        if label not in LABELS:
            raise InputError(f"{name} is {label!r}. Choose from: {', '.join(map(repr, LABELS))}.")
    return RULES[rule](content, voice_quality, paralinguistics)


def check_rule(rule: str) -> None:
    if rule not in RULES:
        raise InputError(f"There is no fusion rule {rule!r}. {suggest(str(rule), RULES)}")


def swapped(label: str) -> str:
    """The label of the same two replies in the other order."""
    return {"1": "2", "2": "1"}.get(label, label)


def question_key(name: str, question: str) -> str:
    """The key of a figure for one question: `accuracy` for overall, or `accuracy_content`."""
    return name if question == "overall" else f"{name}_{question}"


def _lead(content: str, voice: str, delivery: str) -> str:
    return next((label for label in (content, delivery, voice) if label in WINNERS), content)


def _content_first(content: str, voice: str, delivery: str) -> str:
    return "both_bad" if content == delivery == "both_bad" else _lead(content, voice, delivery)


def _capped(content: str, voice: str, delivery: str) -> str:
    limits = (ACCEPTABLE[label] for label in (_lead(content, voice, delivery), content, delivery))
    least = tuple(map(min, *limits))
    return next(label for label in LABELS if ACCEPTABLE[label] == least)


def _majority(content: str, voice: str, delivery: str) -> str:
    """The label that two dimensions share. When all three differ, content's stands."""
    return voice if voice == delivery else content


RULES: dict[str, Callable[[str, str, str], str]] = {
    "speakbench": _content_first,
    "s2s-arena": _capped,
    "majority": _majority,
}
