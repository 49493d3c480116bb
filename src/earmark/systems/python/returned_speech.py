"""The sound that a user's function returns, as a spoken reply."""

from numbers import Real
from typing import Any

import numpy as np

from earmark.audio.clip import Samples, Waveform
from earmark.audio.codecs.encode import encode
from earmark.systems.base import Reply

_FORMS = "(samples, rate), an audio file's bytes or a Reply"
_RATES = (1000, 768_000)
_MOST_CHANNELS = 8


def spoken_reply(result: object, words: str) -> Reply:
    """Raises `ValueError`, with words that can follow "it returned"."""
    if isinstance(result, bytes | bytearray | memoryview):
        return Reply(words, audio=bytes(result))
    if isinstance(result, Waveform):
        result = result.samples, result.rate
    if isinstance(result, str):
        raise ValueError(f"text, not {_FORMS}. To have the text said, add a voice: SYSTEM+VOICE.")
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise ValueError(f"{'None' if result is None else type(result).__name__}, not {_FORMS}.")
    samples, rate = result
    if not isinstance(rate, Real) or not _RATES[0] <= float(rate) <= _RATES[1]:
        raise ValueError("a pair whose second item is no sampling rate. Return (samples, rate).")
    return Reply(words, audio=encode(Waveform(_mono(samples), round(float(rate))), "wav"))


def _mono(given: Any) -> Samples:
    """From floats or PCM, with any channels along either axis."""
    try:
        samples = np.atleast_1d(np.squeeze(np.asarray(given)))
    except (TypeError, ValueError, RuntimeError) as error:  # The last is a tensor's, on a GPU.
        raise ValueError(f"samples that make no array: {error}") from None
    if samples.dtype in (np.int16, np.int32):
        samples = samples / -float(np.iinfo(samples.dtype).min)
    elif samples.dtype.kind != "f" and (samples.dtype.kind != "i" or samples.any()):
        raise ValueError(f"samples of type {samples.dtype}, and not floats, int16 or int32.")
    if not samples.size:
        return np.zeros(0, np.float32)
    if samples.ndim == 2 and min(samples.shape) <= _MOST_CHANNELS:
        samples = samples.mean(axis=int(np.argmin(samples.shape)))
    if samples.ndim != 1:
        raise ValueError(f"samples of shape {samples.shape}, which are not one recording.")
    if not np.isfinite(samples).all():
        raise ValueError("samples that are not numbers (NaN or infinity).")
    return samples.astype(np.float32)
