"""Notices a system that answers nothing to nearly everything, which a wrong set-up causes."""

import os
from dataclasses import replace

from earmark.systems.base import Reply, Request, System

_ALLOW = "EARMARK_ALLOW_EMPTY"
_NEARLY_ALL = 0.9
_TO_WARN, _TO_STOP, _MOST = 5, 20, 200
"""The replies needed for a warning, those needed to stop a system, and the most looked at."""


def with_may_be_empty(request: Request, reference: object, condition: str) -> Request:
    """The request, marked if its clip is degraded or its reference says that it is silent."""
    silent = reference == [] or (isinstance(reference, str) and not reference.strip())
    return replace(request, may_be_empty=True) if silent or condition != "clean" else request


class EmptyReplies:
    """Watches one system's replies, stored or new, so that a rerun decides the same."""

    def __init__(self, system: System) -> None:
        self._paid = not system.local
        # A model that cannot hear may still read, so questions without audio are counted apart.
        self._seen: dict[str, dict[int, bool]] = {"clips": {}, "questions": {}}
        self.alarm: str | None = None
        """What to tell the user, once there are enough replies to be sure."""

    def add(self, request: Request, number: int, reply: Reply) -> None:
        """`number` is the reply's number in the store, so that each reply counts once."""
        seen = self._seen["clips" if request.clips else "questions"]
        if len(seen) < _MOST and not request.may_be_empty:
            # A refusal is an answer, and in a test of safety it is the right one.
            declined = reply.finish in ("refusal", "blocked")
            seen[number] = not (reply.text.strip() or reply.audio or reply.segments or declined)
            self._paid |= bool(reply.cost)
            self.alarm = self.warning(_TO_STOP)

    def reason_to_stop(self) -> str | None:
        """A free local system is never stopped, since it may be an empty baseline on purpose."""
        if self.alarm and self._paid and os.environ.get(_ALLOW, "") in ("", "0"):
            return f"{self.alarm} If nothing is the right answer, set {_ALLOW}=1 to go on."
        return None

    def warning(self, least: int = _TO_WARN) -> str | None:
        for kind, seen in self._seen.items():
            if len(seen) >= least and (empty := sum(seen.values())) >= _NEARLY_ALL * len(seen):
                return (
                    f"it answered nothing to {empty} of its first {len(seen)} {kind}. The set-up "
                    "is a likelier cause than the model: check the model's name, its settings, the "
                    "language and the audio's channel. --fresh replaces the stored replies."
                )
        return None
