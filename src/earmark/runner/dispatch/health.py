"""Watches how a system's calls end, to decide when to stop it and what to tell the user."""

import time

from earmark.runner.dispatch.empty_replies import EmptyReplies
from earmark.systems.base import GarbledError, Reply, Request, RetryError, System
from earmark.systems.constraints import FreeReplies

LONGEST_WAIT = 600.0
"""A service that asks for a longer wait than this is stopped."""
_PATIENCE = 180.0
"""Seconds to wait for a rate limit that names no wait. It is enough for one that is per minute."""
_LONG_WAIT = 5.0
_OUTAGE = 32
"""With this many new requests failed in a row, a request that runs out of tries stops a system."""
_OUTAGE_SECONDS = 15.0
"""After this long, it stops even with tries left, since calls that hang could take hours."""
_GARBLED = 8
"""This many unreadable answers before any readable one suggest a wrong set-up."""


class Health:
    """What one run has seen of one system."""

    def __init__(self, system: System) -> None:
        self.empty, self._free = EmptyReplies(system), FreeReplies(system)
        self._answered = False
        self._garbled = self._failed_in_a_row = 0
        self._failing_since = self._wait_shown = 0.0

    def answered(self, request: Request, number: int, reply: Reply) -> None:
        """Take in a reply, whether stored or new, with its number in the store."""
        self._answered = True
        self.empty.add(request, number, reply)
        self._free.add(request, number, reply)

    def warnings(self) -> list[str]:
        """What the report should say of the system."""
        return [words for words in (self.empty.warning(), self._free.warning()) if words]

    def succeeded(self) -> None:
        self._failed_in_a_row = 0

    def failed(self, error: RetryError, *, first: bool) -> None:
        """Take in a failed try. `first` says that its request had not failed before."""
        if not self._failed_in_a_row:
            self._failing_since = time.monotonic()
        self._failed_in_a_row += first
        self._garbled += isinstance(error, GarbledError)

    def reason_to_stop(
        self, error: RetryError, last: bool, waited: float, concurrency: int
    ) -> str | None:
        """`last` says that the request has no try left, and `waited` is as in `wait_to_show`."""
        if (error.wait or 0) > LONGEST_WAIT:
            return f"{error} (it asks us to wait {error.wait:.0f} s)"
        if error.throttled and waited > _PATIENCE:
            return f"{error} (a rate limit, which did not lift in {_PATIENCE:g} s)"
        # Failures may come back sooner than answers do, so more calls in flight need more proof.
        if not self._answered and self._garbled >= _GARBLED + concurrency // 2:
            return f"none of its replies could be read, so check the model and the address. {error}"
        if self._failed_in_a_row >= _OUTAGE and (last or self._is_down(error)):
            return f"every request is failing: {error}"
        return None

    def wait_to_show(self, error: RetryError, waited: float) -> str | None:
        """The length of a wait in words, if it is long and well over any that was shown before.

        `waited` is the seconds of pauses, since the last success, that the service did not name.
        """
        unnamed = error.throttled and not error.wait and waited >= _LONG_WAIT
        seconds = _PATIENCE if unnamed else error.wait or 0
        if seconds < max(_LONG_WAIT, 1.5 * self._wait_shown):
            return None
        self._wait_shown = seconds
        return f"up to {seconds:g} s" if unnamed else f"{seconds:.0f} s"

    def _is_down(self, error: RetryError) -> bool:
        if error.throttled or error.wait:
            return False
        # Each garbled try is paid for, so such an outage is not waited out.
        lasting = time.monotonic() - self._failing_since > _OUTAGE_SECONDS
        return lasting or isinstance(error, GarbledError)
