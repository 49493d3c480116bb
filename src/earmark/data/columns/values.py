"""Converts the values of the standard columns to the types that tasks expect."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import orjson

from earmark.data.columns.ids import as_name, as_text, is_absent
from earmark.data.readers.tables.json_rows import parse_json
from earmark.data.storage.packed import pack
from earmark.data.table import DataTable, brief
from earmark.errors import InputError

_EXAMPLES = {"options": '["yes", "no"]', "slots": '{"size": "large"}'}
_FIELD = "To say where the transcript is in it: --field PATH."
_UNKNOWN = "is not a language. Use a tag such as en or pt-BR, or a name such as German."


def read_texts(table: DataTable, column: str, nested: Literal["json", "keep", "refuse"]) -> None:
    """Make numbers text. `nested` says what becomes of lists and objects."""
    values = table.values(column)
    if set(map(type, values)) <= {str, type(None)}:
        return
    for index, value in enumerate(values) if nested == "refuse" else ():
        if isinstance(value, dict | list):
            raise table.fault(index, f"{column!r} must be text, not {brief(value)}. {_FIELD}")

    def text(value: Any) -> Any:
        if isinstance(value, dict | list):
            return orjson.dumps(value, default=str).decode() if nested == "json" else value
        return None if value is None else as_text(value)

    table.put(column, map(text, values))


def read_names(table: DataTable, column: str, numbers: bool) -> None:
    """Tidy a column that rows are grouped by. With `numbers`, 12 and "12" are one group."""
    values = table.values(column)
    kinds = (str, int, float) if numbers else (str,)
    names = {v: as_name(v) or None for v in {v for v in values if type(v) in kinds}}
    if any(name != written for written, name in names.items()):
        table.put(column, (names[v] if type(v) in kinds else v for v in values))


def read_languages(table: DataTable, default: str | None) -> None:
    from earmark.text.language import canonical

    fallback = canonical(default) if default else None
    if default and fallback is None:
        raise InputError(f"{brief(default)} {_UNKNOWN}")
    written = pack(v if type(v) is str else as_name(v) for v in table.values("language"))
    tags = {}
    for value in dict.fromkeys(written):
        tags[value] = fallback if is_absent(value) else canonical(value.strip())
        if tags[value] is None and not is_absent(value):
            raise table.fault(written.index(value), f"{brief(value)} {_UNKNOWN}")
    if any(tag != value for value, tag in tags.items()):
        table.put("language", map(tags.__getitem__, written))


def read_nested(table: DataTable, column: str, required: bool) -> None:
    """Parse the lists and objects that a spreadsheet's cells hold as text."""
    if str in map(type, table.values(column)):
        table.replace(column, _parsed(table, column, required))


def _parsed(table: DataTable, column: str, required: bool) -> Iterator[Any]:
    for index, cell in enumerate(table.values(column)):
        value = cell
        try:
            if isinstance(cell, str) and not (column == "slots" and _is_annotation(cell)):
                value = parse_nested(cell.strip()) if cell.strip() else None
        except ValueError as error:
            if required:
                example = _EXAMPLES.get(column, _EXAMPLES["slots"])
                raise table.fault(
                    index, f"{column!r} must be JSON such as {example}, not {brief(cell)}: {error}"
                ) from None
        yield value


def _is_annotation(cell: str) -> bool:
    """Whether slots are marked in a text, as in "a [size : large] one". The task reads those."""
    return not "".join(cell[:99].split()).startswith(("{", "[{", "[]"))


def parse_nested(cell: str) -> Any:
    if not cell.startswith(("[", "{")):
        raise ValueError("it is no list or object.")
    try:
        return parse_json(cell)
    except json.JSONDecodeError:
        import ast

        # pandas writes Python's own notation. In numpy's, which has no commas, Python would
        # join the strings into one.
        if len(cell) < 100_000 and not any(f"'{gap}'" in cell for gap in (" ", "\n ")):
            with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                return parse_json(json.dumps(ast.literal_eval(cell)))
        raise
