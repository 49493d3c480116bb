"""CSV and TSV, with whichever separator the file really has."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from earmark.data import limits
from earmark.data.options import ReadOptions
from earmark.data.readers.grid import HEAD, Line, recognised, tabulate
from earmark.data.table import Table
from earmark.errors import InputError

SEPARATORS = ",;\t|"
_DECLARED = re.compile(rb'"?sep=([,;\t|:])"?[,;]*\n', re.IGNORECASE)
_OPENED = re.compile(rb'(?<![^\t\n|])"')
_QUOTED = re.compile(rb'(?<![^\t\n|])"(?:[^"]++|"")*+"(?![^\t\n|])')


def read_delimited(path: Path, data: bytes, options: ReadOptions) -> Table:
    limits.check_lines(data, path)
    if declared := _DECLARED.match(data):
        separator, data = declared[1].decode(), data[declared.end() - 1 :]
    else:
        separator = _separator(data, options.known)

    def read(quoted: bool) -> Table:
        table = tabulate(path, split(path, data, separator, quoted), options, padded=False)
        table.decimal_comma = separator == ";"
        return table

    if separator in ",;" or (b'"' in data and _was_quoted(data, separator.encode())):
        return read(quoted=True)
    # Common Voice and its like never quote, so a sentence may well start with a quotation mark.
    try:
        return read(quoted=False)
    except InputError:
        with suppress(InputError):
            return read(quoted=True)
        raise


def split(path: Path, data: bytes, separator: str, quoted: bool = True) -> Iterator[Line]:
    """Each record's cells, without the spaces round them, and the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES))
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="\n"),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number, strip = 1, str.strip
    try:
        for cells in reader:
            if reader.line_num > number and _swallowed_rows(cells, separator):
                raise csv.Error
            yield number, list(map(strip, cells))
            number = reader.line_num + 1
    except csv.Error as error:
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
    """Whether the writer quoted cells: all are well formed, and one shows that it was meant."""
    cells = _QUOTED.findall(data)
    # Where each line is a whole row, two lone quotes on different lines make no cell.
    if any(b"\n" in cell for cell in cells):
        widths = {line.count(separator) for line in data.split(b"\n") if line}
        if len(widths) == 1:
            return False
    meant = data.startswith(b'"') or any(b'""' in cell for cell in cells)
    return meant and not _OPENED.search(_QUOTED.sub(b"", data))


def _separator(data: bytes, known: frozenset[str]) -> str:
    """The one that shows the most known headers, or else the most rows of one width."""
    lines = [line[:20_000] for line in data[: limits.MB].decode(errors="ignore").split("\n", 200)]
    head = [line for line in lines[:200] if line.strip()][:HEAD]

    def merit(separator: str) -> tuple[int, int, bool, int]:
        rows = [next(csv.reader([line], delimiter=separator)) for line in head]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        names = max((recognised(row, known) for row in rows if len(row) > 1), default=0)
        width, alike = widths.most_common(1)[0] if widths else (0, 0)
        return names, alike, separator in "\t|", width  # Sentences have commas, and no tabs.

    return max(SEPARATORS, key=merit)
