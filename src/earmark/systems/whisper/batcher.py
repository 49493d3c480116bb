"""Gathers the windows that are waiting into batches for a model's replicas."""

import asyncio
import threading
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from earmark.systems import cores
from earmark.systems.whisper.model import Model, Transcript, Window


@dataclass(frozen=True, slots=True, eq=False)
class _Job:
    window: Window
    alone: bool
    answer: Future[Transcript] = field(default_factory=Future)

    def goes_with(self, other: "_Job") -> bool:
        ours, theirs = self.window, other.window
        alike = len(ours.context) == len(theirs.context) and ours.decoding == theirs.decoding
        return alike and not (self.alone or other.alone)


class Batcher:
    """Never waits for a batch to fill: a free replica takes what is there."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._cores = cores.shared()
        self._replicas = ThreadPoolExecutor(model.layout.replicas, "whisper")
        self._waiting: list[_Job] = []
        self._lock = threading.Lock()

    async def transcribe(self, window: Window, *, alone: bool) -> Transcript:
        job = _Job(window, alone)
        with self._lock:
            self._waiting.append(job)
        self._replicas.submit(self._work)
        return await asyncio.wrap_future(job.answer)

    def close(self) -> None:
        """Drop what is waiting. A replica at work stops after its present step."""
        self.model.stopped.set()
        self._replicas.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            for job in self._waiting:
                job.answer.cancel()

    def _work(self) -> None:
        if not self._waiting:
            return
        with self._cores.hold(self.model.layout.threads):
            if batch := self._take():
                self._answer(batch)

    def _take(self) -> list[_Job]:
        """The oldest job and those nearest to it in length, which will end at about one time."""
        with self._lock:
            self._waiting = [job for job in self._waiting if not job.answer.cancelled()]
            if not self._waiting:
                return []
            oldest, layout = self._waiting[0], self.model.layout
            seconds = oldest.window.features.seconds
            others = [job for job in self._waiting[1:] if job.goes_with(oldest)]
            others.sort(key=lambda job: abs(job.window.features.seconds - seconds))
            # Batches shrink as the work runs out, so that the replicas finish together.
            size = min(layout.batch, len(self._waiting) // (2 * layout.replicas - 1))
            batch = [oldest, *others[: max(size - 1, 0)]]
            self._waiting = [job for job in self._waiting if job not in batch]
            return batch

    def _answer(self, batch: list[_Job]) -> None:
        try:
            transcripts = self.model.transcribe([job.window for job in batch])
        except Exception as error:
            if len(batch) > 1:  # Perhaps out of memory, or one window is at fault.
                for job in batch:
                    self._answer([job])
                return
            with suppress(InvalidStateError):  # The caller has given up.
                batch[0].answer.set_exception(error)
            return
        for job, transcript in zip(batch, transcripts, strict=True):
            with suppress(InvalidStateError):
                job.answer.set_result(transcript)
