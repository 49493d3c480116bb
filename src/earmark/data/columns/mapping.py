"""Maps a file's headers to earmark's standard columns, such as `audio` and `text`."""

import re
from collections.abc import Collection, Mapping

from earmark.data.columns.ids import as_name
from earmark.data.columns.names import ALIASES, MAYBE_ID, TRUTH, fold, named_in
from earmark.data.storage.packed import duplicates, pack
from earmark.data.table import DataTable, Row, listing
from earmark.errors import InputError

AS_OUTPUT = " (output)"
"""Marks a column of replies that was moved aside, because it had a standard column's name."""
_OPTION = re.compile(r"(?:choice|option)([a-z]|\d{1,2})")


def assign(
    table: DataTable,
    mapping: Mapping[str, str],
    needed: Collection[str],
    outputs: list[str],
    target: str | None = None,
) -> dict[str, str]:
    """Copy each column that is mapped or recognised to its standard name.

    Two columns that fit one of the `needed` names are an error. A column that had a standard
    name and means something else is moved aside; the result maps its old name to its new one.
    """
    sources: dict[str, str | None] = {}
    for standard, header in mapping.items():
        sources[standard] = table.find(header) if header else None
        if header and sources[standard] is None:
            raise table.column_error(f"there is no column {header!r} to use as {standard!r}")
    free = [name for name in table.columns if name not in (*outputs, *sources.values())]
    for standard in ALIASES:
        if standard not in sources and (found := _recognise(table, standard, free, needed, target)):
            sources[standard] = found
    values = {
        standard: table.values(src) for standard, src in sources.items() if src and src != standard
    }
    moved = {}
    for standard, source in sources.items():
        if source != standard and standard in table.columns:
            moved[standard] = standard + (AS_OUTPUT if standard in outputs else " (as written)")
            table.rename(standard, moved[standard])
    for standard, column in values.items():
        source = sources[standard]
        if source in free and fold(source) == standard:
            table.rename(source, standard)
        else:
            table.put(standard, column)
    if "options" not in (*table.columns, *mapping):
        _gather_options(table, free)
    return moved


def _recognise(
    table: DataTable, standard: str, free: list[str], needed: Collection[str], target: str | None
) -> str | None:
    if own := named_in(free, frozenset([standard])):
        if len(own) > 1:
            raise InputError(f"{table.file}: {listing(own)} are the same column. Rename one.")
        return own[0]
    names = ALIASES[standard]
    if standard == target:
        names |= TRUTH
    elif standard == "text" and target in ALIASES:
        names -= TRUTH
    found = named_in(free, names)
    if standard == "text" and target is not None and (chosen := table.find(target)) in found:
        return chosen
    if standard == "id" and not found:
        found = [name for name in named_in(free, MAYBE_ID) if _unique(table, name)]
        return found[0] if len(found) == 1 else None
    alike = all(table.values(name) == table.values(found[0]) for name in found[1:])
    if not alike and standard in needed:
        raise table.ambiguity_error(found, standard)
    return found[0] if found and alike else None


def _unique(table: DataTable, column: str) -> bool:
    names = pack(map(as_name, table.values(column)))
    return all(names) and not duplicates(names)


def _gather_options(table: DataTable, free: list[str]) -> None:
    """`choice_a`, `choice_b`... as one list."""
    marks = {match[1].zfill(2): name for name in free if (match := _OPTION.fullmatch(fold(name)))}
    if len(marks) < 2:
        return
    names = [marks[mark] for mark in sorted(marks)]
    table.put("options", (_options(row, names) for row in table.rows))


def _options(row: Row, names: list[str]) -> list[str | None] | None:
    # A gap stays, because closing it would move the letters that the answer refers to.
    options = [as_name(row.get(name)) or None for name in names]
    while options and not options[-1]:
        options.pop()
    return options or None
