"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from earmark.data.columns.names import TIMES, fold
from earmark.data.readers import limits
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.tables.cell_formats import shown
from earmark.data.readers.tables.grid import HEAD, Line, count_known, tabulate
from earmark.data.table import DataTable
from earmark.errors import InputError

_LAST_ROW = 2**20


def read_xlsx(path: Path, options: ReadOptions) -> DataTable:
    """The first visible sheet that holds a table."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > limits.most_unpacked(packed := path.stat().st_size):
            raise limits.expansion_error(path, packed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and extensions.
            return _read(path, options)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its XML and zip layers raise.
        raise InputError(f"{path}: not an xlsx workbook that can be read ({error}).") from None


def _read(path: Path, options: ReadOptions) -> DataTable:
    import openpyxl

    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = [_Sheet(path, s) for s in book.worksheets if s.sheet_state == "visible"]
        merits = [sheet.merit(options.known) for sheet in sheets]
        sheet = sheets[merits.index(max(merits))]
        lines = list(sheet.lines())
        if sheet.blanks:
            sheet.check_formulas(openpyxl.load_workbook(file, read_only=True)[sheet.title])
    width = max((len(cells) for _, cells in lines), default=0)
    for _, cells in lines:
        cells.extend([""] * (width - len(cells)))
    table = tabulate(path, lines, options, padded=True)
    if sum(merit > 0 for merit in merits) > 1:
        table.notes.append(f"{path}: only the sheet {sheet.title!r} was read.")
    return table


class _Sheet:
    def __init__(self, path: Path, sheet: Any) -> None:
        sheet.reset_dimensions()  # Some exporters state a wrong size, which would cut the table.
        self.path, self.sheet, self.title = path, sheet, sheet.title
        self.blanks: set[tuple[int, int]] = set()

    def merit(self, known: frozenset[str]) -> int:
        """2 for a table with headers that we know, 1 for any table, 0 for notes."""
        head = [cells for _, cells in islice(self.lines(), HEAD)]
        if any(count_known(cells, known) >= 2 for cells in head[:-1]):
            return 2
        return int(sum(sum(map(bool, cells)) >= 2 for cells in head) >= 2)

    def lines(self) -> Iterator[Line]:
        times: set[int] = set()  # A time keeps its digits, however few the sheet shows.
        for number, row in enumerate(self.sheet.iter_rows(), 1):
            if number > _LAST_ROW:
                raise InputError(f"{self.path}: more rows than Excel's limit of {_LAST_ROW:,}.")
            cells = [self._text(cell, n in times) for n, cell in enumerate(row)]
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) > limits.COLUMNS:
                raise InputError(f"{self.path}, row {number}: {limits.TOO_WIDE}")
            if sum(map(len, cells)) > limits.ROW_BYTES:
                raise InputError(f"{self.path}, row {number}: {limits.TOO_LONG}")
            if number <= HEAD:
                times.update(n for n, cell in enumerate(cells) if fold(cell[:40]) in TIMES)
            if cells:
                yield number, cells

    def _text(self, cell: Any, exact: bool) -> str:
        if cell.value is None:
            if cell.data_type == "n" and hasattr(cell, "row"):
                self.blanks.add((cell.row, cell.column))
            return ""
        return shown(cell.value, "General" if exact else cell.number_format or "General")

    def check_formulas(self, formulas: Any) -> None:
        """Refuse a formula that has no saved value, since it would read as an empty cell."""
        formulas.reset_dimensions()
        for row in formulas.iter_rows():
            for cell in row:
                if cell.data_type == "f" and (cell.row, cell.column) in self.blanks:
                    raise InputError(
                        f"{self.path}, row {cell.row}: cell {cell.coordinate} is a formula with no "
                        "saved value. Open and save the workbook, or store the cell as text."
                    )
