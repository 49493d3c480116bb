"""A window of audio as Whisper's encoder takes it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.audio.analysis.spectrogram import mel_spectrogram
from earmark.audio.clip import Samples

RATE = 16_000
WINDOW = 30.0
_SIZE, _HOP, _FRAMES = 400, 160, 3000


@dataclass(frozen=True, slots=True, eq=False)
class Features:
    """Log-mel frames. The silence that fills the window is one number until the model needs it."""

    frames: NDArray[np.float32]
    silence: float
    seconds: float

    @classmethod
    def of(cls, samples: Samples, bands: int) -> "Features":
        padded = np.pad(samples, (0, _SIZE + _HOP))[: _FRAMES * _HOP]
        mel = mel_spectrogram(padded, RATE, _SIZE, _HOP, bands)[:, :_FRAMES]
        level = np.log10(np.maximum(mel, 1e-10))
        floor = max(float(level.max()) - 8, -10)
        return cls((np.maximum(level, floor) + 4) / 4, (floor + 4) / 4, len(samples) / RATE)

    def window(self) -> NDArray[np.float32]:
        """Bands × 3,000 frames."""
        window = np.full((len(self.frames), _FRAMES), self.silence, np.float32)
        window[:, : self.frames.shape[1]] = self.frames
        return window
