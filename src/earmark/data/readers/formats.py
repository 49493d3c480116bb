"""Which reader a file or a folder needs."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO

from earmark.audio.folders import is_recording, walk
from earmark.data.columns.names import CONTENT, fold
from earmark.data.readers import limits
from earmark.data.readers.corpora import label_studio, lhotse
from earmark.data.readers.corpora.folder import find_recordings, read_folder
from earmark.data.readers.corpora.kaldi import is_kaldi, read_kaldi
from earmark.data.readers.encoding import open_utf8, read_utf8
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.tables.delimited import SEPARATORS, read_delimited
from earmark.data.readers.tables.grid import count_known
from earmark.data.readers.tables.json_rows import read_json, read_json_recording
from earmark.data.readers.transcripts import nist
from earmark.data.readers.transcripts.documents import read_document, read_nlp
from earmark.data.readers.transcripts.lines import read_transcripts, read_trn
from earmark.data.readers.transcripts.subtitles import (
    WHISPER_HEADER,
    read_subtitles,
    read_whisper_tsv,
)
from earmark.data.table import DataTable, listing, suffix_of
from earmark.errors import InputError

_JSONL = (".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_WORKBOOKS = (".xlsx", ".xlsm")
TABLES = (*_JSONL, ".json", *_DELIMITED, *_WORKBOOKS, ".parquet")
UNSUPPORTED = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "Save it as xlsx or CSV."),
    **dict.fromkeys((".doc", ".docx", ".pdf", ".rtf", ".odt"), "Save it as plain text."),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"), "Unpack it first."),
    **dict.fromkeys((".eaf", ".ass", ".ttml"), "Convert it to CSV."),
    **dict.fromkeys((".rttm", ".textgrid"), "Only --task conversation does."),
    **dict.fromkeys((".xml", ".html", ".yaml", ".yml", ".toml"), "Convert it to JSONL or CSV."),
}
JSON_START = re.compile(rb'\s*+(?:\[\s*+)?\{\s*+"')
_CUES_START = re.compile(r"\s*+(?:WEBVTT|\d++\s++[\d:.,]++ *+-->|[\d:.,]++ *+--> *+[\d:.,]++ *+\n)")
_READERS = {
    "nlp": read_nlp,
    "whisper": read_whisper_tsv,
    "ctm": nist.read_ctm,
    "stm": nist.read_stm,
}
_DEFAULTS = ReadOptions()


def read_table(
    path: str | Path, headers: Iterable[str] = (), options: ReadOptions = _DEFAULTS
) -> DataTable:
    """The rows of any file or folder that earmark reads, under the file's own headers.

    `headers` that the caller expects help to find a table below a title or in a later sheet.
    """
    table = read_packed(path, headers, options)
    table.unpack()
    return table


def read_packed(path: str | Path, headers: Iterable[str], options: ReadOptions) -> DataTable:
    """As `read_table`, but the rows of a long JSONL, CSV or TSV file stay packed."""
    path = options.locate(path)
    options = replace(options, known=options.known | set(map(fold, headers)))
    try:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        table = _folder(path, options) if path.is_dir() else _file(path, options)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror or error}.") from None
    if not table.rows:
        raise InputError(f"{table.file}: it has no rows of data.")
    return table


def read_recording(path: Path, options: ReadOptions) -> DataTable:
    """A file that covers one recording, in any format. Its `text` is what was said, in order."""
    notes: list[str] = []
    data = read_utf8(path, notes, options.encoding)
    if suffix_of(path) != ".json" and not JSON_START.match(data):
        text = data.decode()
        table = _known_layout(path, text, options) or read_document(path, text, options)
    else:
        table = read_json_recording(path, data, options.fields)
    table.notes += notes
    return table


def manifest_of(folder: Path) -> Path | None:
    """The table that stands for a whole folder, if it has one."""
    tables = _tables_in(folder)
    for name in ("manifest", "metadata"):
        found = [file for file in tables if file.name.lower().partition(".")[0] == name]
        if len(found) > 1:
            raise InputError(f"{folder} holds {listing(f.name for f in found)}. Name one of them.")
        if found:
            return found[0]
    return None


def _tables_in(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.iterdir() if not file.name.startswith((".", "~$")))
    return [file for file in files if suffix_of(file) in TABLES and file.is_file()]


def _folder(folder: Path, options: ReadOptions) -> DataTable:
    if manifest := manifest_of(folder):
        return _file(manifest, options)
    tables = _tables_in(folder)
    if is_kaldi(folder):
        return read_kaldi(folder, options)
    table = read_folder(folder, walk(folder), options, read_recording)
    if "text" in table.columns:
        return table
    if len(tables) == 1:
        table = _file(tables[0], options)
        table.notes.append(f"{tables[0]} was read as the folder's manifest.")
    elif tables:
        names = listing(file.name for file in tables)
        table.notes.append(f"{folder} also holds {names}. To read one of those, name it.")
    if not table.rows:
        raise InputError(" ".join([f"{folder}: no audio, transcripts or manifest.", *table.notes]))
    return table


def _file(path: Path, options: ReadOptions) -> DataTable:
    suffix = suffix_of(path)
    if suffix in UNSUPPORTED:
        raise InputError(f"{path}: earmark does not read {suffix} files. {UNSUPPORTED[suffix]}")
    magic = b""
    if path.is_file():  # A pipe can be read only once.
        with path.open("rb") as file:
            magic = file.read(4)
        if not magic and suffix in TABLES:
            raise InputError(f"{path}: the file is empty.")
    if magic == b"PK\x03\x04" or suffix in _WORKBOOKS:
        from earmark.data.readers.tables.xlsx import read_xlsx

        return read_xlsx(path, options)
    if magic == b"PAR1" or suffix == ".parquet":
        from earmark.data.readers.tables.parquet import read_parquet

        return read_parquet(path)
    if path.name in ("text", "wav.scp"):
        return read_kaldi(path.parent, options)
    if is_recording(path):
        beside = [file for file in path.parent.iterdir() if file.stem in (path.stem, path.name)]
        files = [path, *(file for file in beside if not is_recording(file))]
        return read_folder(path.parent, files, options, read_recording)
    notes: list[str] = []
    with open_utf8(path, notes, options.encoding) as text:
        table = _text(path, text, options)
    table.notes += notes
    return table


def _text(path: Path, file: IO[bytes], options: ReadOptions) -> DataTable:
    suffix, head = suffix_of(path), file.read(limits.MB)
    if not head or (head.isspace() and suffix in TABLES and all(map(bytes.isspace, file))):
        raise InputError(f"{path}: the file is empty.")
    file.seek(0)
    if suffix in (*_JSONL, ".json") or JSON_START.match(head):
        results = None if suffix in _JSONL else options.fields
        table = read_json(path, file, suffix != ".json", results, options.conversations)
        return convert_export(table, options)
    if not head.startswith((b"token|", f"{WHISPER_HEADER}\n".encode())) and (
        suffix in _DELIMITED or has_header(head, options.known)
    ):
        return convert_export(read_delimited(path, file, options), options)
    limits.check_lines(file, path)
    text = file.read().decode()
    table = _known_layout(path, text, options) or (
        read_trn(path, text) if suffix == ".trn" else read_transcripts(path, text, options)
    )
    if options.audio:
        find_recordings(table, path)
    return table


def layout_of(path: Path, text: str) -> str | None:
    """The transcript format that the suffix or the first lines show, since any may be `.txt`."""
    suffix = suffix_of(path)
    if suffix in (".srt", ".vtt") or _CUES_START.match(text):
        return "subtitles"
    if suffix == ".nlp" or text.startswith("token|"):
        return "nlp"
    if text.startswith(f"{WHISPER_HEADER}\n"):
        return "whisper"
    if suffix == ".ctm" or (suffix != ".stm" and nist.CTM_START.match(text)):
        return "ctm"
    if suffix == ".stm" or nist.STM_START.match(text):
        return "stm"
    return None


def _known_layout(path: Path, text: str, options: ReadOptions) -> DataTable | None:
    if (layout := layout_of(path, text)) == "subtitles":
        return read_subtitles(path, text, options)
    return _READERS[layout](path, text) if layout else None


def convert_export(table: DataTable, options: ReadOptions) -> DataTable:
    """Turn an export of Label Studio or lhotse into plain rows, and find a transcript's audio."""
    if table.rows and label_studio.is_label_studio(table):
        label_studio.read_label_studio(table)
    elif table.rows and lhotse.is_lhotse(table):
        lhotse.read_lhotse(table, options)
    elif options.audio and (table.layout == "cues" or "id" in table.added):
        find_recordings(table, table.path)
    return table


def has_header(data: bytes, known: frozenset[str]) -> bool:
    """Whether the first line is a table's header, as in the `.txt` files that Excel saves."""
    first = data[:4096].decode(errors="ignore").lstrip().partition("\n")[0]
    rows = [first.split(separator) for separator in SEPARATORS]
    return any(count_known(row, known) >= 2 and count_known(row, CONTENT | {"id"}) for row in rows)
