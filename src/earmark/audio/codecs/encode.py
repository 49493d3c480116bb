"""Turn a waveform into the bytes of a file. The same waveform always gives the same bytes."""

import io
import wave
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from earmark.audio.clip import Samples, Waveform
from earmark.audio.dsp import blocks, peak

Format = Literal["wav", "flac", "mp3", "opus"]

# For each lossy format: the encoder, the container, its sampling rates, and bits a second.
_LOSSY = {
    "mp3": ("libmp3lame", "mp3", (8000, 16000, 22050, 24000, 32000, 44100, 48000), 64_000),
    "opus": ("libopus", "ogg", (8000, 12000, 16000, 24000, 48000), 32_000),
}


def encode(waveform: Waveform, format: Format, *, bitrate: int | None = None) -> bytes:
    """A mono file: 16-bit if lossless, else at `bitrate` bits a second. Opus comes in Ogg."""
    file = io.BytesIO()
    if format == "wav":
        with wave.open(file, "wb") as writer:
            writer.setparams((1, 2, waveform.rate, 0, "NONE", ""))
            for _, block in pcm16_blocks(waveform.samples):
                writer.writeframes(block.tobytes())
    elif format == "flac":
        import soundfile

        soundfile.write(file, pcm16(waveform.samples), waveform.rate, "PCM_16", format="FLAC")
    else:
        _compress(waveform, file, format, bitrate)
    return file.getvalue()


def pcm16(samples: Samples) -> NDArray[np.int16]:
    """16-bit samples, exact for audio that came from them. Overshoot is turned down, not cut."""
    whole = np.empty(len(samples), np.int16)
    for place, block in pcm16_blocks(samples):
        whole[place] = block
    return whole


def from_pcm16(pcm: bytes) -> Samples:
    """Little-endian 16-bit samples as floats between -1 and 1."""
    samples: Samples = np.frombuffer(pcm, "<i2") / np.float32(32768)
    return samples


def pcm16_blocks(samples: Samples) -> Iterator[tuple[slice, NDArray[np.int16]]]:
    """What `pcm16` gives, a block at a time, each with its place."""
    scale = np.float32(32768 / max(1.0, peak(samples)))
    for place in blocks(len(samples)):
        block = samples[place] * scale
        yield place, np.clip(np.rint(block, out=block), -32768, 32767, out=block).astype(np.int16)


def _compress(waveform: Waveform, file: io.BytesIO, format: Format, bitrate: int | None) -> None:
    import av

    codec, container, rates, usual = _LOSSY[format]
    rate = next((rate for rate in rates if rate >= waveform.rate), rates[-1])
    samples = pcm16(waveform.at(rate).samples)
    with av.open(file, "w", container, container_options={"fflags": "+bitexact"}) as box:
        stream: Any = box.add_stream(codec, rate=rate, layout="mono")
        stream.codec_context.bit_rate = bitrate or usual
        for at in range(0, len(samples), 10 * rate):
            block = samples[None, at : at + 10 * rate]
            frame = av.AudioFrame.from_ndarray(block, format="s16", layout="mono")
            frame.sample_rate, frame.pts = rate, at
            box.mux(stream.encode(frame))
        box.mux(stream.encode(None))
