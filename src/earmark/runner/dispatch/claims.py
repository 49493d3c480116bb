"""Keeps two runs on one store from paying for the same call at the same time."""

import asyncio
import errno
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl


class Claims:
    """A claim is a lock on one byte of a file, so the system lifts it when its process dies.

    Where there are no such locks, a claim always succeeds, and a call may be made twice.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / "claims.lock"
        self._file: int | None = None

    @asynccontextmanager
    async def hold(self, key: str) -> AsyncIterator[None]:
        byte = int(key[:15], 16)
        while not self._lock(byte):  # noqa: ASYNC110 (another process cannot set an event)
            await asyncio.sleep(0.1)
        try:
            yield
        finally:
            if sys.platform != "win32" and self._file is not None:
                with suppress(OSError):
                    fcntl.lockf(self._file, fcntl.LOCK_UN, 1, byte)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)

    def _lock(self, byte: int) -> bool:
        if sys.platform != "win32":
            try:
                if self._file is None:
                    self._file = os.open(self._path, os.O_CREAT | os.O_RDWR, 0o666)
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
            except OSError as error:
                return self._file is None or error.errno not in (errno.EACCES, errno.EAGAIN)
        return True
