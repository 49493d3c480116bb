"""`--by`: the samples that share a value in some columns."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from earmark.data.samples import columns as column_names
from earmark.data.samples import ids, values
from earmark.errors import InputError
from earmark.stats.metric import Ints
from earmark.tasks.part import Part

MOST_SLICES = 1000

Slice = tuple[dict[str, Any], Ints]
"""The values that define it, and the indices of its samples."""


def slicings(part: Part) -> dict[str, list[Slice]]:
    """The slices for each entry of `by`, and by language if transcripts are in several.

    Raises `InputError` if an entry makes over `MOST_SLICES`.
    """
    wanted = list(part.by)
    if part.task.sliced_by_language and "language" not in wanted:
        tags = {sample.language for sample in part.samples}
        if len({(tag or "").partition("-")[0] for tag in tags}) > 1:
            wanted.append("language")
    return {entry: _slices(part, entry) for entry in wanted}


def is_whole(family: Sequence[Slice]) -> bool:
    """Whether the family is the one slice that holds every sample."""
    values, _ = family[0]
    return not values


def slice_name(piece: dict[str, Any]) -> str:
    return ", ".join("(none)" if value is None else str(value) for value in piece.values())


def _slices(part: Part, entry: str) -> list[Slice]:
    columns = [entry] if entry in column_names(part.samples) else entry.split("+")
    members: dict[tuple[str, ...], list[int]] = defaultdict(list)
    shown: dict[tuple[str, ...], Sequence[Any]] = {}
    table = [ids(part.samples) if name == "id" else values(part.samples, name) for name in columns]
    for index, cells in enumerate(zip(*table, strict=True)):
        for found in product(*map(_values, cells)):
            # As text, so that 7 and "7" are one slice.
            key = tuple(map(str, found))
            members[key].append(index)
            shown.setdefault(key, found)
        if len(members) > MOST_SLICES:
            raise InputError(f"--by {entry} makes over {MOST_SLICES} slices. Use a coarser column.")
    return [
        (dict(zip(columns, shown[key], strict=True)), np.unique(members[key]))
        for key in sorted(members, key=lambda key: [_order(text) for text in key])
    ]


def _values(cell: Any) -> list[Any]:
    """The slices that a cell puts its sample in: one for each tag if it is a list."""
    if isinstance(cell, list):
        return [value for item in cell for value in _values(item)] or [None]
    return [str(cell) if isinstance(cell, dict) else None if cell == "" else cell]


def _order(text: str) -> tuple[bool, float, str]:
    try:
        return False, float(text), text
    except ValueError:
        return True, 0.0, text
