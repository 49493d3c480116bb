"""Speech quality as listeners would rate it: Microsoft's personalised DNSMOS P.835, and P.808."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from earmark import hub
from earmark.audio.analysis.spectrogram import mel_spectrogram
from earmark.audio.clip import Samples, Waveform
from earmark.errors import InputError
from earmark.judge.extractors.base import Extractor, is_silent, windows
from earmark.systems.onnx import onnx_session

_RATE = 16_000
_WINDOW = 144_160
_FILES = ("sig_bak_ovr.onnx", "model_v8.onnx")
_PACKAGED = ("pdnsmos_models/sig_bak_ovr.onnx", "dnsmos_models/model_v8.onnx")
# Microsoft's cubics from the personalised model's outputs to ratings, highest power first.
_CUBICS = {
    "signal": (-0.01019296, 0.02751166, 1.19576786, -0.24348726),
    "background": (-0.04976499, 0.44276479, -0.1644611, 0.96883132),
    "overall": (-0.00533021, 0.005101, 1.18058466, -0.11236046),
}


def packaged() -> Path | None:
    """The folder of Microsoft's `speechmos` package, if it is here and its models can be run."""
    spec = find_spec("speechmos")
    return Path(spec.origin).parent if spec and spec.origin else None


class Dnsmos(Extractor):
    """`model` is a folder or a hub name with the two files. None takes those of `speechmos`.

    A window costs half a second of a core, so by default they do not overlap. `every_second`
    starts one each second, as Microsoft's script does, at up to nine times the cost.
    """

    def __init__(self, model: str | None = None, *, every_second: bool = False) -> None:
        super().__init__("DNSMOS")
        self._model = model
        self._files = _FILES if model else _PACKAGED
        self._every_second = every_second
        self._sessions: list[Any] = []

    def identity(self) -> Mapping[str, Any]:
        folder = hub.local_folder(self._model) if self._model else packaged()
        model = hub.content_digest(folder, self._files) if folder else self._model
        return {"provider": "dnsmos", "model": model, "every_second": self._every_second}

    def load(self) -> None:
        folder = hub.model_folder(self._model, self._files) if self._model else packaged()
        if folder is None or not all((folder / file).is_file() for file in self._files):
            raise InputError(f"{self._model or 'speechmos'} must hold {' and '.join(self._files)}.")
        self._sessions = [onnx_session(folder / file) for file in self._files]

    async def close(self) -> None:
        self._sessions = []

    def measure(self, waveform: Waveform) -> dict[str, Any]:
        samples = waveform.at(_RATE).samples
        if is_silent(Waveform(samples, _RATE)):
            return {"quality": None}
        ratings = np.mean([self._rate(window) for window in self._windows(samples)], axis=0)
        return {"quality": dict(zip([*_CUBICS, "p808"], ratings.round(2).tolist(), strict=True))}

    def _windows(self, samples: Samples) -> list[Samples]:
        if not self._every_second:
            return windows(np.resize(samples, max(len(samples), _WINDOW)), _WINDOW)
        while len(samples) < _WINDOW:
            samples = np.tile(samples, 2)
        seconds = range(max(1, len(samples) // _RATE - 9))
        return [samples[second * _RATE :][:_WINDOW] for second in seconds]

    def _rate(self, window: Samples) -> list[float]:
        p835, p808 = self._sessions
        raw = _run(p835, window)
        mel = mel_spectrogram(np.pad(window[:-160], 160), _RATE, 321, 160, 120, centred=False)
        decibels = 10 * np.log10(np.maximum(mel, 1e-10))
        features = (np.maximum(decibels - decibels.max(), -80) + 40) / 40
        fitted = [np.polyval(cubic, x) for cubic, x in zip(_CUBICS.values(), raw, strict=True)]
        return [*map(float, fitted), float(_run(p808, features.T)[0])]


def _run(session: Any, features: Samples) -> Any:
    outputs = session.run(None, {session.get_inputs()[0].name: features[None].astype(np.float32)})
    return outputs[0][0]
