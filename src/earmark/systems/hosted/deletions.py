"""Deletes uploads and jobs at a service. A failed deletion is a warning, and costs no reply."""

import asyncio
import logging
from typing import TYPE_CHECKING

from earmark.data.table import listing
from earmark.systems.base import CallError, RetryError
from earmark.systems.hosted.transport.failure import GoneError
from earmark.systems.redaction import KnownKeys
from earmark.text.prose import counted

if TYPE_CHECKING:
    from earmark.systems.hosted.transport.connection import Connection

_SECONDS_EACH = 10


class Deletions:
    def __init__(self, http: "Connection") -> None:
        self._http = http
        self._tasks: set[asyncio.Task[None]] = set()
        self._failures: dict[str, str] = {}
        """Each path that is not known to be deleted, with the cause."""

    def start(self, paths: tuple[str, ...]) -> None:
        """Begin to delete the paths, in their order."""
        task = asyncio.create_task(self._delete_all(paths))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def finish(self) -> None:
        """Wait for the deletions, and tell the user of any that failed or were interrupted."""
        try:
            await asyncio.gather(*self._tasks)
        finally:
            if self._failures:
                logging.getLogger("earmark").warning(
                    "%s failed at %s, which may still hold your audio at %s. No reply was lost. "
                    "The cause: %s",
                    counted(len(self._failures), "deletion"),
                    self._http.endpoint.host,
                    listing(self._failures, 20),
                    KnownKeys().redact(next(iter(self._failures.values()))),
                )

    async def _delete_all(self, paths: tuple[str, ...]) -> None:
        for path in paths:
            self._failures[path] = "no answer came"
            try:
                async with asyncio.timeout(_SECONDS_EACH):
                    await self._delete(path)
                del self._failures[path]
            except CallError as error:
                self._failures[path] = str(error)
            except TimeoutError:
                pass

    async def _delete(self, path: str) -> None:
        for last in (False, False, True):
            try:
                async with self._http.request("DELETE", path):
                    return
            except GoneError as error:
                if error.status in (404, 410):
                    return
                raise
            except RetryError as error:
                if last:
                    raise
                await asyncio.sleep(error.wait or 0.2)
