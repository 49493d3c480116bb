"""Turns a column's cells into plain transcripts: a cell may hold a result or name a file."""

from typing import Any

from earmark.data.readers.corpora.folder import whole_text
from earmark.data.readers.formats import read_recording
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.transcripts.nist import IGNORED
from earmark.data.readers.vendors.vendor_text import read_failure, read_result
from earmark.data.storage.packed import in_blocks
from earmark.data.table import DataTable, brief, locate, names_a_file
from earmark.text.prose import counted
from earmark.text.transcripts import unspoken

_FILES = (".txt", ".lab", ".srt", ".vtt", ".nlp", ".json")


def resolve(table: DataTable, column: str, options: ReadOptions) -> None:
    """Replace a service's result, or the name of a transcript's file, by the transcript."""
    values = table.values(column)
    kinds = set(map(type, values))
    if kinds & {dict, list}:
        table.replace(column, (_transcript(table, n, v, options) for n, v in enumerate(values)))
    texts = kinds <= {str, type(None)} and any(values)
    if texts and all(names_a_file(value, _FILES) for value in values if value):
        table.put(
            column, (_read(table, n, v, options) if v else None for n, v in enumerate(values))
        )
        table.notes.append(f"{table.file}: {column!r} names files, and their texts were read.")
    elif options.speech_only and table.layout == "records":
        _remove_names(table, column)


def drop_ignored(table: DataTable, column: str) -> int:
    """Leave out the rows with NIST's mark for what is not scored. Gives their number."""
    marked = {
        index
        for index, text in enumerate(table.values(column))
        if type(text) is str and len(text) > 25 and IGNORED.fullmatch(text)
    }
    if len(marked) == len(table.rows):
        raise table.fault(0, "every row is marked to be ignored in scoring.")
    if marked:
        table.keep(index for index in range(len(table.rows)) if index not in marked)
        rows = counted(len(marked), "row")
        table.notes.append(f"{table.file}: left out {rows} marked to be ignored in scoring.")
    return len(marked)


def _transcript(table: DataTable, index: int, value: Any, options: ReadOptions) -> Any:
    """The text of a service's result. Any other value stays as it is."""
    if not isinstance(value, dict | list):
        return value
    try:
        result = read_result(value, options.fields) or read_failure(value)
    except ValueError as error:
        raise table.fault(index, str(error)) from None
    return result.text if result else value


def _read(table: DataTable, index: int, name: str, options: ReadOptions) -> str | None:
    if not (path := locate(table.folder, name)).is_file():
        raise table.fault(index, f"{brief(name)} names a file, and there is no {path}.")
    file = read_recording(path, options)
    table.absorb(file)
    return whole_text(file)


def _remove_names(table: DataTable, column: str) -> None:
    """Remove speakers' labels, if most rows open with one. A single row could not prove a label."""
    values = table.values(column)
    colons = filled = 0
    for block in in_blocks(values):
        whole = "".join(own := [text for text in block if type(text) is str])
        colons += whole.count(":") + whole.count("：")
        filled += len(own) - own.count("")
    if 2 * colons < filled:
        return
    texts = [value if type(value) is str else "" for value in values]
    removed = unspoken.Removed()
    lines = unspoken.spoken_lines(texts, removed, one_text=False)
    if unspoken.LABELS in removed:
        table.removed |= removed
        cells = zip(values, texts, lines, strict=True)
        table.replace(column, (line if text else value for value, text, line in cells))
