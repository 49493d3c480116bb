"""Where fetched data is kept. Names are hashes, so that no remote path decides a local one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from earmark.errors import InputError
from earmark.hashing import digest
from earmark.hub import cache_folder
from earmark.writing import write_file


def path_for(name: str, *key: object) -> Path:
    """A path under the data set's own folder, which a user can delete as one."""
    return cache_folder() / "datasets" / name.replace("/", "--") / digest(*key)


def write(path: Path, pieces: Iterable[bytes]) -> None:
    """Write a file that other threads and processes see either whole or not at all."""
    with writing(path.parent):
        write_file(path, pieces, sync=False)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turns a full or read-only disk into what the user can do about it."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache at {folder}: {error.strerror}. "
            "Set EARMARK_CACHE to a folder with room."
        ) from error


def read_json(path: Path) -> Any:
    """A stored JSON value, or None when it is absent or damaged."""
    try:
        return orjson.loads(path.read_bytes())
    except (OSError, orjson.JSONDecodeError):
        return None
