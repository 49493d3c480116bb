"""One file of conversations, in any format, as a table."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.data.columns.names import KNOWN, fold
from earmark.data.readers import formats, limits
from earmark.data.readers.corpora.folder import name_of
from earmark.data.readers.encoding import read_text
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.tables.json_rows import parse_file, rows_of
from earmark.data.readers.transcripts import nist
from earmark.data.readers.transcripts.documents import read_nlp_words
from earmark.data.readers.transcripts.subtitles import read_voices, read_whisper_tsv
from earmark.data.readers.transcripts.textgrid import TEXTGRID_START, read_textgrid
from earmark.data.readers.transcripts.turn_rows import read_list
from earmark.data.readers.vendors import vendor_turns
from earmark.data.readers.vendors.vendor_text import read_failure
from earmark.data.table import DataTable, Row, listing, suffix_of
from earmark.errors import InputError
from earmark.text.segment import Segment
from earmark.text.transcripts import unspoken
from earmark.text.transcripts.dialogue import read_turns

LISTS = ("turns", "segments", "utterances", "words", "diarization", "monologues", "chunks")
"""What tools call a recording's list of turns, with the most usual first."""
FORMATS = (
    *(".json", ".stm", ".textgrid", ".vtt", ".srt", ".nlp", ".ctm", ".jsonl", ".csv", ".tsv"),
    *(".xlsx", ".rttm", ".txt"),
)
"""Where a folder has a recording in several formats, the first of these is read."""
LENGTH = "grid_length"
"""The column in which a TextGrid of one tier gives its length."""
_GAPS = ("inter_segment_gap", "intersegment_gap", "excluded_region")
_FEW_TURNS = 10


def read_file(path: Path, options: ReadOptions) -> DataTable:
    """A table as the file has it, or else a row of `id` and `turns` for each recording.

    A file that covers one recording without naming it has the layout `cues`.
    """
    suffix = suffix_of(path)
    if suffix == ".uem":
        raise InputError(
            f"{path}: a UEM file has no turns, only the regions to score. Give it as "
            f"--set uem={path}, beside references and replies that have turns."
        )
    own = suffix in (".json", ".rttm", ".textgrid")
    if not own and suffix in (*formats.TABLES, *formats.UNSUPPORTED):
        return _table(path, options)
    notes: list[str] = []
    text = read_text(path, notes, options.encoding)
    if text.count("\n") > limits.ROWS:
        raise InputError(f"{path}: {limits.TOO_MANY}")
    head = text[:4096].encode()
    if not text.strip():
        if suffix == ".json":
            raise InputError(f"{path}: the file is empty.")
        table = one_recording(path, [])
    elif suffix == ".json" or formats.JSON_START.match(head):
        table = _json(path, parse_file(path, text.encode()), options)
    elif suffix == ".rttm" or nist.RTTM_START.match(text):
        table = _check_durations(nist.read_rttm(path, text))
    elif suffix == ".textgrid" or TEXTGRID_START.match(text):
        table = _textgrid(path, text, options)
    elif layout := formats.layout_of(path, text):
        table = _read_layout(layout, path, text)
    elif formats.has_header(head, options.known):
        return _table(path, options)
    else:
        table = one_recording(path, read_plain(text))
    table.notes += notes
    return table if table.rows else one_recording(path, [])


def one_recording(path: Path, turns: list[Segment] | None) -> DataTable:
    """A file's one recording. It has no turns if it is the result of a job that failed."""
    rows = [{"id": name_of(Path(path.name)), "turns": turns}]
    table = DataTable(str(path), rows, [0], path.parent, layout="cues")
    if turns is None:
        table.notes.append(f"{path}: the job did not finish, so it has no transcript.")
    return table


def read_plain(text: str) -> list[Segment]:
    """A dialogue's turns, or else one segment with no speaker."""
    return read_turns(text) or [
        Segment(said) for said in [unspoken.spoken(text)[0].strip()] if said
    ]


def read_value(value: Any, options: ReadOptions) -> list[Segment] | None:
    """The turns in a JSON value that covers one recording. Raises `ValueError` with the cause."""
    if (found := options.fields.objects(value)) is not None:
        return read_list(found)
    if (text := options.fields.text(value)) is not None:
        return read_plain(text)
    if vendor_turns.is_result(value):
        return vendor_turns.read_words(value)
    if isinstance(value, list):
        lines = value and all(isinstance(line, str) for line in value)
        return read_plain("\n".join(value)) if lines else read_list(value)
    if key := next((key for key in LISTS if isinstance(value.get(key), list)), None):
        return read_list(value[key])
    if not value or read_failure(value):  # Google answers silence with an empty object.
        return None if value else []
    raise ValueError(
        f"can't tell where its turns are. Its keys are {listing(value, 12)}. Give their path, as "
        "in --field results.turns."
    )


def _table(path: Path, options: ReadOptions) -> DataTable:
    table = formats.read_table(path, (), replace(options, transcripts=False))
    if table.layout == "cues":
        return one_recording(path, _turns_of(table))
    return table


def _turns_of(table: DataTable) -> list[Segment]:
    try:
        return read_list(table.rows)
    except ValueError as error:
        raise InputError(f"{table.file}: {error}") from None


def _json(path: Path, value: Any, options: ReadOptions) -> DataTable:
    keys = list(value) if isinstance(value, dict) else []
    try:
        given = options.fields.objects(value) or options.fields.text(value) is not None
        if given or vendor_turns.is_result(value) or value in ([], {}) or read_failure(value):
            return one_recording(path, read_value(value, options))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if (
        keys
        and all(isinstance(cell, list) for cell in value.values())
        and not any(fold(key) in (*KNOWN, *LISTS, "data", "rows", "results") for key in keys)
    ):
        rows = [{"id": name, "turns": turns} for name, turns in value.items()]
    elif "turns" in keys:
        rows = [{"id": name_of(Path(path.name))} | value]
    else:
        rows = rows_of(value, path)
    if not rows:
        return one_recording(path, [])
    table = DataTable(str(path), rows, list(range(1, len(rows) + 1)), path.parent)
    if "turns" in keys and "id" not in keys:
        table.layout = "cues"
    return formats.convert_export(table, options)


def _read_layout(layout: str, path: Path, text: str) -> DataTable:
    if layout == "subtitles":
        return one_recording(path, read_voices(path, text))
    if layout == "nlp":
        return one_recording(path, read_nlp_words(path, text))
    if layout == "whisper":
        return one_recording(path, _turns_of(read_whisper_tsv(path, text)))
    return _stm(nist.read_stm(path, text)) if layout == "stm" else _ctm(nist.read_ctm(path, text))


def _textgrid(path: Path, text: str, options: ReadOptions) -> DataTable:
    grid = read_textgrid(path, text, options.tiers)
    table = one_recording(path, grid.turns)
    if len(grid.tiers) == 1:
        table.put(LENGTH, [grid.length])
    elif grid.tiers and not options.tiers:
        table.notes.append(
            f"{path}: the tiers {listing(grid.tiers, 12)} were read as speakers. To leave some "
            "out, name the others: --assume tiers=NAME,NAME."
        )
    return table


def _stm(lines: DataTable) -> DataTable:
    rows: dict[str, Row] = {}
    numbers: dict[str, int] = {}
    for line, number in zip(lines.rows, lines.numbers, strict=True):
        name = line["recording"]
        row = rows.setdefault(name, {"id": name, "turns": []})
        numbers.setdefault(name, number)
        if nist.IGNORED.fullmatch(line["text"]):
            row.setdefault("ignored", []).append([line["start"], line["end"]])
        elif line["text"] or not line["speaker"].lower().endswith(_GAPS):
            row["turns"].append(Segment(line["text"], line["start"], line["end"], line["speaker"]))
    return DataTable(lines.file, list(rows.values()), list(numbers.values()), lines.folder)


def _ctm(table: DataTable) -> DataTable:
    """Where a recording has several channels and no speakers, each channel is a speaker."""
    sides: dict[str, dict[str, list[Segment]]] = defaultdict(dict)
    for (name, side), words in table.words.items():
        sides[name][side] = words
    rows = [
        {
            "id": name,
            "turns": [
                word if word.speaker or len(own) == 1 else replace(word, speaker=side)
                for side, words in own.items()
                for word in words
            ],
        }
        for name, own in sides.items()
    ]
    return _check_durations(DataTable(table.file, rows, table.numbers, table.folder))


def _check_durations(table: DataTable) -> DataTable:
    """Refuse a file that has each turn's end where NIST's formats have its duration."""
    for index, turns in enumerate(table.values("turns")):
        late = [turn for turn in turns if turn.start]
        if len(late) > _FEW_TURNS and all(turn.end > 2 * turn.start for turn in late):
            raise table.fault(
                index,
                "every duration of this recording is longer than its start, so the column seems "
                "to hold ends. RTTM and CTM give a start and a duration.",
            )
    return table
