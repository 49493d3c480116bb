"""Asking a hosted system directly, with no runner in between."""

import asyncio
import json

import numpy as np

from earmark.audio.clip import Waveform
from earmark.audio.files import WaveClip
from earmark.systems.base import CallError, Message, Request
from earmark.systems.composites.cascade import TRANSCRIBE
from earmark.systems.registry import provider


def tone(seconds=1.0, rate=16000, level=0.3, pitch=440):
    wave = level * np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate)
    return WaveClip(Waveform(wave.astype(np.float32), rate))


def make(server, model=None, **settings):
    """The system for a server, at the address that the maker's variable gives."""
    settings = server.configured(server, **settings)
    if hasattr(server, "voices") and settings.setdefault("voice", server.voices[0]) is None:
        del settings["voice"]
    return provider(server.provider)(model or server.models[0], **settings)


def as_toml(settings):
    """Lines of earmark.toml."""

    def written(value):
        if not isinstance(value, dict):
            return json.dumps(value)
        return "{" + ", ".join(f"{json.dumps(k)} = {written(v)}" for k, v in value.items()) + "}"

    return "".join(f"{name} = {written(value)}\n" for name, value in settings.items())


def question(system, clip=None, prompt=TRANSCRIBE, **options):
    """The plainest request that the system takes. One that was given a voice is asked to speak."""
    if getattr(system, "voice", None):
        part = (clip or tone()) if system.hears else "hello world"
        return Request((Message("user", (part,)),), speech=True, **options)
    parts = ((clip or tone(),) if system.hears else ()) + (prompt,) * system.reads
    return Request((Message("user", parts),), **{"transcription": system.hears, **options})


def attempts(system, *requests, timeout=30):
    """What came of each request, in one opening of the system: a reply or an error."""

    async def attempt(request):
        try:
            system.check_request(request)
            return await asyncio.wait_for(system.reply(request), timeout)
        except (CallError, TimeoutError) as error:
            return error

    async def session():
        await system.open()
        try:
            return [await attempt(request) for request in requests]
        finally:
            await system.close()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:  # It may be a virtual one.
        return runner.run(session())


def ask(system, request=None, **options):
    [outcome] = attempts(system, request or question(system), **options)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
