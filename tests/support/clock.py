"""An event loop whose clock jumps to the next timer, so that tests take no real time.

Times on it are exact, however busy the machine is. A stand-in must run on the same loop: loopback
delivers a message as it is sent, so the loop never jumps while one is under way. The loop
knows only the threads of its executor, so it does not suit a plain function or a child process.
"""

import asyncio
import random
import selectors
from types import SimpleNamespace

from earmark.runner.dispatch import health, lane, limits
from earmark.systems.hosted import deletions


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
    _give_runner(monkeypatch, lambda: asyncio.get_running_loop().time())


def _give_runner(monkeypatch, now):
    """The runner reads the time from `now()`, and draws the same back-offs in every test run."""
    for module in (health, lane, limits):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=now, perf_counter=now))
    monkeypatch.setattr(lane, "random", random.Random(0))


def skip_pauses(monkeypatch):
    """On a real loop, the pauses before a retry take no time, and move the result's `now` on."""
    clock = SimpleNamespace(now=1.0)

    async def sleep(seconds):
        end = clock.now + seconds
        await asyncio.sleep(0)
        clock.now = max(clock.now, end)

    def now():
        clock.now += 1e-6
        return clock.now

    for module in (deletions, lane, limits):
        monkeypatch.setattr(module, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    _give_runner(monkeypatch, now)
    return clock
