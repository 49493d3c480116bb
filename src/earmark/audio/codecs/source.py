"""What the decoders share: where the bytes are, which part is wanted, and the limits."""

import io
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.audio.clip import Samples
from earmark.audio.codecs.containers import BrokenAudioError, NoSamplesError

LARGE = 2**18
"""From this size in bytes, a file's hash and index are cached for its other spans."""
LONGEST = 12 * 3600
"""The most seconds in one clip. A longer file can still be read in spans."""
SLACK = 0.1
"""The seconds by which `end` may pass the end of the audio, because manifests round their times."""


@dataclass(frozen=True, slots=True)
class EncodedAudio:
    """A file or its bytes. Equal instances hold equal bytes, so one can be the key of a cache."""

    content: Path | bytes
    size: int
    stamp: tuple[int, ...] = ()
    suffix: str = ""
    """The file's suffix in lower case. It matters only for audio that has no header."""

    @property
    def is_large_file(self) -> bool:
        return self.size >= LARGE and not isinstance(self.content, bytes)

    def open(self) -> io.BytesIO | io.BufferedReader:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        return self.content.open("rb")


@dataclass(frozen=True, slots=True)
class Shape:
    """How much audio a source holds."""

    frames: int
    rate: int
    channels: int


@dataclass(frozen=True, slots=True)
class Selection:
    """A span in seconds, and a channel counted from 0. None is all of either."""

    start: float | None = None
    end: float | None = None
    channel: int | None = None

    @property
    def whole(self) -> bool:
        return not self.start and self.end is None

    def frames(self, shape: Shape) -> range:
        """The frames to decode. Raises `BrokenAudioError` if the audio does not have them."""
        self.check_channel(shape.channels)
        if not shape.frames:
            raise NoSamplesError("it holds no audio")
        seconds = shape.frames / shape.rate
        start, end = self.start or 0.0, seconds if self.end is None else self.end
        span = f"the span from {start:g} s " + ("on" if self.end is None else f"to {end:g} s")
        if start >= seconds or end > seconds + SLACK:
            raise BrokenAudioError(f"{span} runs past the end of the audio, at {seconds:.2f} s")
        if not (start >= 0 and math.isfinite(end)):
            raise BrokenAudioError(f"{span} is not inside the audio")
        frames = range(round(start * shape.rate), min(round(end * shape.rate), shape.frames))
        if not frames:
            raise BrokenAudioError(f"{span} holds no audio")
        check_length(len(frames), shape.rate)
        return frames

    def check_channel(self, channels: int) -> None:
        if self.channel is not None and not 0 <= self.channel < channels:
            has = "is mono" if channels == 1 else f"has channels 0 to {channels - 1}"
            raise BrokenAudioError(f"there is no channel {self.channel}: the audio {has}")

    def mono(self, block: Samples) -> Samples:
        """One channel, or the mean of all, from an array of shape (channels, frames)."""
        if self.channel is not None or len(block) == 1:
            return np.ascontiguousarray(block[self.channel or 0])
        with np.errstate(all="ignore"):  # Samples that are not numbers are reported later.
            total: Samples = sum(block[1:], block[0])
            return total / np.float32(len(block))


def check_length(frames: int, rate: int) -> None:
    if frames > LONGEST * rate:
        limit = LONGEST // 3600
        raise BrokenAudioError(f"it is longer than the limit of {limit} hours; give start and end")


def finite_peak(samples: Samples) -> float:
    """The largest magnitude. Raises `BrokenAudioError` if a sample is not a number."""
    peak = float(np.maximum(samples.max(), -samples.min()))
    if not math.isfinite(peak):
        raise BrokenAudioError("it holds samples that are not numbers (NaN or infinity)")
    return peak
