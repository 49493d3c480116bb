"""One Parquet file of a set: its small columns at once, its audio a row group at a time."""

import io
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import orjson

from earmark.audio.clip import Clip
from earmark.data.hub import cache
from earmark.data.hub.clip import HubClip
from earmark.data.hub.lengths import guess_seconds
from earmark.data.hub.remote import Download, Remote
from earmark.data.hub.repo import Repo
from earmark.data.readers.tables.features import name_classes, read_features
from earmark.errors import InputError
from earmark.extras import require
from earmark.hub.meter import announce

GAP = 1024
"""Column chunks this few bytes apart are fetched in one request."""
_BUFFER = 16 << 20
_UNPACKING = threading.Semaphore(2)
"""A writer may put a whole row group in one page, so few groups are open at a time."""


class _NotParquetError(InputError):
    """The bytes that were read are not what the format allows."""


class _Chunk(NamedTuple):
    """The audio of one column in one row group."""

    start: int
    end: int
    unpacked: int
    """Its bytes once Parquet's compression is undone."""
    rate: int | None
    """The sampling rate that the set declares."""


class Shard:
    """The rows of a file, with a lazy clip in each audio column."""

    def __init__(self, repo: Repo, path: str) -> None:
        self._repo, self._path = repo, path
        self._name = f"{repo.name}/{path}"
        self._folder = repo.cache_path(path)
        self._footer: Any = None
        self._locks: dict[tuple[int, int], threading.Lock] = {}
        if (index := cache.read_json(self._folder / "index.json")) is None:
            encoded = orjson.dumps(self._index(), default=str, option=orjson.OPT_NON_STR_KEYS)
            cache.write(self._folder / "index.json", [encoded])
            index = orjson.loads(encoded)
        self._starts = list(accumulate(index["groups"], initial=0))
        self._leaves: list[str] = list(index["audio"].values())
        self.audio: list[str] = list(index["audio"])
        self.rows: list[dict[str, Any]] = index["rows"]
        self.file_names: list[str | None] = [
            (row.get(self.audio[0]) or {}).get("path") if self.audio else None for row in self.rows
        ]
        """What each row's audio was called before it was packed."""
        for number, row in enumerate(self.rows):
            for column, name in enumerate(self.audio):
                cell = _ParquetCell(self, column, number)
                row[name] = HubClip(repo, cell, f"{self._name}, row {number + 1}")

    def fetch(self, column: int, row: int) -> Path:
        target, group = self._target(column, row), self.group(row)
        with self._locks.setdefault((column, group), threading.Lock()):
            if download := self.pending(column, row):
                with download.held():
                    if not target.is_file():
                        self._download(download, column, group)
            elif not target.is_file():
                self._unpack(column, group)
        return target

    def pending(self, column: int, row: int) -> Download | None:
        if not isinstance(self._repo, Remote) or self._target(column, row).is_file():
            return None
        chunk = self._chunks[column][self.group(row)]
        return self._repo.download(self._path, chunk.start, chunk.end)

    def guess_seconds(self, column: int, row: int) -> float:
        group = self.group(row)
        chunk = self._chunks[column][group]
        mean = chunk.unpacked / (self._starts[group + 1] - self._starts[group])
        # Of several recordings in a row, there is no telling which one a column describes.
        columns = self.rows[row] if len(self.audio) == 1 else {}
        return guess_seconds(mean, self.file_names[row], columns, chunk.rate)

    def _target(self, column: int, row: int) -> Path:
        return self._folder / f"{column}-{row}"

    def group(self, row: int) -> int:
        return bisect_right(self._starts, row) - 1

    @cached_property
    def _chunks(self) -> list[list[_Chunk]]:
        """By column and then by row group."""
        if (chunks := cache.read_json(self._folder / "chunks.json")) is None:
            with self._open() as (file, _):
                chunks = _audio_chunks(file, dict(zip(self.audio, self._leaves, strict=True)))
            cache.write(self._folder / "chunks.json", [orjson.dumps(chunks)])
        return [[_Chunk(*chunk) for chunk in column] for column in chunks]

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, "_RangeFile"]]:
        parquet = require("pyarrow.parquet", "parquet", "Reading a hub data set")
        import pyarrow

        source = _RangeFile(self._repo, self._path)
        try:
            file = parquet.ParquetFile(
                source, metadata=self._footer, buffer_size=_BUFFER, pre_buffer=False
            )
            self._footer = file.metadata
            yield file, source
        except (pyarrow.ArrowException, OSError) as error:
            raise _NotParquetError(
                f"{self._name} cannot be read as Parquet ({error}). In a copy made with git, "
                "it may be a pointer: run `git lfs pull`."
            ) from error

    def _index(self) -> dict[str, Any]:
        with self._open() as (file, source):
            features = read_features(file.schema_arrow)
            audio, wanted = _sort_columns(file, features)
            groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
            source.preload([_span(group.column(i)) for group in groups for i in wanted])
            rows: list[dict[str, Any]] = [{} for _ in range(file.metadata.num_rows)]
            if wanted:
                rows = file.reader.read_all(column_indices=wanted, use_threads=False).to_pylist()
        name_classes(rows, features)
        return {"groups": [group.num_rows for group in groups], "audio": audio, "rows": rows}

    def _download(self, download: Download, column: int, group: int) -> None:
        try:
            with download.save().open("rb") as saved:
                self._unpack(column, group, (download.range.start, saved))
        except _NotParquetError:
            download.part.unlink()  # It may have been damaged in transit, so fetch it anew.
            raise
        download.part.unlink()

    def _unpack(self, column: int, group: int, saved: tuple[int, BinaryIO] | None = None) -> None:
        """Keep every clip of the group, so that a larger sample fetches none of it again."""
        with _UNPACKING, self._open() as (file, source):
            if saved:
                source.hold(*saved)
            batches = file.iter_batches(
                8, row_groups=[group], columns=[self._leaves[column]], use_threads=False
            )
            cells = (cell for batch in batches for cell in batch.column(0).to_pylist())
            for row, cell in enumerate(cells, self._starts[group]):
                data = cell["bytes"] if isinstance(cell, dict) else cell
                cache.write(self._target(column, row), [data or b""])


@dataclass(frozen=True, slots=True)
class _ParquetCell:
    """The origin of one packed recording."""

    shard: Shard
    column: int
    row: int

    def fetch(self) -> Path:
        return self.shard.fetch(self.column, self.row)

    def pending(self) -> Download | None:
        return self.shard.pending(self.column, self.row)

    def guess_seconds(self) -> float:
        return self.shard.guess_seconds(self.column, self.row)


def row_group(clip: Clip) -> tuple[Shard, int] | None:
    """What must be downloaded whole for this clip, if it is packed with others."""
    if isinstance(clip, HubClip) and isinstance(cell := clip.origin, _ParquetCell):
        return cell.shard, cell.shard.group(cell.row)
    return None


class _RangeFile(io.RawIOBase):
    """A file for pyarrow, whose reads are range requests."""

    def __init__(self, repo: Repo, path: str) -> None:
        self._repo, self._path = repo, path
        self._size = repo.sizes[path]
        self._position = 0
        self._starts: list[int] = []
        self._held: list[BinaryIO] = []

    def hold(self, start: int, content: BinaryIO) -> None:
        """Read the bytes from `start` on out of `content`. Spans are given in the file's order."""
        self._starts.append(start)
        self._held.append(content)

    def preload(self, spans: Sequence[tuple[int, int]]) -> None:
        """Fetch many small (start, end) spans together, where pyarrow would ask for one by one."""
        merged: list[list[int]] = []
        for start, end in sorted(spans):
            if merged and start - merged[-1][1] <= GAP:
                merged[-1][1] = end
            elif end > start:
                merged.append([start, end])
        total, meter = sum(end - start for start, end in merged), None
        if total and isinstance(self._repo, Remote):
            meter = announce(f"the columns of {self._repo.name}/{self._path}", total, table=True)

        def fetch(span: list[int]) -> bytes:
            return self._repo.read(self._path, span[0], span[1] - span[0], meter)

        with ThreadPoolExecutor(8) as pool:
            for (start, _), content in zip(merged, pool.map(fetch, merged), strict=True):
                self.hold(start, io.BytesIO(content))

    def read(self, size: int = -1) -> bytes:
        start = self._position
        self._position = self._size if size < 0 else min(start + size, self._size)
        if (length := self._position - start) <= 0:
            return b""
        held = b""
        if index := bisect_right(self._starts, start):
            self._held[index - 1].seek(start - self._starts[index - 1])
            if len(held := self._held[index - 1].read(length)) == length:
                return held
        return held + self._repo.read(self._path, start + len(held), length - len(held))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def _span(chunk: Any) -> tuple[int, int]:
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    return start, start + chunk.total_compressed_size


def _audio_chunks(file: Any, audio: dict[str, str]) -> list[list[tuple[Any, ...]]]:
    """The fields of a `_Chunk` for each audio column in each row group."""
    features = read_features(file.schema_arrow)
    leaves = [file.schema.column(i).path for i in range(file.metadata.num_columns)]
    groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
    columns = []
    for name, leaf in audio.items():
        feature = features.get(name)
        rate = feature.get("sampling_rate") if isinstance(feature, dict) else None
        chunks = [group.column(leaves.index(leaf)) for group in groups]
        columns.append([(*_span(chunk), chunk.total_uncompressed_size, rate) for chunk in chunks])
    return columns


def _sort_columns(file: Any, features: dict[str, Any]) -> tuple[dict[str, str], list[int]]:
    """Each audio column with the path of its bytes, and the leaf columns that are small."""
    leaves = [file.schema.column(i) for i in range(file.metadata.num_columns)]
    audio, bulky = {}, set()
    for leaf, (name, *rest) in zip(leaves, file.reader.column_paths, strict=True):
        binary = leaf.physical_type == "BYTE_ARRAY" and leaf.logical_type.type == "NONE"
        feature = features.get(name)
        kind = feature.get("_type") if isinstance(feature, dict) else None
        if binary and (kind == "Audio" or (rest in ([], ["bytes"]) and kind in (None, "Value"))):
            audio[name] = leaf.path
        elif binary or rest[:1] == ["array"]:  # Pictures, or audio as lists of numbers.
            bulky.add(name)
    return audio, [
        i
        for i, (name, *rest) in enumerate(file.reader.column_paths)
        if name not in bulky and (name not in audio or rest == ["path"])
    ]
