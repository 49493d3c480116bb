"""A progress bar for each system, with the time left, and for each download."""

import logging
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

from earmark.hub.meter import Meter, log
from earmark.report.wording.printable import printable
from earmark.runner.settings import Progress

if TYPE_CHECKING:
    from rich import progress as rich

_LINE_EVERY = 30.0
"""Seconds between lines, when standard error is a log and not a terminal."""


@contextmanager
def progress() -> Iterator[Progress]:
    """The block of a command in which systems are loaded and called.

    The progress, and whatever the systems print, go to standard error, so that standard output
    holds the result alone.
    """
    with _stdout_to_stderr(), _display() as shown, _downloads(shown):
        yield shown


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """The file descriptor is moved too, because a system may start a program that prints."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


@contextmanager
def _downloads(shown: "_Counter") -> Iterator[None]:
    handler, level = _Downloads(shown), log.level
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True


class _Downloads(logging.Handler):
    """Passes on what downloads log. A terminal has bars in place of the lines of progress."""

    def __init__(self, shown: "_Counter") -> None:
        super().__init__()
        self._shown = shown

    def emit(self, record: logging.LogRecord) -> None:
        if isinstance(self._shown, _Bars) and (meter := getattr(record, "meter", None)):
            self._shown.download(meter)
        elif record.levelno >= logging.WARNING:
            self._shown.say(record.getMessage())


@contextmanager
def _display() -> Iterator["_Counter"]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import progress as rich

    from earmark.report.formats.terminal import console

    with rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TextColumn("{task.fields[count]}", markup=False, style="progress.download"),
        rich.TextColumn("{task.fields[left]}", markup=False),
        console=console(stderr=True),
        transient=True,
        refresh_per_second=4,
    ) as bars:
        yield _Bars(bars)


class _Counter(Progress):
    """Time left is reckoned from calls alone: stored replies come back at once."""

    def __init__(self) -> None:
        self.total: Counter[str] = Counter()
        self.done: Counter[str] = Counter()
        self._called: Counter[str] = Counter()
        self._began = time.monotonic()

    def expect(self, system: str, samples: int) -> None:
        self.total[system] += samples
        self.show(system)

    def advance(self, system: str, called: bool) -> None:
        self.done[system] += 1
        self._called[system] += called
        self.show(system)

    def show(self, system: str) -> None:
        raise NotImplementedError

    def left(self, system: str) -> str:
        remaining = self.total[system] - self.done[system]
        # The first few replies come after a model has loaded, and would put the end far too late.
        if not remaining or self._called[system] < min(8, self.total[system] / 4):
            return ""
        seconds = round(remaining * (time.monotonic() - self._began) / self._called[system])
        return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02} left"


class _Bars(_Counter):
    def __init__(self, bars: "rich.Progress") -> None:
        super().__init__()
        self._bars = bars
        self._tasks: dict[str, rich.TaskID] = {}
        self._downloads: dict[str, rich.TaskID] = {}

    def show(self, system: str) -> None:
        done, total = self.done[system], self.total[system]
        if system not in self._tasks:
            self._tasks[system] = self._add(system)
        task, count = self._tasks[system], f"{done:{len(str(total))}}/{total}"
        self._bars.update(task, completed=done, total=total, count=count, left=self.left(system))

    def download(self, meter: Meter) -> None:
        if meter.name not in self._downloads:
            self._downloads[meter.name] = self._add(f"Downloading {meter.name}")
        task, done, total = self._downloads[meter.name], meter.done, meter.total
        self._bars.update(task, completed=done, total=total, count=str(meter), visible=done < total)

    def _add(self, name: str) -> "rich.TaskID":
        return self._bars.add_task(printable(name), count="", left="")

    def say(self, message: str) -> None:
        self._bars.console.print(printable(message), style="yellow")


class _Lines(_Counter):
    def __init__(self) -> None:
        super().__init__()
        self._shown = time.monotonic()

    def show(self, system: str) -> None:
        if time.monotonic() - self._shown > _LINE_EVERY:
            self._shown = time.monotonic()
            for name, total in self.total.items():
                self.say(f"{name}: {self.done[name]:,} of {total:,}  {self.left(name)}".rstrip())

    def say(self, message: str) -> None:
        print(printable(message), file=sys.stderr, flush=True)
