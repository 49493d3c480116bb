"""From a row's `audio` to its clips."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.clip import Clip, Waveform
from earmark.audio.files import BytesClip, FileClip, WaveClip
from earmark.data.columns.turns import channel_number
from earmark.data.storage.packed import LazySequence, PackedColumn, PackedRows
from earmark.data.table import DataTable, Row, brief, locate


def make_clips(table: DataTable, working_folder: Path) -> Iterator[tuple[Clip, ...]]:
    # Common Voice keeps its audio in clips/, and NeMo's paths start from the working folder.
    elsewhere = [
        table.folder / "clips",
        *([working_folder] if table.find("audio_filepath") else []),
    ]
    # The spans of a recording come one after another, so it is looked for once.
    find = lru_cache(maxsize=64)(partial(locate, table.folder, elsewhere=elsewhere))
    for index, row in enumerate(table.rows):
        value = row.get("audio")
        parts = value if isinstance(value, list) else [value]
        try:
            yield tuple(_clip(part, row, table, find) for part in parts)
        except ValueError as error:
            raise table.fault(index, str(error)) from None


class PackedClips(LazySequence[tuple[Clip, ...]]):
    """The clips of packed rows. Each file was looked for once, when the table was read."""

    def __init__(self, clips: Iterable[tuple[Clip, ...]], rows: PackedRows, folder: Path) -> None:
        self._folder = folder
        self._audio, self._starts, self._ends = map(rows.values, ("audio", "start", "end"))
        self._others: dict[int, tuple[Clip, ...]] = {}
        self._files = PackedColumn(self._pack(clips))

    def _pack(self, clips: Iterable[tuple[Clip, ...]]) -> Iterator[Any]:
        """Each clip's path and channel. The path is left out where the row gives it."""
        prefix = f"{self._folder}{os.sep}" if self._folder.parts else ""
        for index, (own, audio) in enumerate(zip(clips, self._audio, strict=True)):
            files = [(str(clip.path), clip.channel) for clip in own if isinstance(clip, FileClip)]
            if len(files) < len(own):
                self._others[index] = own
            given = audio if type(audio) is not str or audio.startswith("/") else prefix + audio
            yield [(None if path == given else os.fsencode(path), side) for path, side in files]

    def __len__(self) -> int:
        return len(self._files)

    def at(self, index: int) -> tuple[Clip, ...]:
        start, end = self._starts[index], self._ends[index]
        return self._others.get(index) or tuple(
            FileClip(self._path(index, path), start, end, channel)
            for path, channel in self._files.at(index)
        )

    def _path(self, index: int, path: bytes | None) -> Path:
        return Path(os.fsdecode(path)) if path else self._folder.joinpath(self._audio[index])


def _clip(value: Any, row: Row, table: DataTable, find: Callable[[str], Path]) -> Clip:
    start, end = row.get("start"), row.get("end")
    channel = channel_number(row, row["channel"]) if "channel" in row and not table.mono else None
    if isinstance(value, bytes):
        value = {"bytes": value}
    if isinstance(value, dict):
        if isinstance(value.get("bytes"), bytes):
            return BytesClip(
                value["bytes"], str(value.get("path") or row["id"]), start, end, channel
            )
        value = _wave(value) if value.get("array") is not None else value.get("path")
    if isinstance(value, Clip):
        return _within(value, start, end, channel)
    if value is None or value == "":
        raise ValueError("it names no audio.")
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"'audio' must be the path of a file, not {brief(value)}.")
    if value.startswith(("http://", "https://", "s3://", "gs://")):
        raise ValueError(f"{brief(value)} is a URL. Download the audio, and give its path.")
    return FileClip(find(value.strip()), start, end, channel)


def _wave(value: Row) -> Clip:
    try:
        samples, rate = np.asarray(value["array"], np.float32), int(value["sampling_rate"])
    except (TypeError, ValueError, KeyError):
        raise ValueError("an 'array' of audio needs numbers and a 'sampling_rate'.") from None
    if samples.ndim != 1 or rate <= 0 or not np.abs(samples).max(initial=0) <= 8:
        raise ValueError("an 'array' of audio is mono, between -1 and 1, at a positive rate.")
    return WaveClip(Waveform(samples, rate))


def _within(clip: Clip, start: float | None, end: float | None, channel: int | None) -> Clip:
    if channel:
        raise ValueError(f"its audio is already mono, so it has no channel {channel}.")
    if not start and end is None:
        return clip
    from earmark.audio.effects.recipes import Span

    return Span(clip, start or 0.0, clip.seconds() if end is None else end)
