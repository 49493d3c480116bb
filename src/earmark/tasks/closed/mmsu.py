"""A multiple-choice reply as the official scorer of MMSU reads it."""

_LETTERS = tuple("ABCD")


def letter(reply: str) -> str | None:
    """The first character if it is A to D, or else the last but one, or else None."""
    text = reply.strip().replace("\n", "")
    return next((c for c in (text[:1], text[-2:-1]) if c in _LETTERS), None)


def is_counted(reply: str) -> bool:
    """Whether the reply is in the denominator. An unreadable one is only if empty or "None"."""
    return reply.strip() in ("", "None") or letter(reply) is not None
