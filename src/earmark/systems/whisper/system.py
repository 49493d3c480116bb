"""`whisper:SIZE`: OpenAI's Whisper on this machine."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earmark import hub
from earmark.errors import InputError, suggest
from earmark.systems.base import CallError, Reply, Request, StopError, System
from earmark.systems.composites.pieces import InPieces, resampled
from earmark.systems.whisper.checkpoint import FILES, locate
from earmark.systems.whisper.features import RATE, WINDOW

if TYPE_CHECKING:
    from earmark.systems.whisper.batcher import Batcher

_DEVICES = ("auto", "cpu", "cuda")
_PRECISIONS = ("auto", "int8", "int8_float16", "float16", "bfloat16", "float32")
_DECODING = 1
"""Raise it with any change that alters transcripts, so that stored ones are not reused."""
_WIDEST_BEAM = 20


class Whisper(System):
    """Whisper on this machine. `model` is a size, a name on the hub, or a folder."""

    summary = "Whisper on this machine: a size, a hub name or a folder"
    example = "whisper:base"
    local = True
    queues = True
    gives_times = True
    names_speakers = False
    concurrency = 128

    def __init__(
        self,
        model: str,
        *,
        device: str = "auto",
        precision: str = "auto",
        revision: str | None = None,
        beam_size: int = 1,
        fallback: bool = False,
    ) -> None:
        if not 1 <= beam_size <= _WIDEST_BEAM:
            raise InputError(f"beam_size must be from 1 to {_WIDEST_BEAM}, not {beam_size}.")
        if device not in _DEVICES:
            raise InputError(f"Unknown device {device!r}. {suggest(device, _DEVICES)}")
        if precision not in _PRECISIONS:
            raise InputError(f"Unknown precision {precision!r}. {suggest(precision, _PRECISIONS)}")
        self._source = locate(model)
        self._device, self._precision, self._revision = device, precision, revision
        self._beam_size, self._fallback = beam_size, fallback
        self._batcher: Batcher | None = None

    def identity(self) -> Mapping[str, Any]:
        source = self._source
        return {
            "provider": "whisper",
            "model": hub.content_digest(source, FILES) if isinstance(source, Path) else source,
            "revision": self._revision,
            "precision": self._precision,
            "decoding": _DECODING,
            # Left out at their defaults, under which replies were stored before they existed.
            **({"beam_size": self._beam_size} if self._beam_size > 1 else {}),
            **({"fallback": True} if self._fallback else {}),
        }

    def variant(self, request: Request) -> str | None:
        return "whole" if _is_long(request) else None

    async def open(self) -> None:
        try:
            self._batcher = await asyncio.to_thread(self._load)
        except InputError as error:
            raise StopError(str(error)) from error
        except Exception as error:  # The tokenizer raises nothing narrower.
            raise StopError(f"{self._source} could not be loaded: {error}") from error

    async def close(self) -> None:
        if self._batcher:
            self._batcher.close()
            self._batcher = None

    async def reply(self, request: Request) -> Reply:
        from earmark.systems.whisper.listener import Listener
        from earmark.systems.whisper.model import Decoding

        if self._batcher is None:
            raise StopError("The system is not open.")
        if len(request.clips) != 1:
            raise CallError(f"Whisper takes one clip, not {len(request.clips)}.")
        model = self._batcher.model
        if request.word_times and not model.aligns:
            raise CallError(
                f"{self._source} gives no word times, since its config.json has no "
                "alignment_heads. Use the checkpoint that it was converted from."
            )
        long = _is_long(request)
        decoding = Decoding(self._beam_size, self._fallback, align=long or request.word_times)
        listener = Listener(self._batcher, request, decoding, retries=long)
        request = await asyncio.to_thread(resampled, request, RATE)
        try:
            reply = await InPieces(self, WINDOW, skip_dead_air=True).compose(request, listener.call)
        except (RuntimeError, MemoryError) as error:
            raise CallError(f"Whisper failed: {error}") from error
        name = self._source.name if isinstance(self._source, Path) else self._source
        return replace(reply, model=f"{name} ({model.description})", latency=listener.latency)

    def _load(self) -> "Batcher":
        from earmark.systems.whisper.batcher import Batcher
        from earmark.systems.whisper.model import load

        return Batcher(load(self._source, self._revision, self._device, self._precision))


def _is_long(request: Request) -> bool:
    return sum(clip.seconds() for clip in request.clips) > WINDOW
