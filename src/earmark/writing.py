"""Writes a file whole or not at all."""

import errno
import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from earmark.errors import InputError

_MOST_LINKS = 40


def lock_for(path: Path) -> AbstractContextManager[object]:
    """The lock of a file that several processes change, which may reach it by different links."""
    from filelock import FileLock

    real = Path(os.path.realpath(path))
    return FileLock(real.with_name(f".{real.name}.lock"))


def write_file(path: Path, pieces: Iterable[bytes], *, sync: bool = True) -> None:
    """Put `pieces` at `path`, making its folder. After any failure, an old file is as it was.

    A symbolic link is followed, and a replaced file keeps its mode and owner. A device, a pipe or
    an open descriptor cannot be replaced, so it is written to. Without `sync` the disk is not
    waited for, which suits a cache of many small files. Raises `OSError`.
    """
    number = descriptor(path)
    if number is not None or (path.exists() and not path.is_file()):
        with path.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as stream:
            stream.writelines(pieces)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    # A file can be writable where it cannot be replaced: in a read-only folder, or mounted alone
    # into a container. Only there is the finished draft copied over it.
    fixed = target.exists() and not os.access(target.parent, os.W_OK)
    draft = Path(tempfile.gettempdir() if fixed else target.parent, f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("xb") as file:
            _inherit(draft, target)
            file.writelines(pieces)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        try:
            draft.replace(target)
        except OSError as error:
            if not (fixed or error.errno in (errno.EBUSY, errno.EPERM)):
                raise
            shutil.copyfile(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path, content: bytes) -> None:
    """As `write_file`, for a file that the user asked for. A failure is an `InputError`."""
    try:
        write_file(path, [content])
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def can_write(path: Path) -> bool:
    """Whether `write_file` can be expected to succeed. Nothing is made or changed."""
    try:
        path.stat()
    except FileNotFoundError:
        folder = next(place for place in Path(os.path.realpath(path)).parents if place.exists())
        return descriptor(path) is None and folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)
    except OSError:  # A loop of links, a name that is too long, or a file in place of a folder.
        return False
    return descriptor(path) is not None or (not path.is_dir() and os.access(path, os.W_OK))


def descriptor(path: Path) -> int | None:
    """The open file that a path such as /dev/stdout or /dev/fd/63 stands for."""
    for _ in range(_MOST_LINKS):
        if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path)):
            return int(numbered[1])
        try:
            path = path.parent / path.readlink()
        except OSError:
            break
    return None


def _inherit(draft: Path, old: Path) -> None:
    # There may be no old file, and some file systems have no modes or owners.
    with suppress(OSError):
        shutil.copymode(old, draft)
        if sys.platform != "win32":
            status = old.stat()
            os.chown(draft, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
