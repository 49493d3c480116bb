"""Runs a user's blocking code off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


async def in_daemon(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but work that hangs does not keep the program from ending."""
    done: Future[tuple[T] | BaseException] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result((work(),))
        except BaseException as error:  # A future would take SystemExit for its own.
            done.set_result(error)

    threading.Thread(target=run, daemon=True).start()
    outcome = await asyncio.wrap_future(done)
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome[0]
