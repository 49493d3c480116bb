"""What extractors share: a thread, a core, and ONNX Runtime."""

import asyncio
import json
import math
import time
from abc import abstractmethod
from typing import Any

import numpy as np

from earmark.audio.clip import Samples, Waveform
from earmark.errors import InputError
from earmark.systems import cores
from earmark.systems.base import CallError, Reply, Request, StopError, System


class Extractor(System):
    """Measures one clip. As a system it is stored by content, and can run on other machines."""

    local = True
    threads = 1

    def __init__(self, name: str) -> None:
        self.name = name
        self.concurrency = cores.available()

    @abstractmethod
    def measure(self, waveform: Waveform) -> dict[str, Any]:
        """Fields of the blueprint, as JSON values."""

    def load(self) -> None:
        """Load the model, if there is one."""

    async def open(self) -> None:
        try:
            await asyncio.to_thread(self.load)
        except InputError as error:
            raise StopError(str(error)) from error
        except Exception as error:  # Model runtimes raise nothing narrower.
            raise StopError(f"{self.name} could not be loaded: {error}") from error

    async def reply(self, request: Request) -> Reply:
        return await asyncio.to_thread(self._reply, request.clips[0].load())

    def _reply(self, waveform: Waveform) -> Reply:
        with cores.shared().hold(self.threads):
            start = time.perf_counter()
            try:
                text = json.dumps(self.measure(waveform), allow_nan=False)
            except Exception as error:
                raise CallError(f"{self.name} failed: {error}") from error
            return Reply(text, model=self.name, latency=time.perf_counter() - start)


def windows(samples: Samples, size: int) -> list[Samples]:
    """The fewest evenly spread windows that leave out no more than a tenth of one."""
    count = max(1, math.ceil(len(samples) / size - 0.1))
    starts = np.linspace(0, max(0, len(samples) - size), count).astype(int)
    return [samples[start : start + size] for start in starts]


def is_silent(waveform: Waveform) -> bool:
    """Whether the clip is digital silence, for which a model's answer would mean nothing."""
    return not len(waveform.samples) or bool(np.ptp(waveform.samples) < 1e-4)
