"""An event loop whose clock jumps to the next timer, so that live tests take no real time.

Times on it are exact, however busy the machine is. A stand-in must run on the same loop: loopback
delivers a message as it is sent, so the loop never jumps while one is under way.
"""

import asyncio
import selectors
import time
from types import SimpleNamespace

from earmark.runner.dispatch import lane, limits


class _Jumping(selectors.DefaultSelector):
    def __init__(self):
        super().__init__()
        self.now, self.working = 0.0, 0

    def select(self, timeout=None):
        if (ready := super().select(0)) or timeout == 0:
            return ready
        if self.working or timeout is None:  # The clock stands still for work in a thread.
            return super().select(None)
        self.now += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._jumping = _Jumping()
        super().__init__(self._jumping)

    def time(self):
        return self._jumping.now

    def stall(self, seconds):
        """As if something had held up the loop for so long."""
        self._jumping.now += seconds

    def run_in_executor(self, executor, func, *args):
        def done(_):
            self._jumping.working -= 1

        self._jumping.working += 1
        future = super().run_in_executor(executor, func, *args)
        future.add_done_callback(done)
        return future


def use_virtual_time(monkeypatch, start=None):
    """Have each run use a `VirtualLoop`. `start()` is awaited on it first, to start stand-ins."""

    def new_loop():
        loop = VirtualLoop()
        if start:
            loop.run_until_complete(start())
        return loop

    monkeypatch.setattr(asyncio, "new_event_loop", new_loop)
    clock = SimpleNamespace(**vars(time) | {"monotonic": lambda: asyncio.get_running_loop().time()})
    for module in (lane, limits):  # Pauses for a rate limit.
        monkeypatch.setattr(module, "time", clock)
