"""Every row's id: its own, or one that stays the same from run to run."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from earmark.data.storage.packed import duplicates, pack
from earmark.data.table import DataTable, Row, brief

_SUFFIX = re.compile(r"\.(?:[a-z][a-z0-9]{1,3}|3gp)$", re.IGNORECASE)
_ID = re.compile(
    r"(?=.*\d)(?=.*[^\W\d]|.*\d-\d)(?!\d+(?:st|nd|rd|th|s|am|pm)$)[\w./-]+"
    r"|[\w./-]+_[\w./-]+|[\w./-]+\.(?:wav|flac|mp3|m4a|ogg|opus)|0\d+|\d{5,}"
)


def looks_like_id(word: str) -> bool:
    """Whether a word is like `utt_07` or `1089-134686-0023`, and unlike any that is spoken."""
    return len(word) < 200 and _ID.fullmatch(word) is not None


def as_text(value: Any) -> str:
    """A JSON number or truth value as a person would write it: 12.0 is `12`."""
    if type(value) is str:
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value)


def as_name(value: Any) -> str:
    """A value as text to match or group rows by: stripped, and in one Unicode form."""
    text = value if type(value) is str else "" if value is None else as_text(value)
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text).strip()


def is_absent(value: Any) -> bool:
    """Whether a time or a language was left out, as R, SQL or a person would mark it."""
    text = as_name(value)
    # In lower case, `na` and `nan` are languages.
    return text in ("NA", "NaN") or text.casefold() in ("", "-", "n/a", "none", "null", "unknown")


def without_suffix(path: str) -> str:
    return _SUFFIX.sub("", as_name(path).replace("\\", "/").removeprefix("./"))


def audio_name(row: Row) -> str:
    """A row's audio path and span as an id, or nothing if its audio has no name."""
    audio = row.get("audio")
    if isinstance(audio, dict):
        audio = audio.get("path")
    if not isinstance(audio, str) or not (name := without_suffix(audio)):
        return ""
    start, end = row.get("start"), row.get("end")
    if start or end:
        name += f"@{as_name(start or 0)}-{as_name(end)}"
    return f"{name}-{channel}" if (channel := as_name(row.get("channel"))) else name


def fill_ids(table: DataTable) -> bool:
    """Fill in `id`. Returns False if the ids are only positions, which no join may rely on."""
    values = table.values("id")
    kinds = set(map(type, values))
    if kinds & {dict, list}:
        index = next(n for n, value in enumerate(values) if isinstance(value, dict | list))
        raise table.fault(index, f"an id is text or a number, not {brief(values[index])}.")
    simple = kinds == {str} and all(map(str.isascii, values))
    ids = given = pack(map(str.strip if simple else as_name, values))
    check_unique(table, given)
    named = any(given)
    if not all(given):
        names = pack(map(audio_name, table.rows)) if "audio" in table.columns else [""] * len(ids)
        ids = pack(_filled(given, names))
        named = named or any(names)
        if duplicates(ids):  # Several questions about one clip.
            ids = pack(_made_unique(given, ids))
    if ids != values:
        table.put("id", ids)
    return named


def _filled(given: Sequence[str], audio_names: Sequence[str]) -> Iterator[str]:
    """Each row's own id, or else its audio's name, or else its position."""
    named = any(given)
    for number, (own, name) in enumerate(zip(given, audio_names, strict=True), 1):
        named = named or bool(name)
        # Among ids of the user's, a bare number might be joined to someone else's reply.
        yield own or name or (f"row-{number}" if named else str(number))


def _made_unique(given: Sequence[str], ids: Sequence[str]) -> Iterator[str]:
    """The ids, with a number added to each generated one that is already taken."""
    taken, uses = set(given), Counter[str]()
    for own, name in zip(given, ids, strict=True):
        free = name
        while not own and free in taken:
            uses[name] += 1
            free = f"{name}~{uses[name] + 1}"
        taken.add(free)
        yield free


def check_unique(table: DataTable, ids: Sequence[str]) -> None:
    twice = duplicates(ids)
    seen: dict[str, int] = {}
    for index, name in enumerate(ids) if twice else ():
        if name in twice and (first := seen.setdefault(name, index)) != index:
            place = f"row {table.numbers[first]}" if table.numbers[first] else "another file"
            raise table.fault(index, f"the id {brief(name)} is repeated: {place} has it too.")
