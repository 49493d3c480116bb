"""Emotion or accent: what all classifiers share, and those in the Hugging Face layout."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from earmark import extras, hub
from earmark.audio.clip import Samples, Waveform
from earmark.errors import InputError
from earmark.judge.extractors.base import Extractor, is_silent, windows
from earmark.systems import cores
from earmark.systems.base import StopError
from earmark.systems.onnx import onnx_session

_SETTINGS = ("config.json", "preprocessor_config.json")
_ONNX = ("model.onnx", "onnx/model.onnx")
_WEIGHTS = ("*.safetensors", "pytorch_model.bin")
_SHORTEST, _LONGEST = 1, 15
"""Seconds at once. A shorter clip is repeated, and a longer one is the mean over its windows."""

Logits = Callable[[Samples], Any]
Scores = Callable[[Samples], Mapping[str, float]]


class AudioClassifier(Extractor):
    """A score for each label, highest first. A subclass's `load` sets `_scores`."""

    def __init__(self, field: str, model: str, *, whole: bool = False) -> None:
        super().__init__(f"the {field} model {model}")
        self._field, self._model, self._whole = field, model, whole
        self._folder = hub.local_folder(model)
        self._rate = 16_000
        self._scores: Scores | None = None

    async def open(self) -> None:
        try:
            await super().open()
        except StopError as error:
            cause = str(error).rstrip(".")
            raise StopError(f"{cause}. To go without it, add --{self._field} none.") from error

    async def close(self) -> None:
        self._scores = None

    def measure(self, waveform: Waveform) -> dict[str, Any]:
        assert self._scores is not None
        waveform = waveform.at(self._rate)
        if is_silent(waveform):
            return {self._field: None}
        samples = np.resize(waveform.samples, max(len(waveform.samples), _SHORTEST * self._rate))
        pieces = [samples] if self._whole else windows(samples, _LONGEST * self._rate)
        scores = [self._scores(piece) for piece in pieces]
        means = {label: fmean(piece[label] for piece in scores) for label in scores[0]}
        order = sorted(means, key=lambda label: -means[label])
        return {self._field: {label: round(means[label], 3) for label in order}}


class Classifier(AudioClassifier):
    """Runs an ONNX export if the model has one, and otherwise its weights on Transformers."""

    def identity(self) -> Mapping[str, Any]:
        files = (*_SETTINGS, *_ONNX, *_WEIGHTS)
        model = hub.content_digest(self._folder, files) if self._folder else self._model
        return {"provider": "classifier", "field": self._field, "model": model}

    def load(self) -> None:
        folder = hub.model_folder(self._model, (*_SETTINGS, *_ONNX))
        config, features = (self._settings(folder / name) for name in _SETTINGS)
        if not (names := config.get("id2label")):
            raise InputError(f"{self._model} is no classifier: its config.json has no id2label.")
        labels = [str(names[index]) for index in sorted(names, key=int)]
        self._rate = int(features.get("sampling_rate", 16_000))
        if export := next((folder / name for name in _ONNX if (folder / name).is_file()), None):
            logits = self._on_onnx(export, features.get("do_normalize", True))
        else:
            logits = self._on_transformers()

        def probabilities(samples: Samples) -> dict[str, float]:
            found = np.asarray(logits(samples), np.float64)
            if found.shape != (len(labels),):
                raise InputError("it does not give one score for each label in its config.json.")
            odds = np.exp(found - found.max())
            return dict(zip(labels, (odds / odds.sum()).tolist(), strict=True))

        self._scores = probabilities

    def _settings(self, file: Path) -> Any:
        if not file.is_file():
            raise InputError(
                f"{self._model} has no {file.name}. "
                "If it is made for FunASR or SpeechBrain, put funasr: or speechbrain: before it."
            )
        return json.loads(file.read_bytes())

    def _on_onnx(self, file: Path, normalise: bool) -> Logits:
        session = onnx_session(file)
        wave, *others = session.get_inputs()
        if len(wave.shape) != 2 or any(other.name != "attention_mask" for other in others):
            raise InputError(f"{file} must take raw audio, as wav2vec 2.0 and its kin do.")

        def logits(samples: Samples) -> Any:
            if normalise:
                samples = (samples - samples.mean()) / np.sqrt(samples.var() + 1e-7)
            feed: dict[str, Any] = {wave.name: samples[None].astype(np.float32)}
            for mask in others:
                kind = np.int32 if mask.type == "tensor(int32)" else np.int64
                feed[mask.name] = np.ones((1, len(samples)), kind)
            return session.run(None, feed)[0][0]

        return logits

    def _on_transformers(self) -> Logits:
        purpose = f"{self._model} has no model.onnx, so it"
        torch = extras.require("torch", "hf", purpose)
        transformers = extras.require("transformers", "hf", purpose)
        # Many models hold the same weights in both forms, and one is enough to download.
        for pattern in _WEIGHTS:
            if any((folder := hub.model_folder(self._model, (*_SETTINGS, pattern))).glob(pattern)):
                break
        prepare = transformers.AutoFeatureExtractor.from_pretrained(folder)
        model, loading = transformers.AutoModelForAudioClassification.from_pretrained(
            folder, output_loading_info=True
        )
        # Transformers fills in what is missing with random weights, whose answers look real.
        if any("classifier" in name for name in loading["missing_keys"]):
            raise InputError(f"{self._model} is no classifier: its weights lack that layer.")
        self.threads = cores.available()

        def logits(samples: Samples) -> Any:
            with torch.inference_mode():
                inputs = prepare(samples, sampling_rate=self._rate, return_tensors="pt")
                return model(**inputs).logits[0].float().numpy()

        return logits
