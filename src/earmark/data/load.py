"""From what a user names (a file, a folder, rows in memory) to samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from pathlib import Path
from typing import Any

from earmark.data.columns import channels, transcripts, unreferenced, values
from earmark.data.columns.ids import fill_ids
from earmark.data.columns.mapping import AS_OUTPUT, assign
from earmark.data.columns.names import REPLIES, TEXTS, fold, named_in
from earmark.data.columns.spans import note_missing_spans, read_spans
from earmark.data.readers.formats import read_packed
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.tables.memory import is_audio, read_rows
from earmark.data.replies.reply_file import ReplyFile, join
from earmark.data.sample import Sample
from earmark.data.samples import Clips, PackedSamples
from earmark.data.storage.packed import PackedRows
from earmark.data.table import DataTable, listing, nearest
from earmark.errors import InputError
from earmark.text.prose import counted
from earmark.text.transcripts import unspoken


@dataclass(slots=True)
class Dataset:
    """Samples, the columns that hold stored replies, and what the user should be told."""

    samples: Sequence[Sample]
    """They may be packed, and so are read-only. `list(samples)` gives ones to change."""
    outputs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    named: bool = True
    """False where the ids are only the rows' positions."""
    empty_cells: bool = False
    """Some references are a spreadsheet's empty cells, which may mean silence or no reference."""
    unreferenced_note: str = ""
    """The one of `notes` that says that references are missing."""

    @property
    def systems(self) -> dict[str, str]:
        """Each system's name, as its file's header has it, with its key in `fields`."""
        return {key.removesuffix(AS_OUTPUT): key for key in self.outputs}


def load(
    data: str | Path | Iterable[Mapping[str, Any]],
    *,
    columns: Mapping[str, str] | None = None,
    target: str | None = None,
    optional: bool = False,
    outputs: Sequence[str] = (),
    replies: Sequence[str | Path] = (),
    audio: bool = True,
    channel: str | int | None = None,
    language: str | None = None,
    name: str = "the data",
    options: ReadOptions | None = None,
) -> Dataset:
    """Read a user's data. No audio is decoded.

    `columns` maps earmark's names to the file's. `target` is the column of truth, which must exist
    unless it is `optional`. A row's truth is then None where the data has none for it.
    Each of `outputs` is a column of the data or of one of `replies`, or else a file or folder of
    replies. `name` is what messages call rows in memory, whose `audio` may be a ready-made clip.
    Raises `InputError`, with the file, the row and the cause, for data that cannot be read.
    """
    mapping = dict(columns or {})
    outputs = list(dict.fromkeys(map(str, outputs)))
    headers = [*mapping.values(), *outputs, *([target] if target else [])]
    usual = ReadOptions(transcripts=target == "text", conversations=target == "turns")
    options = replace(options or usual, audio=audio)
    if options.conversations:
        from earmark.data.conversations.load import Inputs, read_conversations

        inputs = Inputs(mapping, target or "turns", outputs, replies, channel)
        table, keys, named = read_conversations(data, name, inputs, options)
        _convert_values(table, None, (), language)
        return Dataset(_samples(table, options), keys, _notes([table]), named)
    if isinstance(data, str | Path):
        table = read_packed(data, headers, options)
    elif not (table := read_rows(data, name, options.folder)).rows:
        raise InputError(f"There are no rows in {name}.")
    files = [ReplyFile.read(path, mapping, headers, options) for path in replies]
    named = _interpret(table, mapping, target, outputs, files, audio, channel)
    gap = ""
    if target and optional and not table.find(target):
        gap = unreferenced.without_column(table, target, outputs, mapping.get(target) == "")
    elif target and optional and (found := table.find(target)):
        gap = unreferenced.check_gaps(table, found, outputs)
    table.notes += filter(None, [gap])
    truth = _target_column(table, target, optional)
    empty_cells = False
    if truth and options.transcripts:
        empty_cells = unreferenced.read_empty_cells(table, truth, options.empty_text)
    if not (outputs or files or audio):
        outputs = [name for name in named_in(table.columns, REPLIES) if name != truth]
    keys = _reply_columns(table, named, outputs, files, mapping, truth, options)
    options.fields.refuse_unused()
    if truth and options.transcripts:
        transcripts.drop_ignored(table, truth)
    if not (keys or audio) and truth:
        raise table.column_error(
            "no column has a usual name for replies", "Name it: --output COLUMN."
        )
    if audio and truth == "text":
        note_missing_spans(table)
    _convert_values(table, truth, keys, language)
    notes = _notes([table, *(file.table for file in files)])
    return Dataset(_samples(table, options), keys, notes, named, empty_cells, gap)


def _notes(tables: Sequence[DataTable]) -> list[str]:
    removals = [unspoken.note(table.file, table.removed) for table in tables if table.removed]
    return [note for table in tables for note in table.notes] + removals


def _interpret(
    table: DataTable,
    mapping: Mapping[str, str],
    target: str | None,
    outputs: list[str],
    files: Sequence[ReplyFile],
    audio: bool,
    channel: str | int | None,
) -> bool:
    """Set the table's standard columns, ids, spans and channels. Returns `Dataset.named`."""
    # A name that a file of replies has too means that file's column.
    here = {
        output: found
        for output in outputs
        if (found := table.find(output)) and not any(file.table.find(output) for file in files)
    }
    needed = {"id", "language", "speaker", target or "text", *(["audio"] if audio else [])}
    moved = assign(table, mapping, needed, list(here.values()), target)
    outputs[:] = [moved.get(here[name], here[name]) if name in here else name for name in outputs]
    for name in ("options", "slots", "turns", "channels", "speakers"):
        if name in table.columns and name not in outputs:
            required = name == "options" and target not in (None, "text")
            values.read_nested(table, name, required or name == target)
    read_spans(table, mapping, strict=audio)
    named = fill_ids(table)
    stored = outputs or ([] if audio or files else named_in(table.columns, REPLIES))
    channels.select(table, channel, target, stored, audio)
    return named


def _target_column(table: DataTable, target: str | None, optional: bool) -> str | None:
    """The target's column. Where it is needed, a folder's recordings that lack it are left out."""
    truth = table.find(target) if target else None
    if target and truth is None:
        if table.is_folder and target == "text":
            advice = "Put each transcript in a .txt file beside its audio, or write a manifest."
            raise InputError(" ".join([f"{table.file}: no transcripts.", advice, *table.notes]))
        raise table.column_error(
            f"there is no column {target!r} to score against",
            "Name it: --target COLUMN.",
            rename_to=target,
        )
    if table.is_folder and not optional and "text" in table.columns and target in (None, "text"):
        if bare := [row["audio"] for row in table.rows if "text" not in row]:
            table.notes.append(
                f"{table.file}: left out {counted(len(bare), 'recording')} with no transcript: "
                f"{listing(bare)}."
            )
        table.keep(index for index, row in enumerate(table.rows) if "text" in row)
    return truth


def _reply_columns(
    table: DataTable,
    named: bool,
    outputs: Sequence[str],
    files: list[ReplyFile],
    mapping: Mapping[str, str],
    truth: str | None,
    options: ReadOptions,
) -> list[str]:
    """The columns of replies, in the order given, after joining those from other files."""
    given = list(files)
    places: list[str | tuple[int, int]] = []
    for output in outputs:
        holders = [(n, found) for n, file in enumerate(given) if (found := file.table.find(output))]
        for n, found in holders:
            places.append((n, len(files[n].columns)))
            files[n].columns.append(found)
            files[n].by_column = True
        if holders:
            continue
        if found := table.find(output):
            places.append(found)
        elif _is_path(output, options):
            places.append((len(files), 0))
            files.append(ReplyFile.read(output, mapping, (), options))
        else:
            others = "".join(f"{f.path} has {listing(f.table.columns, 30)}. " for f in given)
            near = nearest(output, table.columns)
            advice = others + (f"Did you mean {near!r}?" if near else "")
            raise table.column_error(f"there is no column or file {output!r}", advice)
    for n, file in enumerate(files):
        if not file.columns:
            file.recognise(truth or "text", options.fields)
            places += [(n, 0)] if n < len(given) else []
    own = [place for place in places if isinstance(place, str)]
    if truth and options.transcripts:
        _resolve_transcripts(
            [(table, [truth, *own]), *((f.table, f.columns) for f in files)], options
        )
    for file in files if truth == "text" else ():
        for name in file.columns:  # Before the join, so that a fault names its own file.
            values.read_texts(file.table, name, "refuse")
    joined = join(table, named, files, truth or "text", own) if files else []
    keys = [place if isinstance(place, str) else joined[place[0]][place[1]] for place in places]
    return list(dict.fromkeys(keys))


def _resolve_transcripts(
    columns: Sequence[tuple[DataTable, Sequence[str]]], options: ReadOptions
) -> None:
    for table, names in columns:
        for name in dict.fromkeys(names):
            transcripts.resolve(table, name, options)


def _is_path(text: str, options: ReadOptions) -> bool:
    try:
        return bool(text) and options.locate(text).exists()
    except (OSError, RuntimeError):
        return False


def _convert_values(
    table: DataTable, truth: str | None, outputs: Sequence[str], language: str | None
) -> None:
    transcribed = truth is not None and fold(truth) in TEXTS
    for name in outputs:
        values.read_texts(table, name, "refuse" if truth == "text" else "json")
    if truth and transcribed:
        values.read_texts(table, truth, "keep")
    for name in ("speaker", "label"):
        if name in table.columns and name not in outputs:
            values.read_names(table, name, numbers=name == "speaker")
    if "language" not in outputs and (language or "language" in table.columns):
        values.read_languages(table, language)
    if truth in outputs:
        table.notes.append(f"{truth!r} is both the reference and a reply: it is scored on itself.")


def _samples(table: DataTable, options: ReadOptions) -> Sequence[Sample]:
    rows = table.rows
    clips: Clips | None = None
    if options.audio and "audio" in table.columns:
        from earmark.data.columns.clips import PackedClips, make_clips

        made = make_clips(table, options.folder)
        clips = (
            PackedClips(made, rows, table.folder) if isinstance(rows, PackedRows) else list(made)
        )
    ids, files = table.values("id"), [table.file] * len(rows)
    if isinstance(rows, PackedRows):
        return PackedSamples(ids, rows, files, table.numbers, clips)
    if table.embedded:
        for row in table.rows:  # Fields hold JSON values only, so a name stands for the sound.
            for key in [key for key, value in row.items() if is_audio(value)]:
                row[key] = row[key].get("path") if isinstance(row[key], dict) else None
    return list(map(Sample, ids, clips or repeat(()), rows, files, table.numbers))
