"""Work shared among forked copies of this process, which need no start-up and no input.

A fork is safe only on Linux, in a process with one Python thread. Anywhere else, as in a notebook
or on macOS or Windows, `available` gives 1 and the caller does the work itself.
"""

import gc
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, NoReturn, TypeVar

from earmark.systems import cores

Job = TypeVar("Job")
Result = TypeVar("Result")

_PIPE_BYTES = 2**20
"""How far a worker may run ahead of the reader of its results."""


def available() -> int:
    """How many processes may share some work, with this one among them."""
    threads = len(sys._current_frames())  # It also counts those that `threading` did not start.
    return cores.available() if sys.platform == "linux" and threads == 1 else 1


def in_order(
    work: Callable[[Job], Result], jobs: Sequence[Job], processes: int
) -> Generator[Result, None, None]:
    """As `map`, with the jobs dealt in turn to this process and its workers. Close it after use.

    If a worker raises an error or dies, this process does the rest of that worker's jobs. So the
    first error is raised here, as it would be with no workers. `work` must have no side effects.
    """
    pipes: dict[int, BinaryIO] = {}
    with ExitStack() as workers:
        # The system may allow no more processes. Python also warns of the idle threads of a
        # library such as Arrow, which a worker does not call.
        with suppress(OSError), warnings.catch_warnings(action="ignore"):
            for turn in range(1, processes):
                pipes[turn] = _start(work, jobs[turn::processes], [*pipes.values()], workers)
        for number, job in enumerate(jobs):
            pipe = pipes.get(number % processes)
            try:
                sent = [pickle.load(pipe)] if pipe else []
            except (EOFError, pickle.UnpicklingError):
                sent = []
            yield sent[0] if sent else work(job)


def _start(
    work: Callable[[Job], Result], jobs: Sequence[Job], others: list[BinaryIO], workers: ExitStack
) -> BinaryIO:
    """Fork a worker, which `workers` will end, and return the pipe of its results."""
    import fcntl

    reading, writing = os.pipe()
    results = workers.enter_context(os.fdopen(reading, "rb"))
    with os.fdopen(writing, "wb") as pipe:
        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        # A worker keeps signals blocked, so Ctrl-C and the host's handlers act in the parent alone.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            if not (worker := os.fork()):
                _serve(work, jobs, pipe, [results, *others])
            workers.callback(_end, worker)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return results


def _serve(
    work: Callable[[Job], Result], jobs: Sequence[Job], pipe: BinaryIO, inherited: list[BinaryIO]
) -> NoReturn:
    try:
        gc.freeze()  # The parent's garbage may have finalisers, which must not run here too.
        for reader in inherited:  # With no reader left, a write ends a worker whose parent died.
            reader.close()
        for job in jobs:
            pipe.write(pickle.dumps(work(job), pickle.HIGHEST_PROTOCOL))
            pipe.flush()
    finally:
        os._exit(0)


def _end(worker: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):  # A host may reap its own children.
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, 0)
