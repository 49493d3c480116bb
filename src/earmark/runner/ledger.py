"""What one system's answers cost and how long they took, sample by sample."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from earmark.runner.record import Exchange
from earmark.systems.base import UNREAD_WORDS


class Ledger:
    """Holds the calls of the system under test and of its parts. A grader's are not among them."""

    def __init__(self, size: int) -> None:
        self.called = np.zeros(size, bool)
        self.costs = np.zeros(size)
        """NaN is an unknown price. A stored reply is charged to the first sample that uses it."""
        self.hours = np.zeros(size)
        """The audio that was paid for."""
        self.latencies = np.zeros((size, 0))
        """Two columns for each turn, as a quantile takes them: the seconds, and 1 if known."""
        self.seconds = 0.0
        """The audio that was answered in a known time."""
        self.models = Counter[str]()
        self.unread_words: str | None = None
        """Why timed words were left out of a reply, for the first that lost them."""
        self._charged = bytearray()
        """A bit for each reply in the store."""

    def add(self, index: int, answer: Sequence[Exchange]) -> None:
        if not (turns := [turn for turn in answer if turn.calls and turn.role != "grader"]):
            return
        if (lacking := 2 * len(turns) - self.latencies.shape[1]) > 0:
            self.latencies = np.pad(self.latencies, ((0, 0), (0, lacking)))
        waits = [turn.reply.latency for turn in turns]
        times = [number for wait in waits for number in (wait or 0.0, wait is not None)]
        self.called[index], self.latencies[index, : len(times)] = True, times
        self.models.update(turn.reply.model for turn in turns if turn.reply.model)
        causes = (call.reply.extra.get(UNREAD_WORDS) for turn in turns for call in turn.calls)
        self.unread_words = self.unread_words or next(filter(None, causes), None)
        # A follow-up sends the same clip again, which is no more audio handled.
        seconds = max(turn.reply.seconds for turn in turns)
        self.seconds += 0.0 if None in waits else seconds
        paid = [call.reply for turn in turns for call in turn.calls if self._charge(call.id or 0)]
        self.costs[index] = sum(math.nan if reply.cost is None else reply.cost for reply in paid)
        self.hours[index] = seconds / 3600 if any(reply.seconds for reply in paid) else 0.0

    def _charge(self, number: int) -> bool:
        """Whether this is the reply's first use."""
        byte, bit = number >> 3, 1 << (number & 7)
        self._charged.extend(bytes(max(0, byte + 1 - len(self._charged))))
        first = not self._charged[byte] & bit
        self._charged[byte] |= bit
        return first
