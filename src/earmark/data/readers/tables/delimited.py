"""CSV and TSV, with whichever separator the file really has."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import IO, Any

from earmark.data.readers import limits
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.tables.grid import HEAD, Line, count_known, tabulate
from earmark.data.table import DataTable
from earmark.errors import InputError

SEPARATORS = ",;\t|"
_DECLARED = re.compile(rb'"?sep=([,;\t|:])"?[,;]*\n', re.IGNORECASE)
_OPENED = re.compile(rb'"(?<![^\t\n|]")((?:[^"]++|"")*+"(?![^\t\n|]))?')
"""A quote that opens a cell, and the rest of that cell if it is well formed."""
_UNSPLIT = re.compile(r"\S *[\t|] *\S")
"""Another separator in a cell shows a row of data, in which "text" is only a word."""
_CUT_LIST = re.compile(r"""[\[{]["'][^\]}]{0,200}$""")
"""The first item of a list that a wrong separator has cut off."""


def _own_csv() -> Any:
    """A private instance of the module behind `csv`, since each has its own limit on a cell.

    The limit of the shared one is the host program's, and is usually too low for a transcript.
    """
    spec = find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.ROW_BYTES)
    return module


_csv = _own_csv()


def read_delimited(path: Path, file: IO[bytes], options: ReadOptions) -> DataTable:
    limits.check_lines(file, path)
    head = file.read(limits.MB)
    if declared := _DECLARED.match(head):
        separator, start = declared[1].decode(), declared.end() - 1
    else:
        separator, start = _separator(head, options), 0

    def read(quoted: bool) -> DataTable:
        file.seek(start)
        lines = split(path, map(bytes.decode, file), separator, quoted)
        table = tabulate(path, lines, options, padded=False)
        table.decimal_comma = separator == ";"
        return table

    size = file.seek(0, io.SEEK_END)  # Without a size, Python 3.14 holds what it reads twice.
    file.seek(start)
    if separator in ",;" or _was_quoted(file.read(size), separator.encode()):
        return read(quoted=True)
    # Common Voice and its like never quote, so a sentence may well start with a quotation mark.
    try:
        return read(quoted=False)
    except InputError:
        with suppress(InputError):
            return read(quoted=True)
        raise


def split(path: Path, lines: Iterable[str], separator: str, quoted: bool = True) -> Iterator[Line]:
    """Each record's cells, without the spaces round them, and the line that it starts on."""
    reader = _csv.reader(
        lines,
        delimiter=separator,
        quoting=_csv.QUOTE_MINIMAL if quoted else _csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number, strip = 1, str.strip
    try:
        for cells in reader:
            if reader.line_num > number and _swallowed_rows(cells, separator):
                raise _csv.Error
            yield number, list(map(strip, cells))
            number = reader.line_num + 1
    except _csv.Error as error:
        cause = limits.TOO_LONG if "field limit" in str(error) else "a quote is out of place."
        raise InputError(
            f"{path}, row {number}: {cause} Is a double quote left unclosed? A cell that starts "
            'with one must end with one, and a quote inside it is written twice ("").'
        ) from None


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    """Whether a stray quote, closed by another, has made one record of several whole rows."""
    bare = re.compile(rf"{re.escape(separator)}(?! )")
    lines = separator.join(cell.lstrip(" ") for cell in cells).split("\n")
    return len(cells) > 1 and all(
        len(bare.findall(line)) == len(cells) - 1 for line in lines if line
    )


def _was_quoted(data: bytes, separator: bytes) -> bool:
    """Whether the writer quoted cells: all are well formed, and one needed its quotes."""
    meant, broken = data.startswith(b'"'), False
    for cell in _OPENED.finditer(data):
        if cell[1] is None:
            return False
        meant, broken = meant or b'""' in cell[0], broken or b"\n" in cell[0]
    if not (meant and broken):
        return meant
    # Where each line is a whole row, two lone quotes on different lines make no cell.
    return len({line.count(separator) for line in io.BytesIO(data) if line != b"\n"}) > 1


def _separator(start: bytes, options: ReadOptions) -> str:
    """The separator that gives the most known headers, or else the most rows of one width.

    A width that fits the columns of `--assume header` comes before any other.
    """
    lines = [line[:20_000] for line in start.decode(errors="ignore").split("\n", 200)]
    head = [line for line in lines[:200] if line.strip()][:HEAD]

    def merit(separator: str) -> tuple[int, bool, int, bool, int]:
        rows = [next(_csv.reader([line], delimiter=separator)) for line in head]
        rows = [row for row in rows if not any(map(_CUT_LIST.search, row))]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        headers = (r for r in rows if len(r) > 1 and not any(map(_UNSPLIT.search, r)))
        names = max((count_known(row, options.known) for row in headers), default=0)
        width, alike = widths.most_common(1)[0] if widths else (0, 0)
        fits = 0 < width == len(options.header)
        return names, fits, alike, separator in "\t|", width  # Sentences have commas, and no tabs.

    return max(SEPARATORS, key=merit)
