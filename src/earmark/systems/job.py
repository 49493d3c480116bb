"""A service's unfinished work on one request, which a later try or run can collect."""

from collections.abc import Callable, Mapping
from typing import Any


class Job:
    """A system's notes on such work. The runner keeps them in the store until the reply is there.

    A system that sets `has_jobs` finds one in `Request.job`.
    """

    def __init__(
        self,
        notes: Mapping[str, Any] | None = None,
        save: Callable[[Mapping[str, Any]], None] = lambda _: None,
    ) -> None:
        self.notes = dict(notes or {})
        self.inherited = bool(notes)
        """An earlier run began the work, so its latency is unknown."""
        self.private: dict[str, Any] = {}
        """What later tries of this run need, and the store must not hold: a signed URL, say."""
        self._save = save

    def note(self, **values: Any) -> None:
        """Store JSON values, such as the job's id, before going on."""
        self.notes |= values
        self._save(self.notes)

    def clear(self) -> None:
        """There is nothing to collect, so the next try starts anew."""
        self.notes, self.private, self.inherited = {}, {}, False
        self._save(self.notes)
