"""`piper:VOICE`: a Piper voice on this machine."""

import asyncio
import json
import math
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from earmark import extras, hub
from earmark.audio.clip import Waveform
from earmark.audio.codecs.encode import encode
from earmark.errors import InputError, suggest
from earmark.hashing import digest
from earmark.systems import cores
from earmark.systems.base import CallError, Reply, Request, StopError, System
from earmark.systems.onnx import onnx_runtime, onnx_session

_VOICES = "rhasspy/piper-voices"
_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")


class Piper(System):
    """`model` is a voice's name on the hub, or an `.onnx` file with its `.onnx.json` beside it.

    The scales are Piper's own, and one that is left out is as the voice's makers set it.
    """

    summary = "a Piper voice on this machine: a name or an .onnx file"
    example = "piper:en_US-ljspeech-medium"
    hears = False
    speaks = recites = True
    local = queues = True
    concurrency = 1

    def __init__(
        self,
        model: str,
        *,
        speaker: str | None = None,
        length_scale: float | None = None,
        noise_scale: float | None = None,
        noise_w_scale: float | None = None,
        volume: float | None = None,
        revision: str | None = None,
    ) -> None:
        scales = {
            "length_scale": length_scale,
            "noise_scale": noise_scale,
            "noise_w_scale": noise_w_scale,
            "volume": volume,
        }
        self._scales = {name: float(value) for name, value in scales.items() if value is not None}
        for name, value in self._scales.items():
            if not 0 <= value < math.inf:
                raise InputError(f"{name} must be 0 or more, not {value}.")
        self._source, self._file = _locate(model)
        self._speaker, self._revision = speaker, revision
        self._voice: Any = None
        self._synthesis: Any = None

    def identity(self) -> Mapping[str, Any]:
        model = self._name
        if isinstance(self._source, Path):
            model = digest([hub.file_hash(self._source / file) for file in self._files])
        chosen = {"speaker": self._speaker, "revision": self._revision}
        return {"provider": "piper", "model": model, **chosen, **self._scales}

    async def open(self) -> None:
        try:
            await asyncio.to_thread(self._load)
        except InputError as error:
            raise StopError(str(error)) from error
        except Exception as error:  # ONNX Runtime raises nothing narrower.
            raise StopError(f"{self._name} could not be loaded: {error}") from error

    async def close(self) -> None:
        self._voice = self._synthesis = None

    async def reply(self, request: Request) -> Reply:
        if not request.speech or request.clips:
            raise CallError("Piper says a text aloud, and does nothing else.")
        return await asyncio.to_thread(self._say, request.messages[-1].text)

    @property
    def _name(self) -> str:
        return Path(self._file).stem

    @property
    def _files(self) -> list[str]:
        return [self._file, f"{self._file}.json"]

    def _load(self) -> None:
        onnx_runtime()  # Before Piper imports it.
        piper = extras.require("piper", "piper", "A Piper voice")
        file = hub.model_folder(self._source, self._files, self._revision) / self._file
        if not file.is_file():
            raise InputError(f"{_VOICES} has no voice {self._name}.")
        config = piper.PiperConfig.from_dict(json.loads(Path(f"{file}.json").read_bytes()))
        speakers = config.speaker_id_map
        if self._speaker is not None and self._speaker not in speakers:
            hint = suggest(self._speaker, speakers) if speakers else "It has only one."
            raise InputError(f"{self._name} has no speaker {self._speaker!r}. {hint}")
        # Piper's own loader takes every core of the host, whatever this process may use.
        session = onnx_session(file, cores.available())
        self._voice = piper.PiperVoice(session, config, download_dir=hub.cache_folder() / "piper")
        self._synthesis = piper.SynthesisConfig(speakers.get(self._speaker), **self._scales)
        self._say("1")  # The first text loads the phonemiser, which is no part of a reply's time.

    def _say(self, text: str) -> Reply:
        """Piper makes a sentence at a time, and the first can be played while it makes the rest."""
        sentences, first_sound = [np.zeros(0, np.float32)], None
        with cores.shared().hold(cores.available()):
            started = time.perf_counter()
            for sentence in self._voice.synthesize(text, self._synthesis):
                first_sound = first_sound or time.perf_counter() - started
                sentences.append(sentence.audio_float_array)
            latency = time.perf_counter() - started
        audio = encode(Waveform(np.concatenate(sentences), self._voice.config.sample_rate), "wav")
        return Reply(text, model=self._name, latency=latency, audio=audio, first_sound=first_sound)


def _locate(model: str) -> tuple[str | Path, str]:
    """The hub's repository or a folder, and the voice's file in it."""
    if named := _NAME.fullmatch(model):
        locale, language, voice, quality = named.groups()
        return _VOICES, f"{language}/{locale}/{voice}/{quality}/{model}.onnx"
    file = Path(model).expanduser().absolute()
    if file.suffix != ".onnx":
        raise InputError(f"name a voice as in {Piper.example}, or give its .onnx file.")
    for needed in (file, Path(f"{file}.json")):
        if not needed.is_file():
            raise InputError(f"{needed}: no such file.")
    return file.parent, file.name
