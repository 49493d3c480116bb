"""How far a download has come. It is told through `logging`, and the command line draws it."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("earmark.downloads")
"""Sizes and waits are warnings, so that they show in a program that has not set up logging."""

LINE_EVERY = 30.0
"""Seconds between the lines of a log."""
SMALL = 10**6
"""The download of a table of fewer bytes than this is not announced."""
_cancelled = ContextVar[threading.Event | None]("cancelled", default=None)


class Meter:
    """Counts the bytes of one job, from any thread. Its log records carry it as `meter`."""

    def __init__(self, name: str, total: int) -> None:
        self.name, self.total, self.done = name, total, 0
        self._lock = threading.Lock()
        self._said = time.monotonic()

    def __str__(self) -> str:
        return f"{size(self.done)} of {size(self.total)}"

    def add(self, count: int) -> None:
        if (cancelled := _cancelled.get()) and cancelled.is_set():
            raise InterruptedError("the run has ended")
        with self._lock:
            self.done += count
            self.total = max(self.total, self.done)
            if due := time.monotonic() - self._said >= LINE_EVERY:
                self._said = time.monotonic()
        level = logging.WARNING if due else logging.DEBUG
        log.log(level, "Downloading %s: %s", self.name, str(self), extra={"meter": self})


@contextmanager
def ending_downloads() -> Iterator[None]:
    """When the block ends, so do the downloads in its threads, which Ctrl-C does not reach."""
    token = _cancelled.set(cancelled := threading.Event())
    try:
        yield
    finally:
        cancelled.set()
        _cancelled.reset(token)


def announce(name: str, total: int, *, table: bool = False) -> Meter:
    """Say how large a download is, before it starts."""
    if not (table and total < SMALL):
        log.warning("Downloading %s: %s.", name, size(total))
    return Meter(name, total)


def size(count: int) -> str:
    """Bytes in decimal units, as the hub shows them."""
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= scale:
            return f"{count / scale:.{1 if count < 100 * scale else 0}f} {unit}"
    return f"{count} bytes"
