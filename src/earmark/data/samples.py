"""Many samples in little memory, and quick passes over any sequence of samples.

A `Sequence[Sample]` is for reading. Code that changes samples, or tells them apart by identity,
first makes them its own with `list(samples)`.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, repeat
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from earmark.audio.clip import Clip
from earmark.data.sample import Sample
from earmark.data.storage import packed
from earmark.data.storage.packed import LazySequence, PackedColumn, PackedRows, Row, pack_rows
from earmark.data.table import find
from earmark.errors import InputError, suggest

T = TypeVar("T")
Clips = Sequence[tuple[Clip, ...]]
"""The clips of each sample."""


class PackedSamples(LazySequence[Sample]):
    """Packed samples. Each access makes a new `Sample`, and touches no file."""

    __slots__ = ("clips", "files", "ids", "numbers", "rows")

    def __init__(
        self,
        ids: Sequence[str],
        rows: PackedRows,
        files: Sequence[str],
        numbers: Sequence[int],
        clips: Clips | None = None,
    ) -> None:
        self.ids, self.rows, self.files, self.numbers, self.clips = ids, rows, files, numbers, clips

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Sample]:
        return map(self._sample, count(), self.ids, self.rows.copies(), self.files, self.numbers)

    def at(self, index: int) -> Sample:
        row = self.rows.copy(index)
        name = row["id"] if self.ids is self.rows.columns.get("id") else self.ids[index]
        return self._sample(index, name, row, self.files[index], self.numbers[index])

    def _sample(self, index: int, name: str, fields: Row, file: str, number: int) -> Sample:
        if self.clips is None:
            return Sample(name, (), fields, file, number)
        sample = object.__new__(_SampleWithLazyClips)
        sample.id, sample.fields, sample.file, sample.row = name, fields, file, number
        sample.source = self.clips, index
        return sample


class _SampleWithLazyClips(Sample):
    """Makes its clips at their first use: most passes need none, and a path is slow to make."""

    __slots__ = ("source",)
    source: tuple[Clips, int]

    def __getattr__(self, name: str) -> tuple[Clip, ...]:
        if name != "clips":
            raise AttributeError(f"A sample has no attribute {name!r}.")
        clips, index = self.source
        self.clips = clips[index]
        return self.clips

    def __reduce__(self) -> tuple[type[Sample], tuple[Any, ...]]:
        """A copy or a pickle leaves the other samples behind."""
        return Sample, (self.id, self.clips, self.fields, self.file, self.row)


class Subset(LazySequence[T]):
    """A view of some of a sequence's items."""

    def __init__(self, items: Sequence[T], indices: Sequence[int] | NDArray[np.intp]) -> None:
        self._items, self._indices = items, indices

    def __len__(self) -> int:
        return len(self._indices)

    def at(self, index: int) -> T:
        return self._items[int(self._indices[index])]


def from_stored(stored: Iterable[Sequence[Any]]) -> Sequence[Sample]:
    """Samples with no clips, from each one's `(id, fields, file, row)`. It reads them once."""
    names: list[str] = []
    files: list[str] = []
    numbers = array("q")

    def fields() -> Iterator[Row]:
        for name, row, file, number in stored:
            names.append(name)
            files.append(files[-1] if files and files[-1] == file else file)  # One string serves.
            numbers.append(number)
            yield row

    rows = pack_rows(fields())
    if isinstance(rows, list):
        return list(map(Sample, names, repeat(()), rows, files, numbers))
    own = rows.values("id")
    return PackedSamples(own if own == names else PackedColumn(names), rows, files, numbers)


def select(samples: Sequence[Sample], indices: Sequence[int]) -> Sequence[Sample]:
    """The samples at these places: a list, unless they are packed and many."""
    if not isinstance(samples, PackedSamples) or len(indices) <= packed.MOST_PLAIN:
        return [samples[index] for index in indices]
    places = array("I", indices)
    return PackedSamples(
        PackedColumn(map(samples.ids.__getitem__, places)),
        samples.rows.select(places),
        list(map(samples.files.__getitem__, places)),
        array("q", map(samples.numbers.__getitem__, places)),
        samples.clips and Subset(samples.clips, places),
    )


def ids(samples: Sequence[Sample]) -> Sequence[str]:
    """Each sample's id. Packed ids stay packed, so a pass over them takes no memory."""
    return samples.ids if isinstance(samples, PackedSamples) else [sample.id for sample in samples]


def values(samples: Sequence[Sample], column: str) -> Sequence[Any]:
    """Each sample's value in a column, or None where it has none. Packed values stay packed."""
    if isinstance(samples, PackedSamples):
        return samples.rows.values(column)
    return [sample.fields.get(column) for sample in samples]


def columns(samples: Sequence[Sample]) -> list[str]:
    """Every column that some sample has, in the order in which they first appear."""
    if isinstance(samples, PackedSamples):
        return samples.rows.names()
    return list(dict.fromkeys(chain.from_iterable(sample.fields for sample in samples)))


def find_column(samples: Sequence[Sample], name: str) -> str:
    """The key in `fields` for a column as a user typed it. Raises `InputError` if there is none."""
    if samples and name in samples[0].fields:
        return name
    known = columns(samples)
    file = samples[0].file if samples else "the data"
    if found := find(known, name, file):
        return found
    raise InputError(f"{file}: there is no column {name!r}. {suggest(name, known)}")
