"""What all kinds of transformers model share: loading, and greedy decoding that can be stopped."""

import logging
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from earmark.audio.clip import Waveform
from earmark.systems.base import Reply, Request

_LOG = logging.getLogger("earmark")
_UNUSED_WEIGHTS = ("masked_spec_embed",)
"""Only training reads these, and many checkpoints leave them out."""
_SHORTEST = 0.1
"""The fewest seconds to send. Convolutions fail on less audio than they span."""
_NOISE = re.compile(
    "|".join(
        (
            r"(?i:deprecat)",
            r"Both `max_new_tokens`",
            r"generation flags are not valid",
            r"Setting `pad_token_id`",
            r"Ignoring clean_up_tokenization_spaces",
            r"within the vocabulary \(between 0 and 8447\)",  # Of Qwen Omni's unused voice.
            r"A custom logits processor",
            r"attention mask (is|and the pad token id were) not set",  # Nothing is padded.
        )
    )
)
"""Warnings of transformers that say nothing of the result. Any other reaches the user."""

Warn = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Generation:
    tokens: list[int]
    cut_short: bool
    first_at: float
    """When the first token came, by `time.perf_counter`."""


class TransformersModel(ABC):
    loaders: tuple[str, ...]
    """The Auto classes that may hold this kind of model, best first."""
    spare_weights: tuple[str, ...] = ()
    """The prefixes of the checkpoint's weights that are left out on purpose."""
    knows_transcription = False
    """This class asks for a transcript in the way that the model's maker prescribes."""

    def __init__(
        self, folder: Path, device: str, max_tokens: int, warn: Warn, dtype: str | None = None
    ) -> None:
        self.max_tokens = max_tokens
        self.stopped = threading.Event()
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        model, loading = self._loader(config).from_pretrained(
            folder,
            trust_remote_code=False,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # So that they are listed, and refused by name below.
            dtype=dtype or ("float32" if device == "cpu" else "auto"),
        )
        self._check_weights(loading, warn)
        self.model = model.to(device).eval()
        self.processor = self._processor(folder)
        if hasattr(self.processor, "apply_transcription_request") and not self.knows_transcription:
            warn(
                f"a {config.model_type} model expects a transcription request of its own, which "
                "earmark does not make, so its transcripts may be wrong. Wrap it in python:."
            )

    @property
    def extractor(self) -> Any:
        return getattr(self.processor, "feature_extractor", None) or self.processor.audio_processor

    @property
    def rate(self) -> int:
        return int(self.extractor.sampling_rate)

    @abstractmethod
    def answer(self, request: Request) -> Reply: ...

    def generate(self, inputs: Any, limit: int, **options: Any) -> Generation:
        times: list[float] = []

        def after_each_token(tokens: Any, *_: Any, **__: Any) -> Any:
            times.append(time.perf_counter())
            return torch.full((len(tokens),), self.stopped.is_set(), device=tokens.device)

        output = self.model.generate(
            **self.placed(inputs),
            **options,
            do_sample=False,
            num_beams=1,
            max_new_tokens=limit,
            stopping_criteria=transformers.StoppingCriteriaList([after_each_token]),
        )
        tokens = getattr(output, "sequences", output)[0].tolist()
        if "decoder_input_ids" in inputs:
            tokens = tokens[-len(times) :]
        elif not self.model.config.is_encoder_decoder:
            tokens = tokens[inputs["input_ids"].shape[1] if "input_ids" in inputs else 0 :]
        elif tokens[:1] == [self.model.generation_config.decoder_start_token_id]:
            tokens = tokens[1:]
        ends = self.model.generation_config.eos_token_id
        ended = not tokens or tokens[-1] in (ends if isinstance(ends, list) else [ends])
        return Generation(tokens, len(tokens) >= limit and not ended, times[0])

    def placed(self, inputs: Any) -> dict[str, Any]:
        """The inputs on the model's device, and in its precision."""
        device, dtype = self.model.device, self.model.dtype
        return {
            name: value.to(device, dtype if value.is_floating_point() else value.dtype)
            if torch.is_tensor(value)
            else value
            for name, value in inputs.items()
        }

    def _check_weights(self, loading: dict[str, Any], warn: Warn) -> None:
        # transformers fills both kinds with random numbers, and the model then talks nonsense.
        if missing := [k for k in loading["missing_keys"] if not k.endswith(_UNUSED_WEIGHTS)]:
            raise ValueError(f"it lacks weights that this use needs, such as {min(missing)}")
        if loading["mismatched_keys"]:
            name, found, wanted = min(loading["mismatched_keys"])
            raise ValueError(
                f"{name} has the size {list(found)}, and config.json asks for {list(wanted)}"
            )
        unused = [k for k in loading["unexpected_keys"] if not k.endswith(_UNUSED_WEIGHTS)]
        if unused := [name for name in unused if not name.startswith(self.spare_weights)]:
            warn(
                f"some of its weights are not used, such as {min(unused)}. If they are not for "
                "training or for another task, its replies will be wrong."
            )

    def _loader(self, config: Any) -> Any:
        for name in self.loaders:
            loader = getattr(transformers, name)
            if type(config) in loader._model_mapping:
                return loader
        raise ValueError(f"a {config.model_type} model neither transcribes nor chats")

    def _processor(self, folder: Path) -> Any:
        return transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)


def padded(waveform: Waveform) -> Waveform:
    """The audio, with silence after it if it is too short for a model."""
    lacking = max(0, round(_SHORTEST * waveform.rate) - len(waveform.samples))
    return Waveform(np.pad(waveform.samples, (0, lacking)), waveform.rate)


class _ProcessSettings:
    """The settings of torch and transformers that hold for the whole process.

    Calls overlap, so the first to start notes the settings and the last to end restores them.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers: dict[int, Warn] = {}
        self._undo = ExitStack()
        self._usual_threads = 1

    @contextmanager
    def working(self, threads: int, warn: Warn = _LOG.warning) -> Iterator[None]:
        """In this thread: no gradients, no progress bars, and at most `threads`.

        What transformers warns of goes to `warn`, unless it is known to be noise.
        """
        with self._lock:
            if not self._callers:
                self._borrow()
            self._callers[threading.get_ident()] = warn
            usual = self._usual_threads
        try:
            _set_threads(min(usual, threads))
            with torch.no_grad():
                yield
        finally:
            _set_threads(usual)
            with self._lock:
                del self._callers[threading.get_ident()]
                if not self._callers:
                    self._undo.close()

    def _borrow(self) -> None:
        log = transformers.utils.logging
        self._usual_threads = torch.get_num_threads()
        for handler in log.get_logger().handlers:
            handler.addFilter(self._is_shown)
            self._undo.callback(handler.removeFilter, self._is_shown)

        def bar(factory: Any, args: Any, options: dict[str, Any]) -> Any:
            if threading.get_ident() in self._callers:
                return factory(*args, **options | {"disable": True})
            return hook(factory, args, options) if hook else factory(*args, **options)

        hook = None
        hook = log.set_tqdm_hook(bar)
        self._undo.callback(log.set_tqdm_hook, hook)

    def _is_shown(self, record: logging.LogRecord) -> bool:
        warn = self._callers.get(threading.get_ident())
        # A program may give one handler to other loggers too, earmark's among them.
        foreign = record.name.partition(".")[0] != "transformers"
        if warn is None or foreign or record.levelno >= logging.ERROR:
            return True
        if record.levelno >= logging.WARNING and (message := _concern(record)):
            warn(f"transformers warns: {message}")
        return False


def _concern(record: logging.LogRecord) -> str | None:
    """The message to show for a warning, or None if it does not affect the result."""
    message = record.getMessage()
    if "LOAD REPORT" not in message:
        return None if _NOISE.search(message) else message
    # With an adapter, the facts that loading returns are the adapter's. The rest are only here.
    rows = re.findall(r"^(\S+) *\| \S*(?:MISSING|MISMATCH)", message, re.MULTILINE)
    names = [name for name in rows if not name.endswith(_UNUSED_WEIGHTS)]
    return f"weights such as {min(names)} are random, so replies will be wrong." if names else None


def _set_threads(count: int) -> None:
    """torch keeps a count for each thread, but a new thread takes the one that was set last."""
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


working = _ProcessSettings().working
