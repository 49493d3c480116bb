"""One loaded Whisper model, which turns a batch of windows into text."""

import json
import logging
import threading
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from earmark.systems import cores
from earmark.systems.onnx import onnx_session
from earmark.systems.whisper.checkpoint import converted
from earmark.systems.whisper.features import Features
from earmark.systems.whisper.vocabulary import POSITIONS, Vocabulary

# Whisper's own rule: a window is silent if it seems so, and the words found in it are unlikely.
_NO_SPEECH, _UNLIKELY = 0.6, -1.0
# Its fallback: text that is unlikely, or that packs so well that it must repeat, is drawn again.
_REPETITIVE, _DRAWS = 2.4, 5
_TEMPERATURES = (0.2, 0.4, 0.6, 0.8, 1.0)
_SMOOTHING = 7
"""Frames of 20 ms over which attention is smoothed."""


@dataclass(frozen=True, slots=True)
class Decoding:
    """How a window is decoded. Windows of one batch share it."""

    beam_size: int = 1
    fallback: bool = False
    align: bool = False
    """Also find when each token was said."""


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    features: Features
    language: str | None
    context: tuple[int, ...]
    decoding: Decoding = Decoding()


@dataclass(frozen=True, slots=True)
class Transcript:
    text: str
    tokens: list[int]
    language: str
    cut_short: bool
    likelihood: float
    """The mean log probability of its tokens."""
    latency: float
    times: Sequence[float] = ()
    """The second at which each token starts and the last one ends, where that was asked for."""

    @property
    def repeats(self) -> bool:
        data = self.text.encode()
        return len(data) > _REPETITIVE * len(zlib.compress(data))

    @property
    def failed(self) -> bool:
        return bool(self.text) and (self.repeats or self.likelihood < _UNLIKELY)


@dataclass(frozen=True, slots=True)
class Layout:
    """How a model is spread over the hardware."""

    replicas: int
    threads: int
    batch: int

    @classmethod
    def on_cpu(cls, count: int, memory: int, weights: int) -> "Layout":
        """Replicas of one thread waste least, so threads are added only when memory is short.

        A clip being decoded holds about half the size of the int8 weights, and CTranslate2
        copies that whenever a clip in its batch ends.
        """
        batch = 8 if weights < 200e6 else 4 if weights < 500e6 else 2
        fitting = max(1, int((memory / 2 - weights) / (200e6 + batch * weights)))
        threads = -(-count // min(count, fitting))
        return cls(count // threads, threads, batch)


class Model:
    def __init__(self, folder: Path, device: str, precision: str) -> None:
        self._on_cpu = device == "cpu"
        devices = [0] if self._on_cpu else list(range(ctranslate2.get_cuda_device_count()))
        if self._on_cpu:
            weights = (folder / "model.bin").stat().st_size
            self.layout = Layout.on_cpu(cores.available(), cores.memory(), weights)
        else:
            self.layout = Layout(replicas=len(devices), threads=1, batch=16)
        self._model = ctranslate2.models.Whisper(
            str(folder),
            device,
            device_index=devices,
            compute_type=precision,
            inter_threads=self.layout.replicas // len(devices),
            intra_threads=self.layout.threads,
        )
        self._encoder = None
        if self._on_cpu and precision == "int8" and (folder / "encoder.onnx").is_file():
            # The replicas share its threads, unless each has just its own.
            threads = self.layout.threads * self.layout.replicas if self.layout.threads > 1 else 1
            self._encoder = onnx_session(folder / "encoder.onnx", threads)
        self.description = f"{precision}, {device}"
        self.bands: int = self._model.n_mels
        self.vocabulary = Vocabulary(folder, self._model.is_multilingual)
        # A folder that was converted elsewhere may not say which heads follow the audio.
        self.aligns = bool(json.loads((folder / "config.json").read_bytes()).get("alignment_heads"))
        self.stopped = threading.Event()

    def transcribe(self, windows: Sequence[Window]) -> list[Transcript]:
        """The windows must share their decoding, and the length of their contexts."""
        started = time.perf_counter()
        encoded = self._encode(windows)
        languages = self._languages(windows, encoded)
        encoding = (time.perf_counter() - started) / len(windows)
        decoding = windows[0].decoding
        found = self._generate(encoded, windows, languages, beam_size=decoding.beam_size)
        found = [replace(first, latency=first.latency + encoding) for first in found]
        if decoding.fallback:
            found = list(map(self._drawn_again, windows, found))
        return self._aligned(encoded, windows, found) if decoding.align and self.aligns else found

    def _aligned(
        self, encoded: Any, windows: Sequence[Window], found: Sequence[Transcript]
    ) -> list[Transcript]:
        """Time the tokens by where the decoder attends, as Whisper's own word times do."""
        started, times = time.perf_counter(), {}
        frames = [max(2 * _SMOOTHING, round(window.features.seconds * 100)) for window in windows]
        # A call takes one prompt, and a window's times must not depend on the rest of its batch.
        for language in {transcript.language for transcript in found}:
            prompt = self.vocabulary.prompt((), language)
            room = POSITIONS - len(prompt) - 1
            tokens = [(t.tokens[:room] if t.language == language else []) or [0] for t in found]
            results = self._model.align(
                encoded, prompt[:-1], tokens, frames, median_filter_width=_SMOOTHING
            )
            for number, (transcript, result) in enumerate(zip(found, results, strict=True)):
                if transcript.language == language:
                    firsts = dict(reversed(result.alignments)).values()
                    times[number] = sorted(frame / 50 for frame in firsts)
        share = (time.perf_counter() - started) / len(windows)
        return [replace(t, times=times[n], latency=t.latency + share) for n, t in enumerate(found)]

    def _drawn_again(self, window: Window, first: Transcript) -> Transcript:
        """Sample at rising temperatures until a try is sound, or else take the likeliest."""
        if not first.failed:
            return first
        started, tries = time.perf_counter(), [first]
        encoded = self._encode([window])
        for temperature in _TEMPERATURES:
            if tries[-1].failed:
                tries += self._generate(
                    encoded,
                    [window],
                    [first.language],
                    beam_size=1,
                    num_hypotheses=_DRAWS,
                    sampling_topk=0,
                    sampling_temperature=temperature,
                )
        best = max(tries, key=lambda t: (not t.failed, not t.repeats, t.likelihood))
        return replace(best, latency=first.latency + time.perf_counter() - started)

    def _generate(
        self, encoded: Any, windows: Sequence[Window], languages: Sequence[str], **search: float
    ) -> list[Transcript]:
        prompts, limits = [], []
        for window, language in zip(windows, languages, strict=True):
            prompts.append(self.vocabulary.prompt(window.context, language))
            limits.append(self.vocabulary.limit(prompts[-1], language, window.features.seconds))
        self._check_stopped()
        started = time.perf_counter()
        results = self._model.generate(
            encoded,
            prompts,
            # CTranslate2 writes at most half of this, and counts the prompt in it.
            max_length=max(limits) + max(*limits, len(prompts[0])),
            return_scores=True,
            return_no_speech_prob=True,
            **search,
        )
        # Each is cut at its own limit, so that it does not depend on the rest of the batch.
        written = [r.sequences_ids[0][:limit] for r, limit in zip(results, limits, strict=True)]
        per_token = (time.perf_counter() - started) / sum(len(tokens) + 1 for tokens in written)

        transcripts = []
        for result, tokens, limit, language in zip(
            results, written, limits, languages, strict=True
        ):
            cut_short, likelihood = len(tokens) == limit, result.scores[0]
            silent = result.no_speech_prob > _NO_SPEECH and likelihood < _UNLIKELY
            text = "" if silent and not cut_short else self.vocabulary.text(tokens)
            latency = per_token * (len(tokens) + 1)
            transcripts.append(Transcript(text, tokens, language, cut_short, likelihood, latency))
        return transcripts

    def _encode(self, windows: Sequence[Window]) -> Any:
        view = ctranslate2.StorageView.from_array
        if not self._on_cpu:
            features = np.stack([window.features.window() for window in windows])
            # With several GPUs, the next step may run on another.
            return self._model.encode(view(features), to_cpu=self.layout.replicas > 1)
        # One window already fills a core. More at once are slower, and take 150 MB each.
        encoded = []
        for window in windows:
            self._check_stopped()
            features = window.features.window()[None]
            if self._encoder:
                encoded += self._encoder.run(None, {"features": features})
            else:
                encoded.append(np.array(self._model.encode(view(features))))
        return view(np.concatenate(encoded))

    def _languages(self, windows: Sequence[Window], encoded: Any) -> list[str]:
        given = [window.language or "" for window in windows]
        if all(given):
            return given
        likeliest = (ranked[0][0].strip("<|>") for ranked in self._model.detect_language(encoded))
        return [known or detected for known, detected in zip(given, likeliest, strict=True)]

    def _check_stopped(self) -> None:
        if self.stopped.is_set():
            raise CancelledError


def load(source: str | Path, revision: str | None, device: str, precision: str) -> Model:
    """Load a model. With `auto`, a GPU that cannot run it gives way to the CPU."""

    def on(where: str, usual: str) -> Model:
        chosen = usual if precision == "auto" else precision
        return Model(converted(source, revision, chosen), where, chosen)

    if device == "cpu" or (device == "auto" and not ctranslate2.get_cuda_device_count()):
        return on("cpu", "int8")
    try:
        if not ctranslate2.get_cuda_device_count():
            raise RuntimeError("no CUDA device was found")
        model = on("cuda", "float16")
        # CUDA's libraries are loaded on first use, so only a call shows that one is missing.
        model.transcribe([Window(Features.of(np.zeros(1, np.float32), model.bands), "en", ())])
    except (RuntimeError, ValueError) as error:
        if device != "auto":
            raise
        model = on("cpu", "int8")
        logging.getLogger("earmark").warning("Whisper runs on the CPU. The GPU failed: %s", error)
    return model
