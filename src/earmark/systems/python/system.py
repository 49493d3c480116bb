"""`python:module.function`: a function of the user's own, plain or async."""

import asyncio
import inspect
import math
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from earmark.audio.codecs.encode import encode
from earmark.errors import InputError, UnreadableAudioError, suggest
from earmark.filenames import escape_bytes
from earmark.systems.base import CallError, Reply, Request, StopError, System, Usage
from earmark.systems.live.options import TurnSetting
from earmark.systems.python import loading
from earmark.systems.python.returned_speech import spoken_reply
from earmark.systems.python.signature import (
    AUDIO_PARAMETERS,
    OFFERED,
    FunctionSignature,
    declared_signature,
    inspected_signature,
    parameter_sources,
)
from earmark.systems.python.source import ModuleSource
from earmark.systems.python.threads import in_daemon

_USUAL_RATE = 16_000


class PythonFunction(System):
    """Calls a function with what its parameters name. Settings are passed as keyword arguments."""

    summary = "your own function, plain or async"
    example = "python:my_module.transcribe"
    local = True
    speaks = True  # Only a call can show whether it does.

    def __init__(self, model: str, **settings: Any) -> None:
        written, _, self._name = model.rpartition(":" if ":" in model else ".")
        if not written or not self._name.isidentifier() or model.endswith(".py"):
            raise InputError("name a function, as in python:module.function or file.py:function.")
        self.shown_as = f"python:{model}"
        self._module, self._settings = ModuleSource.find(written), settings
        self._owns_process = loading.owns_process  # It is kept here to reach Ray's workers.
        # Importing may load a model, which a run from the store must not wait for.
        signature = declared_signature(self._module.tree(), self._name) or inspected_signature(
            self._import()
        )
        # The setting `price` is earmark's, unless the function has a parameter of that name.
        own = "price" in signature.names or not isinstance(settings.get("price"), Mapping)
        self.given_price = None if own else settings["price"]
        if not (own or signature.takes_any):  # With **settings it is part of stored replies' keys.
            del settings["price"]
        self._adopt(signature)

    def _adopt(self, signature: FunctionSignature) -> None:
        self._function: Callable[..., Any] | None = None
        self._loaded: loading.Loaded | None = None
        self._sources = parameter_sources(signature, self._settings)
        self._positional = signature.positional_only
        taken = set(self._sources.values())
        self.hears = not taken.isdisjoint((*AUDIO_PARAMETERS, "request", "chunks"))
        if signature.live:
            self.live_modes, self.live_only = ("native", "forced"), True
            if "end_of_turn" in taken:
                self.turn_setting = TurnSetting("units of its own", 0, math.inf)
        self.reads = not taken.isdisjoint(("prompt", "request"))
        self.constrains = not taken.isdisjoint(("schema", "choices", "request"))
        self._required = signature.required
        self.recites = self._sources.get("text") == "audio"
        if not self.hears and not self.reads:
            raise InputError(f"{self._name} must take audio, waveform, samples, prompt or request.")
        # A plain function may hold a model that is not safe to share between threads.
        self.concurrency = 8 if signature.asynchronous else 1

    def identity(self) -> Mapping[str, Any]:
        return {
            "provider": "python",
            "model": escape_bytes(self._name),
            "source": self._module.digest(),
            "settings": self._settings,
        }

    def cost(self, usage: Usage) -> float | None:
        """Unknown, since the function may call a service. It can say in `Reply.cost`."""
        return None

    async def open(self) -> None:
        try:
            self._function = await in_daemon(self._import)
        except InputError as error:
            raise StopError(str(error)) from error

    async def close(self) -> None:
        self._function = self._loaded = None

    async def reply(self, request: Request) -> Reply:
        function, loaded = self._function, self._loaded
        if function is None:
            raise StopError("The system is not open.")
        if request.live:
            return await self._reply_live(function, request)
        with ExitStack() as scratch:
            named = await asyncio.to_thread(self._arguments, request, scratch)
            ordered = [named.pop(name) for name in self._positional if name in named]
            started = time.perf_counter()
            try:
                result = await in_daemon(lambda: function(*ordered, **named))
                if inspect.isawaitable(result):
                    result = await result
                if request.transcription and isinstance(result, Iterator):
                    result = await in_daemon(partial(list, result))  # Its work is done here.
            except (CallError, UnreadableAudioError):
                raise
            except (Exception, SystemExit) as error:
                raise CallError(self._describe(error)) from error
            latency = time.perf_counter() - started
        if loaded:
            loaded.check()
        reply = self._as_reply(result, request)
        if _constraints(request).keys() & self._sources.values():
            reply = replace(reply, constrained=True)
        return reply if reply.latency is not None else replace(reply, latency=latency)

    async def _reply_live(self, function: Callable[..., Any], request: Request) -> Reply:
        from earmark.systems.live.stream import Stream
        from earmark.systems.python import generator

        stream = await Stream.prepare(request, _USUAL_RATE)
        offered = {
            "rate": stream.rate,
            "language": request.language,
            "keywords": list(request.keywords),
        }
        named: dict[str, Any] = {name: offered[name] for name in offered.keys() & self._sources}
        if request.live and request.live.end_of_turn is not None:
            named["end_of_turn"] = request.live.end_of_turn

        def start(chunks: object) -> Any:
            return function(chunks=chunks, **named, **self._settings)

        asynchronous = inspect.isasyncgenfunction(function)
        try:
            await (generator.play_to_async if asynchronous else generator.play_to_plain)(
                stream, start
            )
        except CallError:
            raise
        except (Exception, SystemExit) as error:
            raise CallError(self._describe(error)) from error
        if self._loaded:
            self._loaded.check()
        return stream.reply()

    def _as_reply(self, result: object, request: Request) -> Reply:
        if isinstance(result, Reply):
            return result
        if request.speech:
            try:
                return spoken_reply(result, request.messages[-1].text if self.recites else "")
            except ValueError as error:
                raise CallError(f"{self._name} returned {error}") from None
        if request.transcription and isinstance(result, Mapping | list | tuple):
            from earmark.systems.python.returned_segments import segmented_reply

            try:
                return segmented_reply(result)
            except ValueError as error:
                raise CallError(f"{self._name} returned {error}") from None
        if not isinstance(result, str):
            kind = "None" if result is None else type(result).__name__
            wanted = "a str, a list of segments" if request.speakers else "a str"
            raise CallError(f"{self._name} returned {kind}, not {wanted} or a Reply.")
        return Reply(str(result))

    def _arguments(self, request: Request, scratch: ExitStack) -> dict[str, Any]:
        taken = set(self._sources.values())
        offered = dict.fromkeys(OFFERED) | {
            "prompt": _prompt(request),
            "language": request.language,
            "keywords": list(request.keywords),
            "request": request,
            **_constraints(request),
        }
        if len(request.clips) > 1 and "request" not in taken:
            raise CallError(f"There are {len(request.clips)} clips. Take `request` to hear all.")
        if request.clips and not taken.isdisjoint((*AUDIO_PARAMETERS, "rate")):
            waveform = request.clips[0].load()
            # Copies, because other systems hear the same array.
            if "waveform" in taken:
                offered["waveform"] = replace(waveform, samples=waveform.samples.copy())
            if "samples" in taken:
                rate = waveform.rate if "rate" in taken else _USUAL_RATE
                offered["samples"] = waveform.at(rate).samples.copy()
            if "audio" in taken:
                folder = tempfile.TemporaryDirectory(prefix="earmark-", ignore_cleanup_errors=True)
                path = Path(scratch.enter_context(folder), "clip.wav")
                path.write_bytes(encode(waveform, "wav"))
                offered["audio"] = str(path)
            offered["rate"] = waveform.rate
        named = {name: offered[source] for name, source in self._sources.items()}
        for name in ("schema", "choices"):
            # A parameter of that name may be the function's own, with a default that it needs.
            if offered[name] is None and name not in (*self._required, *self._positional):
                named.pop(name, None)
        if self.recites and request.speech:
            named["text"] = request.messages[-1].text
        return named | self._settings

    def _import(self) -> Callable[..., Any]:
        try:
            self._loaded = loading.load(self._module, self._owns_process)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"importing {self._module.name}: {self._describe(error)}") from error
        module = self._loaded.module
        function: Callable[..., Any] | None = getattr(module, self._name, None)
        if not callable(function):
            known = [n for n, v in vars(module).items() if inspect.isfunction(v) and n[0] != "_"]
            hint = f" {suggest(self._name, known)}" if known else ""
            raise InputError(f"{self._module.name} has no function {self._name!r}.{hint}")
        return function

    def _describe(self, error: BaseException) -> str:
        """The error, and the last line of the user's own code that it passed through."""
        place = ""
        for frame in traceback.extract_tb(error.__traceback__):
            for file in self._module.files:
                if Path(frame.filename).as_posix().endswith(f"/{file}"):
                    place = f" ({file}, line {frame.lineno})"
        return f"{type(error).__name__}: {error}{place}"


def _constraints(request: Request) -> dict[str, Any]:
    if request.choices:
        return {"choices": list(request.choices)}
    return {} if request.schema is None else {"schema": deepcopy(request.schema)}


def _prompt(request: Request) -> str:
    turns = request.messages
    texts = [turn.text if len(turns) == 1 else f"{turn.role}: {turn.text}" for turn in turns]
    return "\n\n".join(filter(None, [request.instructions, *texts]))
