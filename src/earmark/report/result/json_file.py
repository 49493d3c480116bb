"""Reads a result that `--json` wrote, perhaps on another machine or by another version."""

from typing import cast

import msgspec
import orjson

from earmark.errors import InputError
from earmark.report.document import SCHEMA, Document


def read_document(text: str, name: str) -> Document:
    """The result in `text`, with any keys that this version does not know.

    Raises `InputError`, which calls the file `name`, if it is no result or a newer earmark's.
    """
    try:
        found = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}: not a result from --json ({error.msg})."
        ) from error
    if not isinstance(found, dict) or not isinstance(found.get("schema"), int):
        raise InputError(
            f"{name} is not a result from `earmark run --json` or `earmark score --json`."
        )
    if found["schema"] > SCHEMA:
        raise InputError(f"{name} has schema {found['schema']}, from a newer earmark. Upgrade.")
    try:
        msgspec.convert(found, Document)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: {error}. Use the whole output of --json, unchanged.") from error
    return cast(Document, found)
