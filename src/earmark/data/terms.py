"""A user's lists of words: key terms, and replacements."""

import io
import re
from pathlib import Path
from typing import Any

from earmark.data.columns.ids import as_name, as_text
from earmark.data.columns.names import fold
from earmark.data.columns.values import parse_nested
from earmark.data.readers.encoding import read_text
from earmark.data.readers.tables.delimited import split
from earmark.data.readers.tables.json_rows import parse_json
from earmark.data.table import brief, listing
from earmark.errors import InputError
from earmark.text.prose import counted

_TERM_HEADER = re.compile(r"(?:key|hot|custom)?(?:term|word|phrase|vocabulary)s?(?:list)?|glossary")
_PAIR_HEADER = re.compile(
    r"(?:from|old|find|search|original|source|wrong|incorrect|before|variant|pattern|word|term)s?"
    r"(?:to|new|replace(?:ment|with)?|target|right|correct(?:ed|ion)?|after|canonical)s?"
)
_ARROW = re.compile(r"[-=–—]+>|[→⇒➔⟶]")
_WEAK_ARROW = re.compile(r"\t|=")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")

Lines = list[tuple[int, list[str]]]


def read_terms(
    path: str | Path, notes: list[str] | None = None, encoding: str | None = None
) -> list[str]:
    """One term a line, a JSON list, a list on one line, or a column of a CSV or TSV file."""
    path, notes = Path(path), [] if notes is None else notes
    text = read_text(path, notes, encoding)
    lines = _lines(text)
    if path.suffix.lower() == ".json" or re.match(r'\s*\[\s*"', text):
        terms = _document(path, text)
        if isinstance(terms, dict) and len(terms) == 1:
            (terms,) = terms.values()
        if not isinstance(terms, list) or not all(map(_is_word, terms)):
            raise InputError(f'{path}: expected a list of terms, such as ["Acme", "sort code"].')
    elif path.suffix.lower() in (".csv", ".tsv") or len(lines) == 1 or "\t" in text.strip():
        terms = _column_of_terms(path, _cells(path, text), notes)
    else:
        terms = _column_of_terms(path, [(number, [line]) for number, line in lines], notes)
    if unique := [t for t in dict.fromkeys(" ".join(as_text(t).split()) for t in terms) if t]:
        return unique
    raise InputError(f"{path}: it has no terms. Write one on each line.")


def _column_of_terms(path: Path, lines: Lines, notes: list[str]) -> list[str]:
    if not lines:
        return []
    first, *rest = (cells for _, cells in lines)
    named = [at for at, cell in enumerate(first) if _TERM_HEADER.fullmatch(fold(cell))]
    # Words above a column of weights are a header, whatever they are.
    weighted = [bool(_NUMBER.fullmatch(cells[-1])) and len(cells) > 1 for cells in (first, *rest)]
    if rest and (named or (all(weighted[1:]) and not weighted[0])):
        notes.append(f"{path}: {listing(first)} was read as a header, and is no key term.")
        return _column(rest, named)
    if not rest and len(first) > 1:
        notes.append(
            f"{path}: its one line was read as {counted(len(first), 'key term')}. "
            "A term that has a comma needs double quotes round it."
        )
        return first
    others = (cell for cells in (first, *rest) for cell in cells[1:])
    if more := [cell for cell in others if cell and not _NUMBER.fullmatch(cell)]:
        notes.append(f"{path}: only the first column holds key terms, and not {listing(more, 3)}.")
    return _column([first, *rest], [])


def _column(rows: list[list[str]], named: list[int]) -> list[str]:
    at = named[0] if named else 0
    return [cells[at] for cells in rows if at < len(cells)]


def read_replacements(
    path: str | Path, notes: list[str] | None = None, encoding: str | None = None
) -> dict[str, str]:
    """`from => to` on each line, two columns, or a JSON or TOML table. An empty `to` deletes."""
    path, notes = Path(path), [] if notes is None else notes
    text = read_text(path, notes, encoding)
    if path.suffix.lower() in (".json", ".toml"):
        table = _document(path, text)
        if isinstance(table, dict) and isinstance(table.get("replacements"), dict):
            table = table["replacements"]
        if not isinstance(table, dict) or not all(k and _is_word(v) for k, v in table.items()):
            raise InputError(f'{path}: expected words to words, such as {{"ok": "okay"}}.')
        return {old: as_text(new) for old, new in table.items()}
    rows = _pairs(path, text, notes)
    pairs: dict[str, tuple[int, str]] = {}
    for number, (old, *new) in rows:
        if not old or not new or any(new[1:]) or (old.endswith("<") and "<" not in old[:-1]):
            raise InputError(f"{path}, row {number}: expected a pair, such as: ok => okay")
        first, earlier = pairs.setdefault(old, (number, new[0]))
        if earlier != new[0]:
            raise InputError(f"{path}, row {number}: row {first} replaces {brief(old)} already.")
    if not pairs:
        raise InputError(f"{path}: it has no replacements.")
    if listed := [old for old in pairs if ", " in old]:
        notes.append(f"{path}: {brief(listed[0])} is one phrase. Give each variant its own line.")
    return {old: new for old, (_, new) in pairs.items()}


def _pairs(path: Path, text: str, notes: list[str]) -> Lines:
    """Each line's two sides, without a header."""
    lines = _lines(text)
    arrows = path.suffix.lower() != ".csv" or all(_ARROW.search(line) for _, line in lines)
    if arrows and any(_ARROW.search(line) or _WEAK_ARROW.search(line) for _, line in lines):
        rows = [(number, _sides(line)) for number, line in lines]
    else:
        rows = _cells(path, text)
    if rows and _PAIR_HEADER.fullmatch(fold("".join(rows[0][1][:2]))):
        return [(number, cells[:2]) for number, cells in rows[1:]]  # Others hold remarks.
    if rows and not _ARROW.search(text):
        pair = " => ".join(rows[0][1])
        notes.append(f"{path}: the first row is no header but a replacement: {brief(pair)}.")
    return rows


def _sides(line: str) -> list[str]:
    """Without a bullet before them, quotes round them, or a comment after them."""
    line = re.sub(r"^\s*[-*•] +(?=[\w\"'“])| +# .*", "", line)
    sides = (_ARROW if _ARROW.search(line) else _WEAK_ARROW).split(line)
    return [re.sub(r"^([\"'])(.*)\1,?$|^“(.*)”$", r"\2\3", side.strip()) for side in sides]


def _is_word(value: object) -> bool:
    return isinstance(value, str | int | float)


def _is_comment(line: str) -> bool:
    return line == "#" or line.startswith("# ")  # "#1" and "#tag" are terms.


def _lines(text: str) -> list[tuple[int, str]]:
    lines = enumerate(text.split("\n"), 1)
    return [(n, line) for n, line in lines if line.strip() and not _is_comment(line.strip())]


def _cells(path: Path, text: str) -> Lines:
    separator = max("\t,;|", key=lambda mark: sum(mark in line for _, line in _lines(text)))
    lines = split(path, io.StringIO(text), separator)
    return [(n, cells) for n, cells in lines if any(cells) and not _is_comment(cells[0])]


def _document(path: Path, text: str) -> Any:
    import tomllib

    try:
        return tomllib.loads(text) if path.suffix.lower() == ".toml" else parse_json(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def terms_in_cell(cell: Any) -> list[str]:
    """One row's terms, from a list or from text. Raises `ValueError` for anything else."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        try:
            cell = parse_nested(cell.strip())
        except ValueError:
            raise ValueError(f'must be a list such as ["a", "b"], not {brief(cell)}.') from None
    elif isinstance(cell, str):
        # A comma separates terms only where nothing else does, and never inside a number.
        cell = re.split(r"[;|\n]" if re.search(r"[;|\n]", cell) else r"(?<!\d),|,(?!\d)", cell)
    items = cell if isinstance(cell, list) else [cell]
    if not all(isinstance(item, str | int | float) for item in items):
        raise ValueError(f"must hold a list of terms, not {cell!r:.60}.")
    return list(dict.fromkeys(t for t in map(as_name, items) if any(map(str.isalnum, t))))
