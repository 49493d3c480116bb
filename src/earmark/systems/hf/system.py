"""`hf:NAME`: a transformers model on this machine."""

import asyncio
import logging
import re
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from earmark import extras, hub
from earmark.errors import InputError
from earmark.systems import cores
from earmark.systems.base import AnySystem, CallError, Reply, Request, StopError, System
from earmark.systems.composites.pieces import InPieces, resampled
from earmark.systems.hf.families import (
    ModelKind,
    family_of,
    install_command,
    is_plain_transcription,
)

if TYPE_CHECKING:
    from earmark.systems.hf.model import TransformersModel

_SETTINGS = (
    "*config.json", "*token*.json", "vocab.*", "merges.txt", "normalizer.json", "tekken.json",
    "chat_template.*", "*.model", "*.spm",
)  # fmt: skip
_SAFETENSORS = ("model.safetensors*", "model-*.safetensors")
_PICKLES = ("pytorch_model*.bin", "pytorch_model.bin.index.json")
_ADAPTER = ("adapter_model.safetensors",)
_DECODING = 1
"""Raise it with any change that alters replies, so that stored ones are not reused."""


class HuggingFace(System):
    """Greedy decoding, one request at a time. `model` is a name on the hub, or a folder."""

    summary = "a transformers model on this machine: CTC, speech-to-text, audio or text chat"
    example = "hf:facebook/wav2vec2-base-960h"
    local = True
    queues = True
    concurrency = 2

    def __init__(
        self,
        model: str,
        *,
        device: str = "auto",
        max_tokens: int = 512,
        revision: str | None = None,
        dtype: Literal["float32", "bfloat16", "float16"] | None = None,
        constrain: bool = True,
    ) -> None:
        for package in ("torch", "transformers"):
            if find_spec(package) is None:
                raise InputError(extras.missing(package, "hf", "An hf: system"))
        if max_tokens < 1:
            raise InputError(f"max_tokens must be above 0, not {max_tokens}.")
        folder = hub.local_folder(model)
        self._source: str | Path = folder.resolve() if folder else model
        self._device, self._max_tokens, self._revision = device, max_tokens, revision
        self._family = family_of(self._source, revision)
        self.hears = self._family.kind is not ModelKind.TEXT_CHAT
        self.reads = self._family.kind is not ModelKind.TRANSCRIBER
        self.constrains, self._dtype = constrain, dtype
        self.longest = 30.0 if self._family.kind is ModelKind.AUDIO_CHAT else None
        self.gives_times = self._family.gives_times
        self.names_speakers = None if self.reads else False
        self._warned: set[str] = set()
        self._open: tuple[TransformersModel, ThreadPoolExecutor] | None = None

    def identity(self) -> Mapping[str, Any]:
        source, files = self._source, (*_SETTINGS, *_SAFETENSORS, *_PICKLES, *_ADAPTER)
        return {
            "provider": "hf",
            "model": hub.content_digest(source, files) if isinstance(source, Path) else source,
            "revision": self._revision,
            "max_tokens": self._max_tokens,
            "decoding": _DECODING,
            **({"dtype": self._dtype} if self._dtype else {}),
        }

    def variant(self, request: Request) -> str | None:
        return self._family.variant

    def check_request(self, request: Request) -> None:
        """Warn of key terms that the model will not see, even if its replies are all stored."""
        if not request.keywords or not request.clips:
            return
        if self._family.takes_keywords and (not self.reads or is_plain_transcription(request)):
            return
        prompt = request.messages[-1].text if self.reads else ""
        if any(term not in prompt for term in request.keywords):
            remedy = " To tell it, put {keywords} in --prompt." if self.reads else ""
            self._warn(f"it is not told the key terms, which are only scored.{remedy}")

    async def open(self) -> None:
        try:
            self._open = await asyncio.to_thread(self._load), ThreadPoolExecutor(1, "hf")
        except InputError as error:
            raise StopError(str(error)) from error
        except Exception as error:  # transformers raises nothing narrower.
            cause = str(error).strip().partition("\n")[0]
            if "trust_remote_code" in str(error):
                cause = "it needs code of its own, which earmark does not run; wrap it in python:"
            elif "does not recognize this architecture" in cause:
                cause = "transformers does not know its class. Try: pip install -U transformers"
            raise StopError(
                f"{self._source} could not be loaded for {self._family.kind.value}: {cause}"
            ) from error

    async def close(self) -> None:
        if self._open:
            model, thread = self._open
            model.stopped.set()
            thread.shutdown(wait=False, cancel_futures=True)
            self._open = None

    async def reply(self, request: Request) -> Reply:
        if self._open is None:
            raise StopError("The system is not open.")
        from earmark.systems.hf.transcribers import Transcriber

        model, thread = self._open

        async def call(_: AnySystem, asked: Request) -> Reply:
            return await asyncio.wrap_future(thread.submit(self._answer, model, asked))

        if not isinstance(model, Transcriber):
            return await call(self, request)
        if len(request.clips) != 1:
            raise CallError(f"This model takes one clip, not {len(request.clips)}.")
        request = await asyncio.to_thread(resampled, request, model.rate)
        return await InPieces(self, model.window, skip_dead_air=True).compose(request, call)

    def _answer(self, model: "TransformersModel", request: Request) -> Reply:
        from earmark.systems.hf.model import working

        pool = cores.shared()
        threads = pool.count if model.model.device.type == "cpu" else 1
        with pool.hold(threads), working(threads, self._warn):
            started = time.perf_counter()
            reply = model.answer(request)
            latency = time.perf_counter() - started
        if model.stopped.is_set():
            raise StopError("The system was closed in the middle of this reply.")
        name = self._source.name if isinstance(self._source, Path) else self._source
        return replace(reply, model=name, latency=latency)

    def _warn(self, message: str) -> None:
        """Say it once, however its numbers change from clip to clip."""
        if (pattern := re.sub(r"\d+", "", message)) not in self._warned:
            self._warned.add(pattern)
            logging.getLogger("earmark").warning("hf:%s: %s", self._source, message)

    def _require(self, *modules: str) -> None:
        if absent := [name for name in modules if not find_spec(name)]:
            names = " and ".join(absent)
            raise InputError(f"{self._source} needs {names}. Run: {install_command(*absent)}")

    def _load(self) -> "TransformersModel":
        self._require(*self._family.packages)
        folder = hub.model_folder(self._source, (*_SETTINGS, *_SAFETENSORS), self._revision)
        if not any(folder.glob("*.safetensors")):
            folder = hub.model_folder(self._source, (*_SETTINGS, *_PICKLES), self._revision)
        if (folder / "adapter_config.json").is_file():
            self._require("peft")  # Without it, transformers leaves the adapter out in silence.
            hub.model_folder(self._source, _ADAPTER, self._revision)
        # Importing and loading take seconds of a core, which would slow a model being timed.
        with cores.shared().hold(1):
            from earmark.systems.hf.model import working

            with working(1, self._warn):
                runner = resolve_name(f"{__package__}.{self._family.runner}")
                model: TransformersModel = runner(
                    folder, self._device, self._max_tokens, self._warn, self._dtype
                )
        return model
