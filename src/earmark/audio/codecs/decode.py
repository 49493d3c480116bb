"""Decode with libsndfile, which is quick to import and to seek, and with FFmpeg where it cannot."""

import io
import os
from functools import lru_cache
from typing import Any

import numpy as np

from earmark.audio.clip import Waveform
from earmark.audio.codecs.containers import BrokenAudioError, Container, inspect
from earmark.audio.codecs.source import EncodedAudio, Selection, Shape, finite_peak

_BLOCK = 2**20


def measure(source: EncodedAudio) -> Shape:
    """The length, rate and channels, without decoding where the container allows."""
    container = _container(source)
    if container.plain and (sound := _open(source)):
        with sound:
            return Shape(sound.frames, sound.samplerate, sound.channels)
    from earmark.audio.codecs import ffmpeg

    return ffmpeg.measure(source, container.name)


def decode(source: EncodedAudio, selection: Selection) -> Waveform:
    """The selected audio, as mono at its own rate."""
    container = _container(source)
    if container.plain and (sound := _open(source)):
        with sound:
            if waveform := _read(sound, selection):
                return waveform
        # libsndfile also gives up on some sound Opus files. FFmpeg tells those from broken ones.
        if container.name != "ogg":
            raise BrokenAudioError("the file is truncated or damaged: it ends before it should")
    from earmark.audio.codecs import ffmpeg

    return ffmpeg.decode(source, container.name, selection)


def _container(source: EncodedAudio) -> Container:
    return _inspect_once(source) if source.is_large_file else _inspect(source)


def _inspect(source: EncodedAudio) -> Container:
    with source.open() as file:
        return inspect(file, source.suffix)


_inspect_once = lru_cache(maxsize=1024)(_inspect)


def _open(source: EncodedAudio) -> Any:
    """A `SoundFile`, or None for a codec that libsndfile lacks."""
    import soundfile

    # A descriptor, because soundfile would guess the format from a name.
    content = source.content
    flags = os.O_RDONLY | getattr(os, "O_BINARY", 0)
    file = io.BytesIO(content) if isinstance(content, bytes) else os.open(content, flags)
    try:
        return soundfile.SoundFile(file)
    except soundfile.LibsndfileError:
        return None


def _read(sound: Any, selection: Selection) -> Waveform | None:
    """The selected audio, or None if there is less of it than the header says."""
    import soundfile

    frames = selection.frames(Shape(sound.frames, sound.samplerate, sound.channels))
    samples = np.empty(len(frames), np.float32)
    try:
        _seek(sound, frames.start)
        for at in range(0, len(samples), _BLOCK):
            out = samples[at : at + _BLOCK]
            block = out if sound.channels == 1 else np.empty((len(out), sound.channels), np.float32)
            if len(sound.read(out=block)) < len(out):
                return None
            if block is not out:
                out[:] = selection.mono(block.T)
    except soundfile.LibsndfileError:
        return None
    if sound.subtype in ("FLOAT", "DOUBLE"):
        # Floats may be stored at any scale.
        if (peak := finite_peak(samples)) > 1:
            samples /= peak
    elif sound.format == "OGG":
        np.clip(samples, -1, 1, out=samples)
    return Waveform(samples, sound.samplerate)


def _seek(sound: Any, frame: int) -> None:
    """Go to a frame. Lossy codecs need a run-up, and some codecs cannot seek at all."""
    run_up = 2 * sound.samplerate if sound.format == "OGG" else 0
    position = max(0, frame - run_up) if sound.seekable() else 0
    if position:
        sound.seek(position)
    for at in range(position, frame, _BLOCK):
        sound.read(min(_BLOCK, frame - at), dtype="float32")
