"""Clips that come from outside: a file, a file's bytes, or samples in memory."""

import hashlib
import stat
import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePath

import numpy as np

from earmark.audio.clip import Clip, Waveform
from earmark.audio.codecs.containers import BrokenAudioError, NoSamplesError
from earmark.audio.codecs.decode import decode, measure
from earmark.audio.codecs.source import LARGE, EncodedAudio, Selection, finite_peak
from earmark.errors import EmptyClipError, UnreadableAudioError
from earmark.filenames import escape_bytes
from earmark.hashing import digest

_hashing = threading.Lock()


class _EncodedClip(Clip):
    """A span and a channel of encoded audio."""

    __slots__ = ()
    start: float | None
    end: float | None
    channel: int | None

    @abstractmethod
    def _source(self) -> EncodedAudio: ...

    def digest(self) -> str:
        end = None if self.end is None else float(self.end)
        with _naming_errors(self):
            return digest("file", _hash(self._source()), float(self.start or 0), end, self.channel)

    def seconds(self) -> float:
        with _naming_errors(self):
            shape = measure(self._source())
            return len(Selection(self.start, self.end, self.channel).frames(shape)) / shape.rate

    def load(self) -> Waveform:
        with _naming_errors(self):
            return decode(self._source(), Selection(self.start, self.end, self.channel))


@dataclass(frozen=True, slots=True)
class FileClip(_EncodedClip):
    """A file, or its span in seconds. Channels count from 0, and None mixes them to mono."""

    path: Path
    start: float | None = None
    end: float | None = None
    channel: int | None = None

    def __str__(self) -> str:
        return escape_bytes(self.path)

    def _source(self) -> EncodedAudio:
        try:
            status = self.path.stat()
        except ValueError:
            raise BrokenAudioError("no file can have this name") from None
        if not stat.S_ISREG(status.st_mode):  # Reading a pipe or a device might never end.
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            raise BrokenAudioError(f"it is {kind}, not an audio file")
        stamp = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        return EncodedAudio(self.path, status.st_size, stamp, self.path.suffix.lower())


@dataclass(frozen=True, slots=True)
class BytesClip(_EncodedClip):
    """The content of a file. `name` is for messages, and for audio that has no header."""

    data: bytes = field(repr=False)
    name: str
    start: float | None = None
    end: float | None = None
    channel: int | None = None

    def __str__(self) -> str:
        return self.name

    def _source(self) -> EncodedAudio:
        return EncodedAudio(self.data, len(self.data), suffix=PurePath(self.name).suffix.lower())


@dataclass(frozen=True, slots=True)
class WaveClip(Clip):
    """Audio that is already decoded."""

    waveform: Waveform

    def __str__(self) -> str:
        return "audio in memory"

    def digest(self) -> str:
        samples = np.ascontiguousarray(self.waveform.samples, "<f4")
        return digest("samples", hashlib.sha256(samples.data).hexdigest(), int(self.waveform.rate))

    def seconds(self) -> float:
        return self.waveform.seconds

    def load(self) -> Waveform:
        with _naming_errors(self):
            if not len(self.waveform.samples):
                raise BrokenAudioError("it holds no samples")
            finite_peak(self.waveform.samples)
        return self.waveform


def channel_count(path: Path) -> int:
    """How many channels a file has."""
    clip = FileClip(path)
    with _naming_errors(clip):
        return measure(clip._source()).channels


@contextmanager
def _naming_errors(clip: Clip) -> Iterator[None]:
    try:
        yield
    except NoSamplesError as error:
        raise EmptyClipError(f"{clip}: {error}") from None
    except BrokenAudioError as error:
        raise UnreadableAudioError(f"{clip}: {error}") from None
    except FileNotFoundError:
        raise UnreadableAudioError(f"{clip}: no such file") from None
    except OSError as error:
        raise UnreadableAudioError(f"{clip}: {(error.strerror or str(error)).lower()}") from None
    except MemoryError:
        raise UnreadableAudioError(f"{clip}: it is too long to fit in memory") from None


def _hash(source: EncodedAudio) -> str:
    if isinstance(source.content, bytes):
        return hashlib.sha256(source.content).hexdigest()
    if source.size < LARGE:
        return hashlib.sha256(source.content.read_bytes()).hexdigest()
    with _hashing:  # The spans of one file arrive together, on many threads.
        return _hash_once(source)


@lru_cache(maxsize=4096)
def _hash_once(source: EncodedAudio) -> str:
    with source.open() as file:
        return hashlib.file_digest(file, hashlib.sha256).hexdigest()
