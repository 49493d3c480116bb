"""Text files with an utterance on each line: plain, after an id, or sclite's trn."""

import io
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from string import ascii_lowercase

from earmark.data.columns.ids import looks_like_id
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.tables.delimited import read_delimited
from earmark.data.readers.transcripts.nist import without_nulls
from earmark.data.table import DataTable, Row, brief
from earmark.errors import InputError
from earmark.text.transcripts import unspoken

_TRN_ID = re.compile(r"\(\s*+([^()\s]++)(?:\s++-?\d++)?\s*+\)")
_FESTIVAL = re.compile(r'\(\s*+(\S++)\s++"(.*)"\s*+\)')
_SEPARATED = re.compile(r"^[ \t]*+([\w./-]{1,199}+)(?:\||[,;:](?!\d))", re.MULTILINE)
_SURELY_ID = re.compile(r"[^\W\d]{3}\d|[_|\t]|[.,;:][^\W\d]")
_OPTIONAL = re.compile(r"\([^()\s]++\)")


def read_transcripts(path: Path, text: str, options: ReadOptions) -> DataTable:
    """Read a file of lines in whichever layout it has. An id read as a word would lower the WER."""
    lines = [line.strip() for line in text.removesuffix("\n").split("\n")]
    filled = [line for line in lines if line and not line.startswith(";;")]
    if options.first_word == "id":
        return read_keyed(path, text)
    if options.first_word == "speech":
        return _by_line(path, lines, options)
    if filled and all(map(_FESTIVAL.fullmatch, filled)):
        unwrapped = (_FESTIVAL.sub(r"\1 \2", line).replace('\\"', '"') for line in lines)
        return read_keyed(path, "\n".join(unwrapped))
    if filled and all(looks_like_id(_trn_line(line)[1]) for line in filled):
        return read_trn(path, text)
    names = _SEPARATED.findall(text)
    if len(set(names)) == len(filled) > 1 and all(map(looks_like_id, names)):
        text = _SEPARATED.sub("\\1\t", text)
    elif not _start_with_ids(filled):
        return _by_line(path, lines, options)
    if all(len(re.findall(r"[^|\t]+", line)) > 2 for line in filled):
        return read_delimited(path, io.BytesIO("\n".join(lines).encode()), options)
    table = read_keyed(path, text)
    first = brief(table.rows[0]["id"])
    table.notes.append(
        f"{path}: the first word of each line was read as its id ({first}). "
        "If it was said: --assume first_word=speech."
    )
    if not all(_SURELY_ID.search(line.partition(" ")[0]) for line in filled):
        table.lines = lines
    return table


def settle_first_words(tables: list[DataTable]) -> None:
    """Let plain files that are compared show whether `AB123` or `7` is an id or was spoken.

    The first table holds the references. If the words were spoken, all become plain lines again.
    """
    if not any(table.lines for table in tables):
        return
    ours, *others = [t.values("text") if t.layout == "lines" else t.lines for t in tables]
    spoken = (
        _were_spoken(ours, theirs) if tables[0].lines else _were_spoken(theirs, ours)
        for theirs, other in zip(others, tables[1:], strict=True)
        if ours and theirs and (tables[0].lines or other.lines)
    )
    if "audio" not in tables[0].columns and any(spoken):
        for table in tables:
            if table.lines:
                table.rows = [{"id": str(n), "text": line} for n, line in enumerate(table.lines, 1)]
                table.numbers, table.layout = list(range(1, len(table.rows) + 1)), "lines"
                table.notes[:] = [note for note in table.notes if "read as its id" not in note]


def _were_spoken(keyed: Sequence[str], other: Sequence[str]) -> bool:
    """Whether the first words of `keyed` are speech, judging by the file that it is compared with.

    A spoken word stays on its line and may be misheard, whereas an id may move or be absent.
    """
    pairs = [(a.split(), b.split()) for a, b in zip(keyed, other, strict=False) if a and b]
    ids = {a[0] for a, _ in pairs}
    changed = [b[0] for a, b in pairs if a[0] != b[0]]
    if (
        not changed
        or ids.intersection(changed)
        or any([*keyed[len(other) :], *other[len(keyed) :]])
    ):
        return False
    if all(any(map(str.isdigit, b[0])) for _, b in pairs):
        serials = [int("0" + "".join(filter(str.isdecimal, a[0]))[-9:]) for a, _ in pairs]
        return 2 * sum(b == a + 1 for a, b in pairwise(serials)) < len(pairs) - 1
    return median(len(a) - len(b) for a, b in pairs) <= 0


def _by_line(path: Path, lines: list[str], options: ReadOptions) -> DataTable:
    removed = unspoken.Removed()
    said = unspoken.spoken_lines(lines, removed) if options.speech_only else lines
    rows: list[Row] = [{"text": line} for line in said]
    table = DataTable(str(path), rows, list(range(1, len(rows) + 1)), path.parent, layout="lines")
    table.removed = removed
    # Times or headings show a recording's running text, and not an utterance on each line.
    if unspoken.TIMES in removed or said.count("") > lines.count(""):
        table.keep(index for index, line in enumerate(said) if line)
        table.layout = "cues"
    return table


def _start_with_ids(lines: list[str]) -> bool:
    parts = [line.split(None, 1) for line in lines]
    firsts = [words[0] for words in parts]
    if len(set(firsts)) <= max(1, len(lines) / 2) or 2 * sum(map(len, parts)) < 3 * len(lines):
        return False
    counts_up = any(all(w == str(n) for n, w in enumerate(firsts, start)) for start in (0, 1))
    counts_up |= [word.lower() for word in firsts[:27]] == list(ascii_lowercase[: len(firsts)])
    return (
        (counts_up and len(lines) > 2)
        or all(map(looks_like_id, firsts))
        or all(line.startswith(f"{first}\t") for line, first in zip(lines, firsts, strict=True))
    )


def read_keyed(path: Path, text: str) -> DataTable:
    """Kaldi's layout: an id, white space, and the rest of the line."""
    rows, numbers = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if words := line.split(None, 1):
            rows.append({"id": words[0], "text": words[1].rstrip() if words[1:] else ""})
            numbers.append(number)
    return DataTable(str(path), rows, numbers, path.parent)


def read_trn(path: Path, text: str) -> DataTable:
    """Words, then `(speaker-utterance)`."""
    rows, numbers = [], []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith(";;"):
            continue
        words, name = _trn_line(line)
        if not name:
            raise InputError(f"{path}, row {number}: a trn line must end with its id in (...).")
        rows.append({"id": name, "text": without_nulls(words)})
        numbers.append(number)
    table = DataTable(str(path), rows, numbers, path.parent)
    speakers = [re.split("[-_]", row["id"], maxsplit=1) for row in rows]
    if all(len(parts) == 2 for parts in speakers):
        table.put("speaker", (parts[0] for parts in speakers))
    if optional := _OPTIONAL.search("\n".join(table.values("text"))):
        table.notes.append(
            f"{path}: words such as {brief(optional[0])} are scored like any other, unless "
            "--set optional_words=true lets a reply leave them out."
        )
    return table


def _trn_line(line: str) -> tuple[str, str]:
    start = line.rfind("(")
    match = _TRN_ID.fullmatch(line, max(start, 0))
    return (line[:start].rstrip(), match[1]) if match else (line, "")
