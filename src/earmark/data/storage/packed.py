"""Long tables, kept as bytes. They take about as much memory as their file, and not five times."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, repeat
from operator import eq
from typing import Any, NoReturn, TypeVar, overload

import msgspec

T = TypeVar("T")
Row = dict[str, Any]

MOST_PLAIN = 2**16
"""Up to this many rows stay Python objects, which are quicker to read."""
BLOCK = 1024
"""How many values are packed together."""

_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode
_ARRAY = b"\xdd"
"""MessagePack's mark for an array. Its length follows, in four bytes."""


class LazySequence(Sequence[T]):
    """A sequence that makes each item when it is asked for. Any thread may read it."""

    __slots__ = ()

    def at(self, index: int) -> T:
        """The item at an index that is not negative. Raises `IndexError` beyond the end."""
        raise NotImplementedError

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if type(index) is int and index >= 0:  # The usual case, which `at` checks itself.
            return self.at(index)
        found = range(len(self))[index]
        return self.at(found) if isinstance(found, int) else list(map(self.at, found))


class PackedColumn(LazySequence[Any]):
    """JSON values, in blocks of MessagePack that can be read whole or a value at a time."""

    __slots__ = ("_blocks", "_length", "_size")

    def __init__(self, values: Iterable[Any] = ()) -> None:
        self._blocks: list[tuple[bytes, array[int]]] = []
        self._length, self._size = 0, BLOCK
        for block in in_blocks(values):
            self.add_block(block)

    def add_block(self, values: Iterable[Any]) -> None:
        """Only the last block may have fewer than `BLOCK` values."""
        cells = list(map(_encode, values))
        head = _ARRAY + len(cells).to_bytes(4)
        data = b"".join([head, *cells])
        edges = list(accumulate(map(len, cells), initial=len(head)))
        self._blocks.append((data, array("H" if len(data) < 2**16 else "I", edges)))
        self._length += len(cells)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(_decode(data) for data, _ in self._blocks)

    def __eq__(self, other: object) -> bool:
        """Compare value by value, as lists do."""
        if not isinstance(other, PackedColumn | list):
            return NotImplemented
        return self is other or (len(self) == len(other) and all(map(eq, self, other)))

    __hash__ = None  # type: ignore[assignment]

    def at(self, index: int) -> Any:
        data, edges = self._blocks[index // self._size]
        place = index % self._size
        return _decode(data[edges[place] : edges[place + 1]])


class _ReadOnlyRow(Row):
    """A packed row is a copy, so it refuses changes, which would be lost."""

    __slots__ = ()

    def _refuse(self, *args: Any, **named: Any) -> NoReturn:
        raise TypeError("A packed row is a copy. Change it through its table.")

    __setitem__ = __delitem__ = __ior__ = pop = popitem = clear = update = setdefault = _refuse


class PackedRows(LazySequence[Row]):
    """Rows kept a column at a time. Each comes back with its own keys, in their own order."""

    __slots__ = ("_shape_of", "_shapes", "columns")

    def __init__(
        self,
        columns: dict[str, PackedColumn],
        shapes: list[tuple[str, ...]],
        shape_of: Sequence[int],
    ) -> None:
        """A shape is a row's keys. A column holds None for the rows that lack it."""
        self.columns, self._shapes, self._shape_of = columns, shapes, shape_of

    def __len__(self) -> int:
        return len(self._shape_of)

    def __iter__(self) -> Iterator[Row]:
        return self.copies(_ReadOnlyRow)

    def at(self, index: int) -> Row:
        return _ReadOnlyRow(self.copy(index))

    def copy(self, index: int) -> Row:
        """A row that the caller may change."""
        columns = self.columns
        return {name: columns[name].at(index) for name in self._shapes[self._shape_of[index]]}

    def copies(self, kind: Callable[[Any], Row] = dict) -> Iterator[Row]:
        """A copy of every row."""
        if len(self._shapes) == 1 and (names := self._shapes[0]):
            cells = zip(*(self.columns[name] for name in names), strict=True)
            return map(kind, map(zip, repeat(names), cells))
        places = {name: place for place, name in enumerate(self.columns, 1)}
        shapes = [(names, [places[name] for name in names]) for names in self._shapes]
        lines = zip(map(shapes.__getitem__, self._shape_of), *self.columns.values(), strict=True)
        return (kind(zip(n[0][0], map(n.__getitem__, n[0][1]), strict=True)) for n in lines)

    def names(self) -> list[str]:
        """The keys that some row has, in the order in which they first appear."""
        used = map(self._shapes.__getitem__, dict.fromkeys(self._shape_of))
        return list(dict.fromkeys(chain.from_iterable(used)))

    def values(self, name: str) -> Sequence[Any]:
        return self.columns[name] if name in self.columns else [None] * len(self)

    def put(self, name: str, values: Iterable[Any]) -> None:
        self.replace(name, values)
        self._shapes = [names if name in names else (*names, name) for names in self._shapes]

    def replace(self, name: str, values: Iterable[Any]) -> None:
        """As `put`, but the rows that lack the column go on without it."""
        column = values if isinstance(values, PackedColumn) else PackedColumn(values)
        if len(column) != len(self):
            raise ValueError(f"There are {len(column)} values for {len(self)} rows.")
        self.columns[name] = column

    def rename(self, old: str, new: str) -> None:
        self.columns[new] = self.columns[old]
        self._shapes = [(*names, new) if old in names else names for names in self._shapes]
        self.drop(old)

    def drop(self, name: str) -> None:
        del self.columns[name]
        self._shapes = [tuple(n for n in names if n != name) for names in self._shapes]

    def keep(self, indices: Sequence[int]) -> None:
        """Keep these rows. It works a column at a time, so that the table is never held twice."""
        for name in self.columns:
            self.columns[name] = PackedColumn(map(self.columns[name].at, indices))
        self._shape_of = array("I", map(self._shape_of.__getitem__, indices))

    def select(self, indices: Sequence[int]) -> "PackedRows":
        chosen = PackedRows(self.columns.copy(), self._shapes, self._shape_of)
        chosen.keep(indices)
        return chosen


def pack(values: Iterable[T]) -> Sequence[T]:
    """JSON values as a list, or as a `PackedColumn` if there are many."""
    values = iter(values)
    head = list(islice(values, MOST_PLAIN + 1))
    return head if len(head) <= MOST_PLAIN else PackedColumn(chain(head, values))


def pack_rows(rows: Iterable[Row]) -> list[Row] | PackedRows:
    """Rows of JSON values as a list, or as `PackedRows` if there are many."""
    rows = iter(rows)
    head = list(islice(rows, MOST_PLAIN + 1))
    if len(head) <= MOST_PLAIN:
        return head
    rows = chain(iter(head), rows)
    del head  # It is freed once it has been packed.
    columns: dict[str, PackedColumn] = {}
    shapes: dict[tuple[str, ...], int] = {}
    shape_of, cells = array("I"), 0
    for block in in_blocks(rows):
        own = list(map(tuple, block))
        names = dict.fromkeys(chain(columns, *dict.fromkeys(own)))
        cells += sum(map(len, own))
        # Where each row has keys of its own, the gaps would take more room than plain rows do.
        if len(names) > 64 + 32 * cells / (len(shape_of) + len(block)):
            return [*PackedRows(columns, list(shapes), shape_of).copies(), *block, *rows]
        for name in names:
            if name not in columns:
                columns[name] = PackedColumn(repeat(None, len(shape_of)))
            columns[name].add_block(map(dict.get, block, repeat(name)))
        shape_of.extend([shapes.setdefault(shape, len(shapes)) for shape in own])
    return PackedRows(columns, list(shapes), shape_of)


def duplicates(values: Sequence[str]) -> set[str]:
    """The non-empty texts that come more than once. Hashes are sorted first, to save memory."""
    import numpy as np

    hashes = np.fromiter(map(hash, filter(None, values)), np.int64)
    hashes.sort()
    if not (shared := set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())):
        return set()
    counts = Counter(value for value in values if value and hash(value) in shared)
    return {value for value, count in counts.items() if count > 1}


def in_blocks(values: Iterable[T]) -> Iterator[list[T]]:
    values = iter(values)
    while block := list(islice(values, BLOCK)):
        yield block
