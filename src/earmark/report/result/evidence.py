"""Each sample's counts, packed into the result so that the gate needs nothing but two files."""

import base64
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import orjson

from earmark.data.samples import ids, values
from earmark.report.analysis.part import Analysis
from earmark.report.document import Document
from earmark.runner.scoring import Mask
from earmark.stats.metric import Counts, Floats, Ints
from earmark.tasks.base import Task
from earmark.tasks.registry import TaskUnavailableError, stored_task

_LARGEST = 2**30
_BATCH = 10_000
_dumps = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)
_SEALED = {
    "results": "system part condition slice samples scored coverage signature metrics "
    "outcome_rates cost latency models",
    "parts": "name task samples conditions stopped",
}


@dataclass(frozen=True, slots=True)
class Evidence:
    """What the gate and the history need of one part: its task, its samples and their counts."""

    task: Task
    seal: int
    """The checksum of the result that it was written with."""
    ids: list[str]
    truths: list[int]
    """A checksum of each sample's truth, which shows a change without revealing the text."""
    audio: dict[str, list[str]]
    cluster: str | None
    groups: list[int] | None
    slices: list[tuple[dict[str, Any], list[int]]]
    counts: dict[tuple[str, str], tuple[Counts, Mask]]
    """For each system and condition, the counts and which samples were scored."""


class TermEvidence(NamedTuple):
    """One term of a suite's mean. Its counts are in the evidence of its part."""

    part: str
    metric: str
    factor: float
    rows: Ints
    """The places of its samples in the part, in ascending order."""
    groups: Ints
    """Each of those samples' group, by a number that means the same in every term."""


def pack(analysis: Analysis, result: Document) -> str:
    """The part's `Evidence`, as compressed JSON in base 64."""
    task, samples = analysis.task, analysis.part.samples
    languages = (tag or None for tag in values(samples, "language"))
    truths = zip(*(values(samples, name) for name in task.truth_columns), languages, strict=True)
    audio = analysis.trial.audio
    document = {
        "seal": seal(result),
        "settings": task.settings(),
        "columns": task.columns,
        "ids": iter(ids(samples)),
        "truths": (zlib.crc32(orjson.dumps(t, option=orjson.OPT_SORT_KEYS)) for t in truths),
        "audio": {name: (d[:12].decode() for d in digests) for name, digests in audio.items()},
        "cluster": analysis.grouping.column,
        "groups": analysis.grouping.numbers,
        "slices": [piece for family in analysis.slicings.values() for piece in family],
        "counts": [
            [system, condition, list(sheet.counts.values.T), sheet.scored]
            for (system, condition), sheet in analysis.sheets.items()
        ],
    }
    return _compressed(document)


def pack_terms(terms: Iterable[TermEvidence]) -> str:
    return _compressed(list(map(list, terms)))


def unpack_terms(packed: str) -> list[TermEvidence]:
    """Raises `ValueError` when the text is not what `pack_terms` wrote."""
    return [
        TermEvidence(part, metric, factor, np.array(rows, np.intp), np.array(groups, np.intp))
        for part, metric, factor, rows, groups in _decompressed(packed)
    ]


def _compressed(value: Any) -> str:
    packer = zlib.compressobj(1)
    packed = b"".join([*map(packer.compress, _json(value)), packer.flush()])
    return base64.b64encode(packed).decode()


def _decompressed(packed: str) -> Any:
    try:
        return orjson.loads(zlib.decompressobj().decompress(base64.b64decode(packed), _LARGEST))
    except zlib.error as error:
        raise ValueError(str(error)) from error


def _json(value: Any) -> Iterator[bytes]:
    """JSON in pieces, so that a million samples are never held as text or as lists."""
    if isinstance(value, dict):
        yield b"{"
        for number, (key, item) in enumerate(value.items()):
            yield b"," * bool(number) + _dumps(str(key)) + b":"
            yield from _json(item)
        yield b"}"
    elif isinstance(value, list):
        yield b"["
        for number, item in enumerate(value):
            yield b"," * bool(number)
            yield from _json(item)
        yield b"]"
    elif isinstance(value, Iterator):
        yield b"["
        for number, batch in enumerate(iter(lambda: list(islice(value, _BATCH)), [])):
            yield b"," * bool(number) + _dumps(batch)[1:-1]
        yield b"]"
    else:
        yield _dumps(_small(value) if isinstance(value, np.ndarray) else value)


def unpack(kind: str, packed: str) -> Evidence:
    """Raises `ValueError` when the text is not what `pack` wrote."""
    found = _decompressed(packed)
    task = stored_task(kind, found["settings"])
    names = tuple(task.columns)
    # The first release kept no names, and its tasks still have the columns that they had.
    if tuple(found.get("columns", names)) != names:
        raise TaskUnavailableError(
            f"This run was made with another version of the task {kind!r}, which kept other "
            "counts. Install that version, or repeat the run's command."
        )
    counts = {
        (system, condition): (
            Counts(names, np.array(columns, np.float64).T),
            np.array(scored, bool),
        )
        for system, condition, columns, scored in found["counts"]
    }
    return Evidence(
        task,
        seal=found["seal"],
        counts=counts,
        **{key: found[key] for key in ("ids", "truths", "audio", "cluster", "groups", "slices")},
    )


def seal(result: Mapping[str, Any]) -> int:
    """A checksum of what the gate reads, which survives reformatting but not editing."""
    read = [
        {key: entry.get(key) for key in keys.split()}
        for name, keys in _SEALED.items()
        for entry in result[name]
    ]
    text = orjson.dumps([result["complete"], read], option=orjson.OPT_SERIALIZE_NUMPY)
    # Other tools write 1.0 as 1, and may round the last digits.
    plain = json.loads(text, parse_float=_rounded, parse_int=_rounded)
    return zlib.crc32(orjson.dumps(plain, option=orjson.OPT_SORT_KEYS))


def _rounded(number: str) -> str:
    return f"{float(number) + 0.0:.9g}"


def _small(column: Floats | Mask) -> Any:
    whole = column.astype(np.int64)
    return whole if np.array_equal(whole, column) else np.ascontiguousarray(column)
