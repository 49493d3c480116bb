"""What holds calls back: a service's rate limit, the user's budget, and memory."""

import asyncio
import math
import time
from collections import deque

from earmark.systems.base import CallError

_LONGEST_PAUSE = 10.0
_FIRST_SAMPLES = 4


class Allowance:
    """A weighted semaphore, served in order. A lone borrower may take more than the capacity."""

    def __init__(self, capacity: float) -> None:
        self.capacity = capacity
        self._lent = 0.0
        self._borrowers = 0
        self._queue: deque[tuple[float, asyncio.Future[None]]] = deque()

    async def take(self, amount: float = 1.0) -> None:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._queue.append((amount, turn))
        self._serve()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.give_back(amount)
            raise

    def give_back(self, amount: float = 1.0) -> None:
        self._borrowers -= 1
        self._lent = self._lent - amount if self._borrowers else 0.0
        self._serve()

    def _serve(self) -> None:
        while self._queue:
            amount, turn = self._queue[0]
            if not turn.cancelled():
                if self._borrowers and self._lent + amount > self.capacity:
                    return
                self._borrowers += 1
                self._lent += amount
                turn.set_result(None)
            self._queue.popleft()


class Throttle(Allowance):
    """Calls in flight. A rate limit cuts their number, and successes slowly raise it again."""

    def __init__(self, ceiling: int) -> None:
        super().__init__(ceiling)
        self.ceiling = ceiling
        self._cut_at = 0.0
        self._paused_until = 0.0
        self.waited = 0.0
        """The pauses that we have chosen since the last success, in seconds."""

    async def wait_out_pause(self) -> None:
        while (left := self._paused_until - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)

    def succeeded(self) -> None:
        self.waited = 0.0
        self.capacity = min(self.ceiling, self.capacity + 1 / self.capacity)

    def throttled(self, started: float, wait: float | None) -> None:
        now = time.monotonic()
        # A call that began before the last cut does not show that the cut was too small.
        if started > self._cut_at:
            if not wait and self.capacity == 1:  # It is down to one call, so pause instead.
                wait = min(max(0.25, self.waited), _LONGEST_PAUSE)
                self.waited += wait
            self.capacity = max(1.0, self.capacity * 0.6)
            self._cut_at = now
        self._paused_until = max(self._paused_until, now + (wait or 0))


class BudgetReachedError(CallError):
    """The call was not made, because it might have taken the run past its budget."""


class Budget:
    """Sets aside the most that a call can cost before making it, so the sum is never passed."""

    def __init__(self, dollars: float) -> None:
        self.dollars = dollars
        self.reached: str | None = None
        """Why no more calls are made."""
        self.samples = 0
        """How many samples have ended since the run began."""
        self._unspent = Allowance(dollars)

    def affords(self) -> float:
        """How many more samples can be finished, going by what those before them cost.

        If more were begun, a cascade could spend the budget on first halves and score nothing.
        """
        left = self._unspent.capacity
        if self.reached or (self.samples and left == self.dollars):
            return math.inf
        return left * self.samples / (self.dollars - left) if self.samples else _FIRST_SAMPLES

    async def reserve(self, most: float, hint: str = "") -> None:
        # This waits for calls in flight, which often cost less than was set aside for them.
        await self._unspent.take(most)
        # After the first refusal all are refused, or the run would end on short clips alone.
        if not self.reached and most > (left := self._unspent.capacity) + 1e-12:
            self.reached = (
                f"the budget of ${self.dollars:g} was reached: ${max(0.0, left):.3g} is left, "
                f"and the next request could cost up to ${most:.3g}{hint}"
            )
        if self.reached:
            self._unspent.give_back(most)
        self.check()

    def check(self) -> None:
        if self.reached:
            raise BudgetReachedError(self.reached)

    def settle(self, most: float, spent: float) -> None:
        self._unspent.capacity -= spent
        self._unspent.give_back(most)
