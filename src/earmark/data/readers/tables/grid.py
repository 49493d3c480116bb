"""From the cells of a spreadsheet or a CSV file to a table: where it starts and ends."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path, PurePath
from statistics import median_low

from earmark.audio.folders import is_recording
from earmark.data.columns.ids import looks_like_id
from earmark.data.columns.names import fold
from earmark.data.readers import limits
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.tables import margins
from earmark.data.storage.packed import PackedRows, pack_rows
from earmark.data.table import DataTable, Row, brief
from earmark.errors import InputError
from earmark.text.prose import counted

Line = tuple[int, list[str]]
"""A row's number and its cells."""

HEAD = 30
"""The header is looked for in this many filled rows."""
_LJSPEECH = ["id", "written", "text"]
"""Its last column is its second, with numbers and abbreviations spelled out."""
# Excel's in its commonest languages, and those of Google Sheets and LibreOffice.
_ERRORS = frozenset(
    """#N/A #NAME? #VALUE! #REF! #DIV/0! #NUM! #NULL! #SPILL! #CALC! #ERROR! #NV #WERT! #BEZUG!
    #NOM? #VALEUR! #N/D #¡VALOR! #¡REF! #¿NOMBRE? #Н/Д #ЗНАЧ! #ИМЯ? #ССЫЛКА! #N/B #WAARDE! #NAAM?
    #VALORE! #NOME? #VALOR! #N/D! #YOK #SAKNAS! #I/T Err:501 Err:502 Err:508 Err:509""".split()
)


def count_known(cells: Iterable[str], known: frozenset[str]) -> int:
    """How many cells are names of columns that we know or that the user has typed."""
    return len({fold(cell) for cell in islice(cells, limits.COLUMNS) if len(cell) < 100} & known)


def header_at(head: Sequence[Line], known: frozenset[str]) -> int:
    """The header's place among the first rows, below any title or export details."""
    filled = [[cell for cell in cells if cell] for _, cells in head]
    scores = [count_known(cells, known) for cells in filled]
    if max(scores) >= 2:
        return scores.index(max(scores))
    if scores[0] == len(filled[0]):
        return 0
    usual = median_low(map(len, filled))
    return next(index for index, cells in enumerate(filled) if 2 * len(cells) > usual)


def tabulate(path: Path, lines: Iterable[Line], options: ReadOptions, padded: bool) -> DataTable:
    """The table in a grid of cells. With `padded`, as in a workbook, a short row is no fault."""
    lines = iter(lines)
    if not (head := list(islice((line for line in lines if any(line[1])), HEAD))):
        return DataTable(str(path), [], [])
    if implied := _implied_header(path, [cells for _, cells in head], options):
        head.insert(0, (0, implied))
    top = 0 if implied else header_at(head, options.known)
    header = head[top][1]
    names = _names(path, head[top])
    rows, numbers, short = _rows(path, chain(head[top + 1 :], lines), header, names, padded)
    table = DataTable(str(path), rows, numbers, path.parent, names.copy(), spreadsheet=True)
    for name, written in zip(names, header, strict=True):
        if not written and not any(table.values(name)):
            table.drop(name)
    table.added.update(implied or ())
    if implied == _LJSPEECH:
        table.notes.append(f"{path} is laid out as LJSpeech, so its third column is the text.")
    if top:
        table.notes.append(f"{path}: the header is row {head[top][0]}; all above it was skipped.")
    margins.trim(table, options.last_rows)
    _drop_errors(table)
    if short and short[0] <= table.numbers[-1]:
        raise short[1]
    return table


def _rows(
    path: Path, lines: Iterable[Line], header: list[str], names: list[str], padded: bool
) -> tuple[list[Row] | PackedRows, Sequence[int], tuple[int, InputError] | None]:
    """The rows, their numbers, and the error for a short line that follows a blank one.

    That error is raised only if the line does not turn out to be a note below the data.
    """
    numbers = array("I")
    short: tuple[int, InputError] | None = None

    def read() -> Iterator[Row]:
        nonlocal short
        width, first = len(names), None
        for number, cells in lines:
            if not any(cells):
                continue
            if len(cells) != first or first != width:
                first = first or len(cells)
                if not padded and (fault := _width_error(path, (number, cells), header, first)):
                    apart = short or (numbers and number > numbers[-1] + 1)
                    if len(cells) > width or not apart:
                        raise short[1] if short else fault
                    short = short or (number, fault)
                cells.extend([""] * (width - len(cells)))
            if cells != header:  # Files joined end to end repeat it.
                numbers.append(number)
                yield dict(zip(names, cells, strict=False))

    rows = pack_rows(read())
    return rows, numbers, short


def _implied_header(path: Path, head: list[list[str]], options: ReadOptions) -> list[str] | None:
    """The columns of a table whose first row is data: it starts with an id or a recording."""
    width, firsts = len(head[0]), [cells[0] for cells in head]
    if len(options.header) == width and not count_known(head[0], options.known):
        return list(options.header)
    if width < 2 or any(len(cells) != width for cells in head):
        return None
    ids = all(first.replace(".", "", 1).isdigit() or looks_like_id(first) for first in firsts)
    if all(is_recording(PurePath(first)) for first in firsts):
        key = "audio"
    elif ids and any(map(str.isdigit, firsts[0])) and not count_known(head[0][2:], options.known):
        key = "id"
    else:
        return None
    if width == 2:
        return [key, "text"]
    if width == 3 and key == "id" and 2 * sum(cells[1] == cells[2] for cells in head) > len(head):
        return _LJSPEECH
    example = ",".join([key, "text", *(f"c{n}" for n in range(3, min(width, 9) + 1))])
    raise InputError(
        f"{path}: it has {width} columns and no header row. Add one, or name the columns: "
        f"--assume header={example}."
    )


def _drop_errors(table: DataTable) -> None:
    """A spreadsheet's error, such as that of a look-up that found nothing, is an absent value."""
    names = [name for name in table.columns if not _ERRORS.isdisjoint(table.values(name))]
    if not names:
        return
    rows = enumerate(zip(*map(table.values, names), strict=True))
    found = ((index, cell) for index, cells in rows for cell in cells if cell in _ERRORS)
    index, example = next(found)
    count = counted(1 + sum(1 for _ in found), "error cell")
    table.notes.append(
        f"{table.file}: {count}, such as {example} in row {table.numbers[index]}, read as absent."
    )
    for name in names:
        table.replace(name, (None if cell in _ERRORS else cell for cell in table.values(name)))


def _names(path: Path, header: Line) -> list[str]:
    number, cells = header
    if len(cells) > limits.COLUMNS:
        raise InputError(f"{path}, row {number}: {limits.TOO_WIDE}")
    names = [" ".join(cell.split()) or f"column {n}" for n, cell in enumerate(cells, 1)]
    seen: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if (earlier := seen.setdefault(name.casefold(), position)) != position:
            raise InputError(
                f"{path}, row {number}: the header has {brief(name)} twice, in columns {earlier} "
                f"and {position}. Rename one, or add a header row if this is data."
            )
    return names


def _width_error(path: Path, line: Line, header: list[str], first: int) -> InputError | None:
    """The error for a row of the wrong width. Empty cells may trail, if all rows have as many."""
    number, cells = line
    fits = not any(cells[len(header) :]) and not any(header[len(cells) :])
    if fits and len(cells) == first:
        return None
    other = f"the header has {len(header)}" if len(cells) != len(header) else f"others have {first}"
    hint = "Is a cell missing, or a line broken in two?"
    if len(cells) > len(header):
        hint = "A cell that holds the separator must be in double quotes."
    return InputError(f"{path}, row {number}: {counted(len(cells), 'cell')}, but {other}. {hint}")
