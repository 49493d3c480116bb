"""A reply's key: a hash of all that could change it, and of nothing else."""

from earmark.hashing import digest
from earmark.systems.base import Message, Request, System


def as_sent(system: System, request: Request) -> Request:
    """The request without what the system may not see or cannot use."""
    if system.reads:
        messages, instructions = request.messages, request.instructions
    else:
        messages, instructions = (Message("user", request.clips),), None
    return Request(
        messages,
        instructions,
        request.language,
        request.keywords,
        request.transcription,
        request.timed,
    )


class Question:
    """A request whose share of a key is worked out once, however many systems are asked it."""

    __slots__ = ("_contents", "request")

    def __init__(self, request: Request) -> None:
        self.request = request
        self._contents: dict[bool, tuple[object, ...]] = {}

    def key(self, system: System, identity: str) -> str:
        """Users' stores are found by this: a change to it would make them pay for all again."""
        if system.reads not in self._contents:
            self._contents[system.reads] = _content(as_sent(system, self.request))
        variant = system.variant(self.request)
        return digest(identity, *self._contents[system.reads], *([variant] if variant else []))


def _content(request: Request) -> tuple[object, ...]:
    turns = [
        [m.role, [p if isinstance(p, str) else {"audio": p.digest()} for p in m.parts]]
        for m in request.messages
    ]
    return (
        turns,
        request.instructions,
        request.language,
        request.keywords,
        request.transcription,
        request.timed,
    )
