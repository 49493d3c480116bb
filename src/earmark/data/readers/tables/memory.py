"""Rows that are already Python objects."""

import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from earmark.audio.clip import Clip
from earmark.data.readers import limits
from earmark.data.table import DataTable, Row, brief
from earmark.errors import InputError
from earmark.filenames import escape_bytes


def read_rows(data: Iterable[Any], name: str, folder: Path = Path()) -> DataTable:
    """A copy of the rows in JSON values, with any audio in them left as it is."""
    if hasattr(data, "iterrows") and hasattr(data, "to_dict"):  # A pandas frame yields its headers.
        data = data.to_dict("records")
    elif hasattr(data, "to_dicts"):  # A Polars frame, like an Arrow table, yields its columns.
        data = data.to_dicts()
    elif hasattr(data, "to_pylist"):
        data = data.to_pylist()
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise InputError(f"Data is a path or a list of rows, not {type(data).__name__}.")
    rows: list[Row] = []
    for number, row in enumerate(data, 1):
        if not isinstance(row, Mapping):
            raise InputError(f"{name}, row {number}: a row is a dict, not {brief(row)}.")
        try:
            rows.append({str(key): _plain(value, 1) for key, value in row.items()})
        except ValueError as error:
            raise InputError(f"{name}, row {number}: {error}") from None
    return DataTable(name, rows, list(range(1, len(rows) + 1)), folder, embedded=True)


def is_audio(value: object) -> bool:
    """Whether a value holds sound itself: a clip, a file's bytes, or the hub's audio struct."""
    if isinstance(value, Mapping):
        return isinstance(value.get("bytes"), bytes) or {"array", "sampling_rate"} <= value.keys()
    if isinstance(value, list | tuple):
        return bool(value) and is_audio(value[0])
    return isinstance(value, Clip | bytes)


def _plain(value: Any, depth: int) -> Any:
    if type(value) is str:
        return _text(value)
    if isinstance(value, float | Decimal):
        return None if math.isnan(value) else float(value)
    if isinstance(value, int):
        return value if abs(value) < 2**63 else str(value)
    if value is None or (isinstance(value, Clip | bytes | Mapping) and is_audio(value)):
        return value
    if depth > limits.DEPTH:
        raise ValueError(limits.TOO_DEEP)
    if isinstance(value, Mapping):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    if hasattr(value, "tolist"):  # numpy
        return _plain(value.tolist(), depth + 1)
    return None if type(value).__name__ in ("NAType", "NaTType") else escape_bytes(str(value))


def _text(value: str) -> str:
    if len(value) > limits.ROW_BYTES:
        raise ValueError(limits.TOO_LONG)
    if not value.isascii():
        value = escape_bytes(value)
        value.encode()  # Refuses any other lone surrogate, which nothing downstream could write.
    return value
