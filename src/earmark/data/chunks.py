"""A long recording in chunks. Each is asked by itself, and the replies are scored as one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from earmark.data.columns.ids import as_name
from earmark.data.sample import Sample

CHUNKS = "joined_chunks"
"""The field that holds the number of a sample's chunks. A stored run has no clips to count."""


def join_chunks(
    samples: Sequence[Sample],
    of: str,
    order: str,
    target: str = "text",
    replies: Sequence[str] = (),
) -> list[Sample]:
    """A sample for each value of `of`, with its chunks' clips and `replies` in order."""
    recordings: dict[str, dict[int, Sample]] = defaultdict(dict)
    for sample in samples:
        name, place = as_name(sample.fields.get(of)), as_name(sample.fields.get(order))
        place = place.removesuffix(".0")
        if not name:
            raise sample.fault(f"{of!r} is empty, and must name the chunk's recording.")
        if not (place.isascii() and place.isdigit() and len(place) < 10):
            raise sample.fault(f"{order!r} must be the chunk's number, not {place!r:.40}.")
        if recordings[name].setdefault(int(place), sample) is not sample:
            raise sample.fault(f"{name} has two chunks whose {order!r} is {place}.")
    first = min(1, *map(min, recordings.values()))
    joined = []
    for name, chunks in recordings.items():
        places = range(first, first + len(chunks))
        if gaps := [number for number in places if number not in chunks]:
            raise chunks[max(chunks)].fault(
                f"{name} has no chunk whose {order!r} is {gaps[0]}. Its words would be missed."
            )
        joined.append(_joined(name, [chunks[number] for number in places], target, replies))
    return joined


def _joined(name: str, chunks: list[Sample], target: str, replies: Sequence[str]) -> Sample:
    """One sample for a recording. It keeps the columns on which all of its chunks agree."""
    first = chunks[0]
    for chunk in chunks:
        if chunk.fields.get(target) != first.fields.get(target):
            raise chunk.fault(f"each chunk's {target!r} must be the whole reference of {name}.")
    cells = {column: [chunk.fields.get(column) for chunk in chunks] for column in first.fields}
    fields = {column: own[0] for column, own in cells.items() if own.count(own[0]) == len(own)}
    for column in replies:
        own = [chunk.fields.get(column) for chunk in chunks]
        fields[column] = None if None in own else " ".join(map(str, own))
    if seconds := cells.get("duration"):
        fields["duration"] = _total(seconds)
    clips = tuple(clip for chunk in chunks for clip in chunk.clips)
    return Sample(name, clips, fields | {"id": name, CHUNKS: len(chunks)}, first.file, first.row)


def _total(seconds: list[Any]) -> float | None:
    try:
        return sum(map(float, seconds))
    except (TypeError, ValueError):
        return None


def count_chunks(sample: Sample) -> int:
    return int(sample.fields.get(CHUNKS) or 1)
