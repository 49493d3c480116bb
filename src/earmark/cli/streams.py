"""Standard output and error that keep working after a pipe is closed.

When `head` has read enough, the command still finishes its calls and files, and its exit status
still says how it went.
"""

import errno
import io
import os
import sys
from typing import Any

_NO_READER = errno.EINVAL if sys.platform == "win32" else errno.EPIPE


class _Outlet(io.FileIO):
    """From its first failure on, what is written to it goes nowhere."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            _discard(self.fileno())
            if error.errno != _NO_READER and self.fileno() == 1:
                raise  # The result was lost, perhaps to a full disk.
            return len(data)


def prepare_streams() -> None:
    for number, name in ((1, "stdout"), (2, "stderr")):
        old = getattr(sys, name)
        if old is None:  # It was closed, and the next file to be opened would get its number.
            _discard(number)
        elif old.isatty():
            old.reconfigure(errors="replace")
            continue
        raw = io.BufferedWriter(_Outlet(number, "w", closefd=False))
        by_line = old is None or old.line_buffering or old.write_through
        setattr(sys, name, io.TextIOWrapper(raw, old and old.encoding, "replace", None, by_line))


def _discard(number: int) -> None:
    if (null := os.open(os.devnull, os.O_WRONLY)) != number:
        os.dup2(null, number)
        os.close(null)
    os.set_inheritable(number, True)
