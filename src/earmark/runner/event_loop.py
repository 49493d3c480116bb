"""Runs the scheduler's event loop from ordinary code."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from earmark.hub.meter import ending_downloads

T = TypeVar("T")


def run_to_completion(work: Coroutine[Any, Any, T]) -> T:
    """The result of `work`, which runs on an event loop of its own."""
    try:
        return _run(_with_threads(work))
    except BaseExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from error.__cause__


async def _with_threads(work: Coroutine[Any, Any, T]) -> T:
    # The usual few threads would cap the calls of every system that uses `asyncio.to_thread`.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1024))
    with ending_downloads():
        return await work


def _run(work: Coroutine[Any, Any, T]) -> T:
    # With a factory, a loop that the program has set for this thread stays set.
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    if not _in_loop():
        with runner:
            return runner.run(work)
    # A notebook already has a loop running in this thread.
    loop = runner.get_loop()

    def cancel() -> None:
        for task in asyncio.all_tasks(loop):
            task.cancel()

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(runner.run, work).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(cancel)
            raise
        finally:
            thread.submit(runner.close)


def _in_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
