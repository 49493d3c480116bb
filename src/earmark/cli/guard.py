"""Keeps a command's outputs off its inputs, the store and each other.

Files are compared by device and inode, so no link or other spelling hides one. Inputs that the
command names are known at once. Those that it finds, such as a folder's manifest, are known when it
opens them, which is before any call. Audio is opened late, so no output may replace any audio.
"""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

from earmark.audio.codecs.containers import BrokenAudioError, inspect
from earmark.audio.folders import is_recording, walk
from earmark.errors import EarmarkError, InputError
from earmark.writing import can_write, descriptor

_STORE_FILES = (
    *(f"store.sqlite{ending}" for ending in ("", "-wal", "-shm", "-journal")),
    "claims.lock",
)
_NEVER_DATA = (".html", ".htm", ".md", ".tex", ".svg")
_OUR_ITEMS = re.compile(rb'\{"id":(?:"(?:[^"\\]|\\.)*+","(?:system|part|task|condition)":){4}')
_OUR_REPORTS = re.compile(
    rb"\xef\xbb\xbfpart,task,system,condition,by,slice,metric,"
    rb"|% Needs \\usepackage\{booktabs\}\.\n"
    rb"|(?is:<!doctype html>.{0,999}<title>earmark)"
    rb'|<svg xmlns="[^"]+" viewBox="[^"]+" width="\d+" role="img" '
    rb"|(?s:\*\*.*\n\nTo repeat this run:\n\n    earmark )"
)

Identity = tuple[int, int] | str
_watchers: list[Callable[[Any], None]] = []


class Output(NamedTuple):
    flag: str
    name: str | Path

    def __str__(self) -> str:
        return f"{self.flag} {self.name}"

    @property
    def path(self) -> Path:
        """`new/../old` is `old`, though it cannot be looked up while there is no folder `new`."""
        given = Path(self.name)
        there = os.path.exists(given) or descriptor(given) is not None  # noqa: PTH110
        return given if there else Path(os.path.realpath(given))

    def overwrites(self, what: str) -> InputError:
        return InputError(f"{self} would overwrite {what}. Name another file.")


def check(outputs: Iterable[Output], inputs: Iterable[Path], store: Path) -> None:
    """Refuse an output that cannot be written, or is an input, the store or another output."""
    taken = {_identity(path): f"an input, {path}" for path in inputs}
    taken |= {_identity(store / name): "the store" for name in (*_STORE_FILES, ".gitignore")}
    files = []
    for output in outputs:
        if not can_write(output.path):
            raise InputError(f"{output}: a file cannot be written there.")
        if output.path.exists() and not output.path.is_file():
            continue  # A device or a pipe holds nothing, and can take several outputs.
        if what := taken.get(_identity(output.path)) or _never_replaced(output.path):
            raise output.overwrites(what)
        if _within(store, output.path):
            raise output.overwrites("the store's folder")
        if descriptor(output.path) is None:
            if _identity(output.path) == _identity(Path("/dev/stdout")):
                raise output.overwrites("the file that standard output goes to")
            files.append(output)
    for first, second in permutations(files, 2):
        if _within(first.path, second.path):
            raise second.overwrites(f"the file of {first.flag}")


@contextmanager
def watching(outputs: Iterable[Output]) -> Iterator[None]:
    """Refuse an output as soon as anything in this block opens its file for reading."""
    # A folder's reader may glance at our earlier reports, and never takes them for data.
    watched = {
        _identity(output.path): output
        for output in outputs
        if output.path.is_file() and not _starts_as(output.path, _OUR_REPORTS)
    }
    refusals: list[InputError] = []

    def opened(path: Any) -> None:
        if output := watched.get(_identity(path)):
            refusals.append(output.overwrites(f"an input, {os.fsdecode(path)}"))
            raise refusals[0]

    if not watched:
        yield
        return
    _listen()
    _watchers.append(opened)
    try:
        yield
    finally:
        _watchers.remove(opened)
        if refusals:  # The reader may have caught it, or put it in other words.
            raise refusals[0]


def check_unopened(outputs: Iterable[Output], inputs: Iterable[Path]) -> None:
    """Refuse an output that belongs to data which this command has no need to read itself.

    An input file is read, to find the files that it refers to. In an input folder, each file is
    protected if it could be data and earmark did not write it.
    """
    from earmark.data.readers.formats import read_packed
    from earmark.data.readers.options import ReadOptions

    foreign = {
        _identity(output.path): output
        for output in outputs
        if output.path.is_file() and not _starts_as(output.path, _OUR_ITEMS, _OUR_REPORTS)
    }
    for path in dict.fromkeys(inputs) if foreign else ():
        if os.path.isfile(path):  # noqa: PTH113 (it never raises)
            with watching(foreign.values()), suppress(EarmarkError):
                read_packed(path, (), ReadOptions(audio=True))
        for file in walk(path):
            if file.suffix not in _NEVER_DATA and (output := foreign.get(_identity(file))):
                raise output.overwrites(f"a file of the run's data, {file}")


@cache
def _listen() -> None:
    """Python tells its audit hooks of each file that is opened. A hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
            for watcher in _watchers:
                watcher(arguments[0])

    sys.addaudithook(hook)


def _identity(path: Path) -> Identity:
    """The same for all names of one file. One that is not there yet has only its real path."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116 (an audit hook is also given text and bytes)
        if status.st_ino:  # Some network drives have no such numbers.
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def _never_replaced(path: Path) -> str | None:
    real = Path(os.path.realpath(path))
    if real.name.casefold() in _STORE_FILES:
        return "the store"
    if real.is_file():
        if is_recording(real) or is_recording(path):
            return "a recording"
        with suppress(BrokenAudioError, PermissionError), real.open("rb") as file:
            if inspect(file).name:
                return "a recording"
    return None


def _starts_as(path: Path, *patterns: re.Pattern[bytes]) -> bool:
    with suppress(PermissionError), path.open("rb") as file:
        head = file.read(2**20)
        return any(pattern.match(head) for pattern in patterns)
    return False


def _within(inner: Path, outer: Path) -> bool:
    """Whether `inner` is `outer` or lies below it, even if neither is there yet."""
    inner, outer = Path(os.path.realpath(inner)), Path(os.path.realpath(outer))
    if _identity(inner) == _identity(outer) or inner.is_relative_to(outer):
        return True
    return Path(str(inner).casefold()).is_relative_to(str(outer).casefold()) and _ignores_case(
        next(folder for folder in outer.parents if folder.exists())
    )


def _ignores_case(folder: Path) -> bool:
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".CASE") as probe:
        return (folder / Path(probe.name).name.lower()).exists()
