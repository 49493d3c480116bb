"""JSONL, and the shapes that a table takes in one JSON document."""

import io
import json
import re
from array import array
from collections import Counter
from collections.abc import Iterator, MutableSequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import orjson

from earmark.data.columns.names import CONTENT, REPLIES, TEXTS, fold, named_in
from earmark.data.readers import limits
from earmark.data.readers.transcripts.documents import document
from earmark.data.readers.vendors.field_paths import FieldPaths
from earmark.data.readers.vendors.vendor_text import VendorResult, read_failure, read_result
from earmark.data.storage.packed import pack_rows
from earmark.data.table import DataTable, Row, brief, columns_of, listing
from earmark.errors import InputError

_DIGITS_AS_0 = bytes.maketrans(b"123456789", b"0" * 9)
_WRAPPERS = frozenset(
    {"data", "rows", "items", "samples", "records", "results", "utterances", "utts", "examples"}
    | {"annotations", "predictions", "transcripts", "hypotheses", "references", "segments"}
)


def read_json(
    path: Path,
    file: IO[bytes],
    by_line: bool,
    results: FieldPaths | None = None,
    nested: bool = False,
) -> DataTable:
    """Read JSON or JSONL, whatever its suffix: NeMo calls JSONL `.json`. `by_line` breaks a tie.

    Unless `results` is None, the file may be a service's result, or have its text at those paths.
    With `nested`, rows hold lists of their own, so a lone line is never a list of rows.
    """
    filled = ((number, line.strip()) for number, line in enumerate(file, 1) if not line.isspace())
    (start, first), *more = list(islice(filled, 2)) or [(1, b"")]
    if first.startswith(b"[") or first == b"{":
        by_line = False
    elif more and first.startswith(b"{") and first.endswith(b"}"):
        by_line = True
    if by_line and more:
        return _lines(path, file)
    file.seek(0)
    value = _parse(data := file.read(), path)
    if results is not None and (table := _result(path, value, results)):
        return table
    # One line of JSONL is one row, though its columns could pass for a map from ids to texts.
    lone = by_line and isinstance(value, dict)
    lone = lone and (nested or "turns" in map(fold, value) or all(map(_is_plain, value.values())))
    rows = [value] if lone else rows_of(value, path)
    if len(rows) > limits.ROWS:
        raise InputError(f"{path}: {limits.TOO_MANY}")
    if len(data) > limits.ROW_BYTES:
        for number, row in enumerate(rows, 1):
            if len(orjson.dumps(row)) > limits.ROW_BYTES:
                raise InputError(f"{path}, row {number}: {limits.TOO_LONG}")
    start = start if by_line else 1
    return DataTable(str(path), rows, list(range(start, start + len(rows))), path.parent)


def parse_file(path: Path, data: bytes) -> Any:
    """A file's JSON value. That of JSONL is a list of its rows."""
    by_line = bool(re.match(rb"\s*+\{.*\}\s*\n\s*+\{", data))
    return _lines(path, io.BytesIO(data)).unpack() if by_line else _parse(data, path)


def _flat_rows(data: bytes) -> list[Row] | None:
    """Parse a list of flat objects with orjson, or return None if `parse_json` might differ."""
    if not data.startswith(b"[") or data.count(b"[") > 1 or b'" :' in data:
        return None
    if b"0" * 19 in data.translate(_DIGITS_AS_0):  # So long a number is kept as text.
        return None
    try:
        rows: list[Row] = orjson.loads(data)
    except orjson.JSONDecodeError:
        return None
    flat = set(map(type, rows)) == {dict} and data.count(b"{") == len(rows)
    return rows if flat and data.count(b'":') == sum(map(len, rows)) else None


def read_json_recording(path: Path, data: bytes, fields: FieldPaths) -> DataTable:
    """One recording's transcript: a service's result, or segments that each have a text."""
    value = parse_file(path, data)
    if table := _result(path, value, fields):
        return table
    rows: Any = value if isinstance(value, list) else [value]
    if isinstance(value, dict) and not named_in(value, REPLIES | TEXTS):
        lists = named_in(value, _WRAPPERS)
        rows = value[lists[0]] if len(lists) == 1 else None
    if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
        found = named_in(columns_of(rows), REPLIES | TEXTS)
        if len(found) == 1 and all(isinstance(row.get(found[0]), str) for row in rows):
            return document(path, " ".join(row[found[0]].strip() for row in rows))
    # Google answers a recording that has no speech with an empty object.
    if result := VendorResult("") if value == {} else read_failure(value):
        return _document(path, result)
    raise _unknown_shape(path, value)


def _unknown_shape(path: Path, value: Any) -> InputError:
    keys = f" Its keys are {listing(value, 12)}." if isinstance(value, dict) and value else ""
    return InputError(
        f"{path}: can't tell where its transcript is.{keys} Give its path, as in "
        "--field 'results[].text'."
    )


def _result(path: Path, value: Any, fields: FieldPaths) -> DataTable | None:
    try:
        result = read_result(value, fields)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return result and _document(path, result)


def _document(path: Path, result: VendorResult) -> DataTable:
    table = document(path, result.text)
    if result.channels > 1:
        table.notes.append(f"{path}: its {result.channels} channels were merged in order of time.")
    if result.text is None:
        table.notes.append(f"{path}: the job did not finish, so it has no transcript.")
    return table


def parse_json(text: str | bytes) -> Any:
    """JSON with Python's NaN as an absent value. Raises `ValueError` with the cause."""
    try:
        value = json.loads(
            text,
            object_pairs_hook=_unique,
            parse_constant=lambda word: None if word == "NaN" else word,
            parse_int=lambda digits: int(digits) if len(digits) < 19 else digits,
            strict=False,
        )
    except RecursionError:
        raise ValueError(limits.TOO_DEEP) from None
    if limits.too_deep(value):
        raise ValueError(limits.TOO_DEEP)
    try:
        orjson.dumps(value)
    except TypeError:
        raise ValueError("a \\u escape is half of a character (a lone surrogate).") from None
    return value


def _unique(pairs: list[tuple[str, Any]]) -> Row:
    row = dict(pairs)
    if len(row) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        first, second, *_ = (n for n, (name, _) in enumerate(pairs, 1) if name == key)
        raise ValueError(f"the key {brief(key)} comes twice, as entries {first} and {second}.")
    return row


def _parse(data: bytes, path: Path, number: int | None = None) -> Any:
    try:
        return _flat_rows(data) or parse_json(data.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, row {number or error.lineno}: not valid JSON at column {error.colno} "
            f"({error.msg.removesuffix(' at')}), near "
            f"{error.doc[max(0, error.pos - 20) : error.pos + 20]!r}."
        ) from None
    except ValueError as error:
        raise InputError(f"{path}{f', row {number}' if number else ''}: {error}") from None


def _lines(path: Path, file: IO[bytes]) -> DataTable:
    limits.check_lines(file, path)
    numbers = array("I")
    return DataTable(str(path), pack_rows(_objects(path, file, numbers)), numbers, path.parent)


def _objects(path: Path, file: IO[bytes], numbers: MutableSequence[int]) -> Iterator[Row]:
    """The row on each line. `numbers` gets the line's number."""
    loads, bracket = orjson.loads, ord("[")
    for number, line in enumerate(file, 1):
        try:
            row = loads(line)
        except orjson.JSONDecodeError:
            if not line.decode().strip():
                continue
            row = _parse(line, path, number)
        if type(row) is not dict:
            raise InputError(f"{path}, row {number}: a row is a JSON object, not {brief(row)}.")
        # The fast parser keeps the last of two equal keys. Counting shows where that can't be.
        if line.count(b'":') != len(row):
            _parse(line, path, number)
        elif (bracket in line or line.rfind(b"{") > 0) and limits.too_deep(row):
            raise InputError(f"{path}, row {number}: {limits.TOO_DEEP}")
        numbers.append(number)
        yield row


def _is_plain(value: Any) -> bool:
    return not isinstance(value, dict | list)


def rows_of(value: Any, path: Path) -> list[Row]:
    if isinstance(value, dict):
        return _object_rows(value, path)
    if not isinstance(value, list):
        raise InputError(f"{path}: expected a list of rows, not {brief(value)}.")
    if all(isinstance(item, str) for item in value):
        return [{"text": text} for text in value]
    for number, item in enumerate(value, 1):
        if not isinstance(item, dict):
            raise InputError(f"{path}, row {number}: a row is a JSON object, not {brief(item)}.")
    return value


def _object_rows(value: Row, path: Path) -> list[Row]:
    nested = {key: item for key, item in value.items() if isinstance(item, dict | list)}
    flat = [key for key in value if key not in nested]
    if named_in(flat, CONTENT):
        return [value]
    if (by_column := _by_column(value, path)) is not None:
        return by_column
    lists = [k for k, v in nested.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
    wrappers = named_in(lists, _WRAPPERS) or named_in(nested, _WRAPPERS)
    if not wrappers and "id" in map(fold, flat):
        return [value]
    if wrappers := wrappers or lists:
        if len(wrappers) > 1:
            raise InputError(f"{path}: the rows could be under {listing(wrappers)}. Keep one.")
        return rows_of(value[wrappers[0]], path)
    if flat and any(isinstance(v, dict) and not named_in(v, CONTENT) for v in nested.values()):
        raise _unknown_shape(path, value)
    return [
        {"id": key} | (item if isinstance(item, dict) else {"text": item})
        for key, item in value.items()
    ]


def _by_column(value: Row, path: Path) -> list[Row] | None:
    """The layouts that data frames write."""
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = [str(name) for name in value["columns"]]
        if all(isinstance(cells, list) and len(cells) == len(names) for cells in value["data"]):
            return [dict(zip(names, cells, strict=True)) for cells in value["data"]]
    if not (content := named_in(value, CONTENT)):
        return None
    if all(isinstance(cells, dict) for cells in value.values()):
        return [{name: value[name].get(key) for name in value} for key in value[content[0]]]
    if all(isinstance(cells, list) for cells in value.values()):
        if len({len(cells) for cells in value.values()}) > 1:
            raise InputError(f"{path}: the lists under {listing(value)} differ in length.")
        return [dict(zip(value, cells, strict=True)) for cells in zip(*value.values(), strict=True)]
    return None
