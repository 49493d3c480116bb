"""A folder of recordings with a transcript beside each, or of transcripts alone."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from earmark.audio.folders import is_common, is_recording, walk
from earmark.data.readers.encoding import read_text
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.transcripts.lines import read_keyed
from earmark.data.readers.transcripts.subtitles import WHISPER_HEADER
from earmark.data.table import DataTable, Row, columns_of, listing, locate, suffix_of
from earmark.errors import InputError, UnreadableAudioError
from earmark.filenames import escape_bytes
from earmark.text.prose import counted

TRANSCRIPTS = (".txt", ".lab", ".srt", ".vtt", ".nlp", ".stm", ".ctm", ".tsv")
"""In order of preference, since Whisper writes each transcript in several formats."""
_CHANNELS = {"A": 0, "1": 0, "B": 1, "2": 1}

Reader = Callable[[Path, ReadOptions], DataTable]
"""Reads the transcript of one recording, in any format."""


def read_folder(
    folder: Path, files: Iterable[Path], options: ReadOptions, read: Reader
) -> DataTable:
    """A row for each recording, or for each cue where audio is wanted and it has subtitles.

    A recording with no transcript has no `text`.
    """
    recordings, beside = _classify_files(folder, files, options.audio)
    rows: list[Row] = []
    table = DataTable(str(folder), rows, [], folder)
    if (kinds := set(map(suffix_of, beside.values()))) in ({".stm"}, {".ctm"}):
        _concatenate(table, {name: read(path, options) for name, path in beside.items()})
        if options.audio and kinds == {".stm"}:
            find_by_name(table, folder)
        return table
    listed = _chapters(folder, beside, options.encoding)
    for name in recordings or dict.fromkeys([*beside, *listed]):
        row: Row = {"id": name}
        if name in recordings:
            row["audio"] = escape_bytes(recordings[name].relative_to(folder).as_posix())
        if "/" in name:
            row["folder"] = name.rpartition("/")[0]
        if name not in beside:
            rows.append(row | listed.get(name, {}))
            continue
        own = read(beside[name], options)
        if options.audio and recordings and suffix_of(beside[name]) in (".srt", ".vtt"):
            cues = enumerate(own.rows, 1)
            rows += [row | cue | {"id": f"{name}-{n}"} for n, cue in cues] or [row]
        else:
            rows.append(row | {"text": whole_text(own)})
        table.absorb(own)
    notes = table.notes
    if recordings and (stray := [path.name for n, path in beside.items() if n not in recordings]):
        notes.append(f"{folder}: no audio for {counted(len(stray), 'text')}: {listing(stray)}.")
    if len(notes) > 5:
        notes[3:-1] = [f"{folder}: {len(notes) - 4:,} more notes like these."]
    table.numbers, table.columns = [0] * len(table.rows), columns_of(table.rows)
    return table


def whole_text(table: DataTable) -> str | None:
    """All that a file of one recording says. None if it is the result of a job that failed."""
    texts = table.values("text")
    return None if None in texts else " ".join(filter(None, map(str.strip, texts)))


def _classify_files(
    folder: Path, files: Iterable[Path], audio: bool
) -> tuple[dict[str, Path], dict[str, Path]]:
    """The recordings and the transcripts, each by its path without the suffix."""
    recordings: dict[str, Path] = {}
    texts: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in files:
        name = name_of(path.relative_to(folder))
        if not is_recording(path):
            if suffix_of(path) != ".tsv" or _is_whisper_tsv(path):
                texts[name][suffix_of(path)] = path
        elif (first := recordings.setdefault(name, path)) != path:
            if audio and is_common(first) == is_common(path):
                raise InputError(f"{first} and {path} would share the id {name!r}.")
            recordings[name] = max(first, path, key=is_common)  # A converted copy serves.

    def in_formats(formats: Iterable[str]) -> dict[str, Path]:
        ranked = {name: [own[s] for s in formats if s in own] for name, own in texts.items()}
        return {name: paths[0] for name, paths in ranked.items() if paths}

    if not recordings:
        return recordings, in_formats((*TRANSCRIPTS, ".json"))
    # Beside audio, JSON is often metadata. It is the transcript only where nothing else is.
    results = {n: path for n, path in in_formats([".json"]).items() if n in recordings}
    return recordings, in_formats(TRANSCRIPTS) or ({} if audio else results)


def _is_whisper_tsv(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(64).strip() == WHISPER_HEADER.encode()


def _concatenate(table: DataTable, files: dict[str, DataTable]) -> None:
    """STM and CTM files name their recordings, so a folder of them is as one long file."""
    ids = [name for file in files.values() for name in file.values("id")]
    # Some tools write one and the same name in every CTM file.
    unnamed = len(set(ids)) < len(ids) and all(len(file.rows) <= 1 for file in files.values())
    rows = table.unpack()
    for name, file in files.items():
        if unnamed or not file.rows:
            file.rows = [{"id": name, "text": whole_text(file)}]
            file.words = {(name, side): words for (_, side), words in file.words.items()}
        rows += file.rows
        table.words |= file.words
        table.absorb(file)
    table.numbers, table.columns = [0] * len(table.rows), columns_of(table.rows)


def find_recordings(table: DataTable, path: Path) -> None:
    """Give a file of transcripts its audio: named after the file, or after each id."""
    if table.layout != "cues":
        find_by_name(table, path.parent)
        return
    files = sorted(file for file in path.parent.iterdir() if is_recording(file))
    name = name_of(Path(path.name))
    for stem in (name, name.rpartition(".")[0]):  # talk.en.srt belongs to talk.mp3.
        if found := [file.name for file in files if name_of(Path(file.name)) == stem]:
            if "end" not in table.columns:  # Without times, only the whole can be heard.
                table.rows, table.numbers = [{"id": name, "text": whole_text(table)}], [1]
                table.columns = columns_of(table.rows)
            table.put("audio", [escape_bytes(found[0])] * len(table.rows))
            return


def find_by_name(table: DataTable, folder: Path) -> None:
    """Audio in or below the folder that is named after each row's recording, or else its id."""
    if (key := "recording" if "side" in table.columns else "id") not in table.columns:
        return
    by_name = defaultdict(list)
    for file in filter(is_recording, walk(folder)):
        by_name[name_of(Path(file.name))].append(escape_bytes(file.relative_to(folder).as_posix()))
    names = [name_of(Path(f"{name}.txt")) for name in table.values(key)]
    for index, name in enumerate(names):
        found = by_name.get(name, [])
        found[:] = [file for file in found if is_common(Path(file))] or found
        if len(found) > 1:
            raise table.fault(index, f"its audio could be any of {listing(found)}.")
    if not any(name in by_name for name in names):
        return
    table.put("audio", (by_name.get(name, [f"{name}.wav"])[0] for name in names))
    if key == "recording":  # An STM's side is a channel where the file has two.
        stereo = {name for name in set(table.values("audio")) if _is_stereo(locate(folder, name))}
        sides = (_CHANNELS.get(r["side"]) if r["audio"] in stereo else None for r in table.rows)
        table.put("channel", sides)


def _is_stereo(path: Path) -> bool:
    from earmark.audio.files import channel_count

    with suppress(UnreadableAudioError):  # The run lists it, with the cause.
        return channel_count(path) == 2
    return False


def name_of(relative: Path) -> str:
    """The path without its suffix, or without both in `call.wav.txt`."""
    stem = relative.with_name(relative.name.removesuffix(".gz")).with_suffix("")
    if not is_recording(relative) and is_recording(stem):
        stem = stem.with_suffix("")
    name = os.fsencode(stem.as_posix()).decode(errors="surrogateescape")  # Whatever the locale.
    return escape_bytes(unicodedata.normalize("NFC", name))


def _chapters(folder: Path, beside: dict[str, Path], encoding: str | None) -> dict[str, Row]:
    """Take out LibriSpeech's `.trans.txt` files, each of which covers its whole folder."""
    listed = {}
    for name in [name for name in beside if name.endswith(".trans")]:
        path = beside.pop(name)
        for row in read_keyed(path, read_text(path, None, encoding)).rows:
            utterance = name_of(path.parent.relative_to(folder) / f"{row['id']}.txt")
            listed[utterance] = {"text": row["text"], "speaker": row["id"].partition("-")[0]}
    return listed
