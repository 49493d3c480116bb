"""Many files as one table: a folder, or a pattern such as `calls/*.acme.json`."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.audio.folders import is_recording, walk
from earmark.data.conversations import tables
from earmark.data.conversations.files import FORMATS, LENGTH, read_file
from earmark.data.readers.corpora.folder import name_of
from earmark.data.readers.corpora.kaldi import is_kaldi
from earmark.data.readers.formats import manifest_of, read_table
from earmark.data.readers.globs import matching
from earmark.data.readers.options import ReadOptions
from earmark.data.table import DataTable, Row, brief, columns_of, listing, suffix_of
from earmark.errors import InputError
from earmark.filenames import escape_bytes
from earmark.text.prose import counted

UNORDERED = "unordered"
"""The column that marks turns which are listed by speaker, with no times to order them by."""
_TAG = re.compile(r"\.[^\W\d][\w-]*$")
_SPEAKERS_FILE = re.compile(r"(.+)[_. -]([^\W_]+)")
_SPEAKER = re.compile(r"[^\W\d]+|(?:spk|speaker|ch|channel)\d+", re.IGNORECASE)
_NOT_TRANSCRIPTS = ("readme", "license", "licence", "notice")
_SAME_LENGTH = 1.0
"""Seconds by which the files of one recording's speakers may differ."""
_MOST_NOTES = 4


@dataclass(slots=True)
class _FilePart:
    """What one file has of one recording."""

    name: str
    """The file's path in the folder, without its suffix."""
    file: DataTable
    row: Row


def exists(path: str | Path, options: ReadOptions) -> bool:
    try:
        place = options.locate(path)
        return bool(str(path)) and (place.exists() or bool(matching(place)[1]))
    except (OSError, RuntimeError, ValueError):
        return False


def read_any(path: str | Path, options: ReadOptions, known: Collection[str] = ()) -> DataTable:
    """A file, a folder or a pattern. For replies, `known` are the ids of the references."""
    place = options.locate(path)
    try:
        if place.is_dir():
            if is_kaldi(place):
                return read_table(path, (), replace(options, transcripts=False))
            if manifest := manifest_of(place):
                return read_file(manifest, options)
            return _read_many(place, place, list(walk(place)), options, known)
        if place.exists() and is_recording(place):
            beside = [file for file in place.parent.iterdir() if file.stem == place.stem]
            return _read_many(place, place.parent, sorted(beside), options, known)
        if place.exists():
            return read_file(place, options)
        folder, files = matching(place)
        if not files:
            raise InputError(f"{place}: no such file or folder.")
        return _read_many(place, folder, files, options, known)
    except OSError as error:
        raise InputError(f"{error.filename or place}: {error.strerror or error}.") from None


def _read_many(
    place: Path, folder: Path, files: Sequence[Path], options: ReadOptions, known: Collection[str]
) -> DataTable:
    table = DataTable(str(place), [], [], folder)
    parts = _parts_of(table, files, options)
    _name_recordings(table, parts, known)
    _join_speakers_files(table, parts, options.each_file, known)
    recordings: dict[str, list[_FilePart]] = defaultdict(list)
    for part in parts:
        recordings[part.row["id"]].append(part)
    rows = [_merged(table, own) for own in recordings.values()]
    sounds = {name_of(file.relative_to(folder)): file for file in files if is_recording(file)}
    if not rows:
        rows = [{"id": name, "audio": _relative(file, folder)} for name, file in sounds.items()]
    elif options.audio:
        used = {_base_name(name) for row in rows for name in (row["id"], row.get("audio", ""))}
        bare = [f.name for n, f in sounds.items() if used.isdisjoint((_base_name(n), f.name))]
        if bare := [name for name in bare if name.partition(".")[0] not in used]:
            table.notes.append(
                f"{table.file}: left out {counted(len(bare), 'recording')} with no transcript: "
                f"{listing(bare)}."
            )
    if not rows:
        cause = f"{table.file}: it holds no transcripts in a format that earmark reads."
        raise InputError(" ".join([cause, *table.notes]))
    table.rows, table.numbers, table.columns = rows, [0] * len(rows), columns_of(rows)
    return table


def _parts_of(table: DataTable, files: Sequence[Path], options: ReadOptions) -> list[_FilePart]:
    """Of the files that differ only in their suffix, the first that has turns is read."""
    versions: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        if (
            suffix_of(file) in FORMATS
            and file.name.lower().partition(".")[0] not in _NOT_TRANSCRIPTS
        ):
            versions[name_of(file.relative_to(table.folder))].append(file)
    parts: list[_FilePart] = []
    others, spare = list[str](), list[tuple[Path, Path]]()
    for name, own in versions.items():
        own.sort(key=lambda file: FORMATS.index(suffix_of(file)))
        for place, path in enumerate(own, 1):
            if found := _parts(table, name, path, options):
                parts += found
                spare += [(path, other) for other in own[place:]]
                break
            others.append(path.name)
    if len(table.notes) > _MOST_NOTES + 1:
        more = len(table.notes) - _MOST_NOTES
        table.notes[_MOST_NOTES:] = [f"{table.file}: {more:,} more notes like these."]
    if others:
        table.notes.append(f"{table.file}: found no turns in {listing(others)}.")
    for path, other in spare[:1]:
        table.notes.append(
            f"{table.file}: {path.name} was read, and not {other.name}. To choose a format, give "
            f"a pattern: '{table.folder}/*{suffix_of(other)}{'.gz' * (other.suffix == '.gz')}'."
        )
    return parts


def _parts(table: DataTable, name: str, path: Path, options: ReadOptions) -> list[_FilePart]:
    """What a file has of each recording. A table of something else, such as metadata, has none."""
    file = read_file(path, options)
    named, _ = tables.by_recording(file, {}, (), options)
    if (column := tables.replies_column(file)) is None:
        return []
    each = tables.read_column(file, column, options)
    if len(each) == 1 and not named:
        file.layout = "cues"
    if file.layout != "cues" and column != "turns" and not any(map(tables.has_who_or_when, each)):
        if len(each) > 1:
            return []
        file.layout = "cues"
    file.put("turns", each)
    table.absorb(file)
    for row in file.rows:
        if isinstance(row.get("audio"), str):
            row["audio"] = _relative(file.folder / row["audio"], table.folder)
    return [_FilePart(name, file, row) for row in file.rows]


def _name_recordings(table: DataTable, parts: list[_FilePart], known: Collection[str]) -> None:
    """Call a recording after its file, unless the file holds a real name for it."""
    names = {part.name for part in parts}
    tags = {tag[0] if (tag := _TAG.search(name)) else "" for name in names}
    # In `a.acme.json` and `b.acme.json`, the tag is no part of the recordings' names.
    shared = tags.pop() if len(tags) == 1 and len(names) > 1 and names.isdisjoint(known) else ""
    inner = {part.row["id"] for part in parts if part.file.layout != "cues"}
    # Some tools write one and the same name, such as `waveform`, in every file.
    stems = [_base_name(name) for name in names]
    placeholder = (
        len(inner) == 1
        and len(names) == len(parts) > 1
        and inner.isdisjoint(known)
        and not all(stem.startswith(*inner) for stem in stems)
        and all(_speakers(part) or known for part in parts if part.row["turns"])
    )
    if placeholder:
        table.notes.append(
            f"{table.file}: every file calls its recording {listing(inner)}, so each was named "
            "after its file."
        )
    for part in parts:
        part.name = part.name.removesuffix(shared)
        if placeholder or part.file.layout == "cues":
            part.row["id"] = part.name


def _join_speakers_files(
    table: DataTable, parts: list[_FilePart], each_file: str | None, known: Collection[str]
) -> None:
    """Give `call_doctor` and `call_patient` one id, and their turns those speakers."""
    groups: dict[str, list[tuple[_FilePart, str]]] = defaultdict(list)
    for part in parts if each_file != "recording" else ():
        if part.file.layout == "cues" and (match := _SPEAKERS_FILE.fullmatch(part.name)):
            groups[match[1]].append((part, match[2]))
        elif part.file.layout == "cues" and each_file:
            raise InputError(f"{part.file.file}: a speaker's file is named RECORDING_SPEAKER.")
    found = {n: own for n, own in groups.items() if each_file or _are_speakers(own, known)}
    for name, own in found.items():
        for part, speaker in own:
            part.row["id"] = name
            _set_speaker(part, speaker)
    if found and not each_file:
        name, own = next(iter(found.items()))
        table.notes.append(
            f"{table.file}: {listing(part.name for part, _ in own)} were read as the speakers of "
            f"one recording, {brief(name)}. If they are not: --assume each_file=recording."
        )


def _are_speakers(group: Sequence[tuple[_FilePart, str]], known: Collection[str]) -> bool:
    """Whether the files are TextGrids of one tier and one length, each named for a speaker."""
    lengths = [part.row.get(LENGTH) or 0 for part, _ in group]
    named = all(_SPEAKER.fullmatch(speaker) and part.name not in known for part, speaker in group)
    return named and len(group) > 1 and all(lengths) and max(lengths) - min(lengths) < _SAME_LENGTH


def _merged(table: DataTable, parts: Sequence[_FilePart]) -> Row:
    """One recording's row. If it is in several files, each file must be one speaker."""
    first = parts[0].row
    if len(parts) == 1:
        return {key: value for key, value in first.items() if key != LENGTH}
    files = listing(part.file.path.name for part in parts)
    if len({suffix_of(part.file.path) for part in parts}) > 1 or not _have_distinct_speakers(parts):
        raise InputError(
            f"{table.file}: {files} each have the recording {brief(first['id'])}. Name one file, "
            f"or give a pattern that picks one side's files: '{table.folder}/*NAME*'."
        )
    if not any(map(_speakers, parts)):
        if (note := f"{table.file}: each of {files} was read as one speaker.") not in table.notes:
            table.notes.append(note)
        for part in parts:
            _set_speaker(part, part.name)
    each = [part.row["turns"] for part in parts]
    row = {"id": first["id"], "turns": None if None in each else [t for own in each for t in own]}
    if ignored := [span for part in parts for span in part.row.get("ignored", ())]:
        row["ignored"] = ignored
    untimed = any(turn.start is None for own in each for turn in own or ())
    return row | {UNORDERED: True} if untimed else row


def _have_distinct_speakers(parts: Sequence[_FilePart]) -> bool:
    """Whether each file has at most one speaker, and no other file has the same."""
    each = list(map(_speakers, parts))
    return max(map(len, each)) <= 1 and len(set().union(*each)) == sum(map(len, each))


def _speakers(part: _FilePart) -> set[str]:
    return {turn.speaker for turn in part.row["turns"] or ()} - {None}


def _set_speaker(part: _FilePart, speaker: str) -> None:
    if turns := part.row["turns"]:
        part.row["turns"] = [replace(turn, speaker=speaker) for turn in turns]


def _base_name(name: str) -> str:
    return name.rpartition("/")[2]


def _relative(path: Path, folder: Path) -> str:
    return escape_bytes(
        (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    )
