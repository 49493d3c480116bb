"""A value for each sample, kept in a temporary file, so that a million take little memory."""

import os
import pickle
import threading
import weakref
from array import array
from tempfile import TemporaryFile
from typing import IO, TypeVar

from earmark.data.storage.packed import LazySequence

T = TypeVar("T")

IN_MEMORY = 16 * 2**20
"""The bytes up to which no file is made."""


class Spool:
    """One file that several columns share. It has no name, and goes when they do.

    A forked process may read it, and a small one may be pickled.
    """

    def __init__(self, data: bytes = b"") -> None:
        self._memory, self._size = bytearray(data), len(data)
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Spool"], tuple[bytes]]:
        return Spool, (self.whole(),)

    def write(self, data: bytes) -> int:
        """Add bytes at the end, and return where they start."""
        with self._lock:
            start = self._size
            self._size += len(data)
            if self._size <= IN_MEMORY:
                self._memory += data
                return start
            if self._file is None:
                self._file = TemporaryFile(prefix="earmark-")  # noqa: SIM115
                weakref.finalize(self, self._file.close)
                self._file.write(self._memory)
                self._memory.clear()
            self._file.seek(start)
            self._file.write(data)
            self._file.flush()
        return start

    def read(self, start: int, length: int) -> bytes:
        with self._lock:
            if self._file is None:
                return bytes(self._memory[start : start + length])
            if hasattr(os, "pread"):  # Forked processes share the file's position.
                return os.pread(self._file.fileno(), length, start)
            self._file.seek(start)
            return self._file.read(length)

    def whole(self) -> bytes:
        return self.read(0, self._size)


class Spooled(LazySequence[T | None]):
    """A column of a fixed length, which is None wherever nothing was put."""

    def __init__(self, spool: Spool, size: int) -> None:
        self._spool = spool
        self._starts, self._lengths = array("q", [0]) * size, array("I", [0]) * size

    def __len__(self) -> int:
        return len(self._starts)

    def __setitem__(self, index: int, value: T) -> None:
        data = pickle.dumps(value)
        self._starts[index], self._lengths[index] = self._spool.write(data), len(data)

    def paste(self, start: int, other: "Spooled[T]") -> None:
        """Copy in a short column that has a spool to itself, from the index `start`."""
        shift, rows = self._spool.write(other._spool.whole()), slice(start, start + len(other))
        self._starts[rows] = array("q", [place + shift for place in other._starts])
        self._lengths[rows] = other._lengths

    def at(self, index: int) -> T | None:
        if not (length := self._lengths[index]):
            return None
        value: T = pickle.loads(self._spool.read(self._starts[index], length))
        return value

    def has(self, index: int) -> bool:
        return bool(self._lengths[index])
