"""Plays a clip at the pace of speech, and notes when each answer to it arrives."""

import asyncio
import math
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Self

from earmark.audio.clip import Clip, Samples
from earmark.audio.codecs.encode import from_pcm16, pcm16
from earmark.audio.effects.tail import with_tail
from earmark.systems.base import CallError, Event, Reply, Request, Usage
from earmark.systems.live import events
from earmark.systems.live.options import Live

QUIET = 2.0
"""A stream ends early once the turn is over and the system has been quiet for this many seconds."""
_UNHEARD = 1.0
"""A final that ends this many seconds before the speech does is not the turn's last."""
_PREPARER = ThreadPoolExecutor(1, "earmark-stream")
"""One thread. More would hold up the streams that are playing, and start the rest in a burst."""


@dataclass(frozen=True, slots=True)
class Chunk:
    """A little audio, handed over when its last sample is due."""

    pcm: bytes
    """Mono, 16 bits, little-endian."""
    force: bool = False
    """Under `--live forced`: the caller has finished, so end the turn after this chunk."""

    @property
    def samples(self) -> Samples:
        return from_pcm16(self.pcm)


class Stream:
    """One attempt at a live request.

    Iterate over it for the chunks, and call `partial`, `final` and `end_of_turn` as the results
    arrive. Its clock starts with the iteration, so connect first.
    """

    def __init__(self, live: Live, pcm: bytes, rate: int, clip_seconds: float, chunk: float):
        self.rate, self.clip_seconds = rate, clip_seconds
        self.sent = 0.0
        """The seconds of audio handed over so far."""
        self.lateness: list[float] = []
        """For each chunk, how long after its deadline it was handed over."""
        self._live, self._pcm = live, pcm
        self._size = self._first_size = 2 * round(chunk * rate)
        self._clock = asyncio.get_running_loop().time
        self._began: float | None = None
        self._events: list[Event] = []
        self._partial, self._last_result, self._heard_until = "", 0.0, math.inf
        self._turn_ended = -math.inf

    @classmethod
    async def prepare(
        cls, request: Request, rate: int = 16_000, chunk: float = 0.02, *, exact_force: bool = False
    ) -> Self:
        """A stream of the request's clip at `rate`, in chunks of `chunk` seconds.

        With `exact_force` the first chunk is longer, so that a later one ends just when the turn is
        to be forced. Otherwise a system with long chunks is told later than one with short ones.
        """
        if request.live is None or len(request.clips) != 1:
            raise CallError("A stream needs a live request with one clip.")
        pcm, seconds = await asyncio.get_running_loop().run_in_executor(
            _PREPARER, _audio, request.clips[0], request.live, rate, chunk
        )
        stream = cls(request.live, pcm, rate, seconds, chunk)
        if exact_force and (force_at := request.live.force_at) is not None:
            stream._first_size += 2 * math.ceil(force_at * rate - 1e-6) % stream._size
        return stream

    @property
    def has_partial(self) -> bool:
        """Whether some words are on show that are not final."""
        return bool(self._partial.strip())

    @property
    def now(self) -> float:
        """Seconds since the clip's first sample."""
        return 0.0 if self._began is None else self._clock() - self._began

    async def __aiter__(self) -> AsyncIterator[Chunk]:
        self._began, force_at = self._clock(), self._live.force_at
        for start, end in pairwise(
            chain([0], range(self._first_size, len(self._pcm) + 1, self._size))
        ):
            # Each deadline is counted from the start, so that lateness never adds up.
            due = end / 2 / self.rate
            await asyncio.sleep(due - self.now)
            self.lateness.append(max(0.0, self.now - due))
            self.sent = due
            if force := force_at is not None and due >= force_at - 1e-9:
                force_at = None
                self._mark(events.FORCE)
            yield Chunk(self._pcm[start:end], force)
            if force_at is None and self._is_over():
                break
        self._mark(events.CLOSE)

    def partial(
        self, text: str, start: float | None = None, end: float | None = None, *, space: bool = True
    ) -> None:
        """The words since the last final, which may yet change.

        `start` and `end` are their place in the audio, in seconds, if the system gives it.
        Without `space`, the text goes on straight from the last final, as a piece of a word does.
        """
        if (text := _spaced(text, space)) != self._partial:
            self._partial, self._last_result = text, self.now
            self._events.append(events.words(self.now, events.PARTIAL, text, start, end))

    def final(
        self, text: str, start: float | None = None, end: float | None = None, *, space: bool = True
    ) -> None:
        """More words that will not change. It takes the same arguments as `partial`."""
        if not (text := _spaced(text, space)) and not self._partial:
            return
        self._partial, self._last_result = "", self.now
        self._events.append(events.words(self.now, events.FINAL, text, start, end))
        if any(map(str.isalnum, text)):
            self._heard_until = math.inf if end is None else end
            self._turn_ended = self.now if self._live.mode == "forced" else -math.inf

    def place(self, text: str, start: float | None, end: float | None) -> None:
        """Give its times to the first final with this text that has none, for they came later."""
        for at, event in enumerate(self._events):
            if event.kind == events.FINAL and not event.segments and event.text == _spaced(text):
                self._events[at] = events.words(event.time, event.kind, event.text, start, end)
                return

    def end_of_turn(self) -> None:
        """The system holds the turn to be over. Give the turn's finals first."""
        if not self._events or self._events[-1].kind != events.END_OF_TURN:
            self._turn_ended = self._last_result = self.now
            self._mark(events.END_OF_TURN)

    def reply(
        self, model: str | None = None, usage: Usage | None = None, body: Any = None
    ) -> Reply:
        """The reply to store, once the system has answered the last chunk."""
        return Reply(
            events.text_of(self._events),
            model=model,
            usage=usage or Usage(self.sent),
            seconds=self.sent,
            events=tuple(self._events),
            lateness=round(max(self.lateness, default=0.0), 4),
            body=body,
        )

    def _mark(self, kind: str) -> None:
        self._events.append(Event(round(self.now, 4), kind))

    def _is_over(self) -> bool:
        speech_end = self._live.speech_end
        return (
            self.sent >= max(self.clip_seconds, self._last_result + QUIET)
            and not self.has_partial
            and self._turn_ended >= speech_end - events.EARLY
            and self._heard_until >= speech_end - _UNHEARD
        )


def _audio(clip: Clip, live: Live, rate: int, chunk: float) -> tuple[bytes, float]:
    seconds = clip.load().seconds
    sound = with_tail(clip, live.tail(seconds) + chunk).at(rate)
    return pcm16(sound.samples).astype("<i2", copy=False).tobytes(), seconds


def _spaced(text: str, space: bool = True) -> str:
    return f" {text.strip()}".rstrip() if space else text
