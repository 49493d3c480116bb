"""Files that hold one recording's whole transcript, with no cues to cut it by."""

import re
from collections.abc import Iterator
from pathlib import Path

from earmark.data.columns.turns import read_times
from earmark.data.readers import limits
from earmark.data.readers.options import ReadOptions
from earmark.data.table import DataTable, brief, stem_of
from earmark.errors import InputError
from earmark.text.segment import Segment
from earmark.text.transcripts import unspoken

_SAMPLE_NUMBERS = re.compile(r"0 \d{4,} (?=\D)")
"""TIMIT starts a transcript with the numbers of its first and its last sample."""


def document(path: Path, text: str | None) -> DataTable:
    return DataTable(
        str(path), [{"id": stem_of(path), "text": text}], [1], path.parent, layout="cues"
    )


def read_document(path: Path, text: str, options: ReadOptions) -> DataTable:
    """Running text, whose line breaks mean nothing."""
    if len(text) > limits.ROW_BYTES:
        raise InputError(f"{path}: {limits.TOO_LONG}")
    lines, removed = text.strip().split("\n"), unspoken.Removed()
    if options.speech_only:
        if len(lines) == 1 and (numbers := _SAMPLE_NUMBERS.match(lines[0])):
            lines, removed = [lines[0][numbers.end() :]], {unspoken.TIMES: numbers[0].strip()}
        lines = unspoken.spoken_lines(lines, removed)
    table = document(path, " ".join(filter(None, map(str.strip, lines))))
    table.removed = removed
    return table


def read_nlp(path: Path, text: str) -> DataTable:
    """Rev's format: a token on each line, in columns that bars part and that vary."""
    return document(path, " ".join(cells["token"] for _, cells in _tokens(path, text)))


def read_nlp_words(path: Path, text: str) -> list[Segment]:
    """Each token of Rev's format, with its speaker and times where it has them."""
    words = []
    for number, cells in _tokens(path, text):
        try:
            start, end = read_times(cells.get("ts"), cells.get("endTs"))
        except ValueError as error:
            raise InputError(f"{path}, row {number}: {error}") from None
        words.append(Segment(cells["token"], start, end, cells.get("speaker", "").strip() or None))
    return words


def _tokens(path: Path, text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each line's number and cells. The token has its punctuation."""
    header, *lines = text.strip().split("\n")
    names = header.strip().split("|")
    if names[0] != "token":
        raise InputError(f"{path}, row 1: expected a header such as token|speaker|ts|endTs.")
    for number, line in enumerate(lines, 2):
        if not line.strip():
            continue
        if "|" not in line and len(names) > 1:
            raise InputError(f"{path}, row {number}: expected cells, not {brief(line)}.")
        cells = dict(zip(names, line.split("|"), strict=False))
        word = cells.get("prepunctuation", "") + cells["token"] + cells.get("punctuation", "")
        yield number, cells | {"token": word}
