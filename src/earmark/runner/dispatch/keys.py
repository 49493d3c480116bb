"""A reply's key: a hash of all that could change it, and of nothing else."""

from dataclasses import replace

from earmark.hashing import changed, digest
from earmark.systems.base import AnySystem, Message, Request, System
from earmark.systems.constraints import unconstrained

_BY_POSITION = ("instructions", "language", "keywords", "transcription", "timed")
"""The first keys held these fields in this order, so it never changes. Others go in by name."""


def as_sent(system: System, request: Request) -> Request:
    """The request without what the system may not see or cannot use."""
    if request.constrained and not system.constrains:
        request = unconstrained(request)
    # Asking for what a service cannot give changes no reply, so it must not change the key.
    if request.speakers and system.names_speakers is False and not system.local:
        request = replace(request, speakers=False)
    if request.word_times and system.gives_times is False and not system.local:
        request = replace(request, word_times=False)
    request = with_end_of_turn(system, request)
    if system.reads or request.speech:
        return replace(request, helper=None, row={}, earlier=None)
    messages = (Message("user", request.clips),)
    return replace(request, messages=messages, instructions=None, helper=None, row={})


def with_end_of_turn(system: AnySystem, request: Request) -> Request:
    """A live request with the system's own setting, unless earmark is to end the turn."""
    if request.live is None or request.live.mode == "forced":
        return request
    return replace(request, live=replace(request.live, end_of_turn=system.end_of_turn))


class KeyedRequest:
    """A request that keeps its own part of a key, so that all systems can share that work."""

    __slots__ = ("_contents", "request")

    def __init__(self, request: Request) -> None:
        self.request = request
        self._contents: dict[tuple[float | None, ...], list[object]] = {}

    def key(self, system: System, identity: str) -> str:
        """Stored replies are found by this key. Changing it would make users pay for them again."""
        gives = (system.local, system.gives_times, system.names_speakers, system.end_of_turn)
        if (kind := (system.reads, system.constrains, *gives)) not in self._contents:
            self._contents[kind] = _content(as_sent(system, self.request))
        variant = system.variant(self.request)
        return digest(identity, *self._contents[kind], *([variant] if variant else []))


def _content(request: Request) -> list[object]:
    turns = [_turn(message) for message in request.messages]
    positional = [getattr(request, name) for name in _BY_POSITION]
    return [turns, *positional, *_by_name(request, ("messages", *_BY_POSITION))]


def _turn(message: Message) -> list[object]:
    parts = [part if isinstance(part, str) else {"audio": part.digest()} for part in message.parts]
    return [message.role, parts, *_by_name(message, ("role", "parts"))]


def _by_name(instance: Message | Request, known: tuple[str, ...]) -> list[object]:
    named = {name: value for name, value in changed(instance).items() if name not in known}
    return [named] if named else []
