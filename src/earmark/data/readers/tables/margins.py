"""What people write around a table's data: units below the header, totals and notes at the end."""

import re
from contextlib import suppress
from itertools import chain, islice, takewhile
from pathlib import PurePath
from statistics import mean

from earmark.audio.folders import is_recording
from earmark.data.columns.names import ALIASES, KNOWN, MAYBE_ID, fold, named_in
from earmark.data.table import DataTable

_MOST_ROWS = 30
"""The most rows of totals and notes."""
_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|totale|totaal|gesamt|summe|sum|average|avg|mean|median|overall"
    r"|[wc]er|mittelwert|moyenne|promedio|итого|合计|合計|平均)(?: \S+)?:?",
    re.IGNORECASE,
)
_REMARK = re.compile(r"\*+ \w|(?:notes?|sources?|n\.?b\.?):", re.IGNORECASE)
_FIGURE = re.compile(
    r"[-+\d.,:%\s]++(?:(?:word|error|row|clip|file|call)s?|s|min|h)?|#[A-Z/0]+[!?]?"
)
_UNIT = re.compile(r"[(\[]?(s|secs?|seconds|ms|min|h|hz|khz|db|%|-)[)\]]?", re.IGNORECASE)


def trim(table: DataTable, last_rows: str | None) -> None:
    """Leave out the rows that are not data, and say so. If scored, they would count as errors.

    `last_rows` is what the user says of rows at the end that could be `data` or `totals`.
    """
    if len(table.rows) < 2 or len(table.columns) < 2:
        return
    if last_rows != "data" and (end := _count_data_rows(table, last_rows)) < len(table.rows):
        first, last = table.numbers[end], table.numbers[-1]
        rows = f"row {first}" if first == last else f"rows {first} to {last}"
        table.notes.append(f"{table.file}: skipped {rows}, as totals or notes below the data.")
        table.keep(range(end))
    if last_rows != "data" and (key := _id_column(table)):
        _drop_subtotals(table, key)
    units = list(table.rows[0].values())
    if len(units) > 2 and not units[0] and all(_UNIT.fullmatch(cell) for cell in units if cell):
        table.notes.append(f"{table.file}: row {table.numbers[0]} holds units; it was skipped.")
        table.keep(range(1, len(table.rows)))


def _drop_subtotals(table: DataTable, key: str) -> None:
    """Drop the rows inside the table that have "total" for an id, and only figures beside it."""
    labelled = (n for n, name in enumerate(table.values(key)) if "total" in name.lower())
    found = set()
    for index in labelled:
        label, *rest = filter(None, table.rows[index].values())
        if rest and _TOTAL.fullmatch(label) and all(map(_FIGURE.fullmatch, rest)):
            found.add(index)
    if 0 < len(found) < len(table.rows) / 2:
        rows = ", ".join(str(table.numbers[index]) for index in sorted(found)[:9])
        table.notes.append(f"{table.file}: skipped the totals in row {rows}.")
        table.keep(index for index in range(len(table.rows)) if index not in found)


def _count_data_rows(table: DataTable, last_rows: str | None) -> int:
    """How many rows are data."""
    count = len(table.rows)
    key = _id_column(table)
    shapes = [_id_shape(row[key]) for row in table.rows[-2 * _MOST_ROWS :]] if key else []
    unnamed = len(list(takewhile(lambda shape: shape != shapes[0], reversed(shapes))))
    if not unnamed or not shapes[0][0] or len(set(shapes[:-unnamed])) > 1:
        key, unnamed = None, min(_MOST_ROWS, count - 1)
    last = count - unnamed - 1
    while count - 1 > last and _is_margin(table, count - 1, last, key):
        count -= 1
    if key or count == len(table.rows) or last_rows == "totals":
        return count
    # With no ids to tell them by, the rows must stand apart or add up. "Average" may be a word.
    if table.numbers[count] > table.numbers[count - 1] + 1 or _adds_up(table, count):
        return count
    raise table.fault(
        count,
        "this may be data, or totals or a note below the data. Say which: "
        "--assume last_rows=data or --assume last_rows=totals.",
    )


def _adds_up(table: DataTable, index: int) -> bool:
    """Whether a figure in the row is the sum or the mean of those above it."""
    for column, cell in table.rows[index].items():
        with suppress(ValueError):
            texts = chain([cell], filter(None, islice(table.values(column), index)))
            figure, *above = (float(text.replace(",", ".").rstrip("% ")) for text in texts)
            rounding = 0.5 / 10 ** len(re.split("[.,]", f"{cell.rstrip('% ')}.")[1])
            # A figure that is also in a row above may well be one more of the same.
            wholes = (sum(above), mean(above)) if above and figure not in above else ()
            if any(abs(figure - whole) <= rounding for whole in wholes):
                return True
    return False


def _id_column(table: DataTable) -> str | None:
    """The column that names each row, if there seems to be one."""
    if named := named_in(
        table.columns, ALIASES["id"] | MAYBE_ID | ALIASES["audio"] | {"id", "audio"}
    ):
        return named[0]
    first = table.columns[0]
    numbered = _id_shape(table.rows[0][first]) == _id_shape("1")
    return first if numbered and fold(first) not in KNOWN else None


def _id_shape(name: str) -> tuple[bool, bool, bool]:
    """What the ids of one table usually share: whether they exist, have spaces, have digits."""
    return bool(name), " " in name, any(map(str.isdigit, name))


def _is_margin(table: DataTable, index: int, last: int, key: str | None) -> bool:
    """Whether a row is totals or a note. With a `key`, the rows after `last` have no usual id."""
    row = table.rows[index]
    label, *rest = cells = [cell for cell in row.values() if cell] or [""]
    figures = all(map(_FIGURE.fullmatch, rest))
    if (named := _id_column(table)) and not key and row[named] and row[named] != label:
        return False  # It has an id like the others'.
    if figures and _TOTAL.fullmatch(label) and (rest or (key and row[key])):
        return True
    if not rest and _REMARK.match(label):
        return True
    full = len(cells) >= sum(map(bool, table.rows[last].values()))
    if key is None or full or any(is_recording(PurePath(cell)) for cell in cells):
        return False
    if table.numbers[index] - table.numbers[last] > index - last:  # Below a blank row.
        return figures or len(rest) == 1
    return figures and bool(row[key] or _FIGURE.fullmatch(label)) and (bool(rest) or " " in label)
