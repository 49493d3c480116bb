"""Kaldi data folders: text, wav.scp, segments, utt2spk and utt2lang."""

import re
from pathlib import Path

from earmark.data.columns.ids import check_unique
from earmark.data.readers.encoding import read_text
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.transcripts.lines import read_keyed
from earmark.data.table import DataTable, Row, brief, columns_of, listing, locate
from earmark.filenames import escape_bytes
from earmark.text.prose import counted

# Commands that only decode a file, or change its rate. None is ever run.
_FILE = r"""(?P<file>"[^"]+"|'[^']+'|[^\s|;&<>$`"'-][^\s|;&<>$`"']*)"""
_SOX = r"(?: -t \w+| -[rb] \d+k?| -c 1| -e [\w-]+)*"
_SOX_EFFECTS = r"(?: remix (?:-|(?P<channel>[1-9]))| rate(?: -[a-z])* \d+k?| channels 1)*"
_FFMPEG = r"(?: -(?:f|ar|ab|v|loglevel|acodec) \w+| -ac 1| -nostdin| -y)*"
_DECODERS = [
    rf"(?:[\w./-]*/)?{command} ?\|"
    for command in (
        rf"cat {_FILE}",
        rf"flac(?: -[cds]+| --(?:decode|stdout|silent|totally-silent))+ {_FILE}",
        rf"sph2pipe(?: -f \w+| -p| -c (?P<channel>[12]))* {_FILE}",
        rf"sox{_SOX} {_FILE}{_SOX} -{_SOX_EFFECTS}",
        rf"ffmpeg{_FFMPEG} -i {_FILE}{_FFMPEG} (?:-|pipe:1?)",
    )
]


def is_kaldi(folder: Path) -> bool:
    return (folder / "wav.scp").is_file() or (folder / "text").is_file()


def read_kaldi(folder: Path, options: ReadOptions) -> DataTable:
    """A row for each line of `text`, or where there is none, for each segment or recording."""
    files = {
        name: _read(folder / name, options.encoding)
        for name in ("text", "segments", "wav.scp", "utt2spk", "utt2lang")
        if (folder / name).is_file()
    }
    source = next(iter(files.values()))
    rows = [{"id": row["id"]} for row in source.rows]
    for name, column in (("text", "text"), ("utt2spk", "speaker"), ("utt2lang", "language")):
        if name in files:
            values = {row["id"]: row["text"] for row in files[name].rows}
            for row in rows:
                row[column] = values.get(row["id"])
    notes = [note for file in files.values() for note in file.notes]
    table = DataTable(source.file, rows, source.numbers, folder, notes=notes)
    if "segments" in files:
        _add_segments(table, files["segments"])
    if options.audio and "wav.scp" in files:
        _add_audio(table, files["wav.scp"], options)
    if heard := files.get("segments") or files.get("wav.scp"):
        ids = set(table.values("id"))
        if extra := [name for name in heard.values("id") if name not in ids]:
            table.notes.append(
                f"{heard.file}: left out {counted(len(extra), 'id')} without text: "
                f"{listing(extra)}."
            )
    table.columns = columns_of(rows)
    return table


def _read(path: Path, encoding: str | None) -> DataTable:
    notes: list[str] = []
    table = read_keyed(path, read_text(path, notes, encoding))
    table.notes += notes
    check_unique(table, table.values("id"))
    return table


def _add_segments(table: DataTable, segments: DataTable) -> None:
    spans = {}
    for index, row in enumerate(segments.rows):
        if len(parts := row["text"].split()) != 3:
            raise segments.fault(index, "expected an utterance, a recording, a start and an end.")
        recording, start, end = parts
        to_the_end = re.fullmatch(r"-1(\.0*)?", end)
        spans[row["id"]] = {
            "recording": recording,
            "start": start,
            "end": "" if to_the_end else end,
        }
    for index, row in enumerate(table.rows):
        if row["id"] not in spans:
            raise table.fault(index, f"{brief(row['id'])} is not in {segments.file}.")
        row.update(spans[row["id"]])


def _add_audio(table: DataTable, scp: DataTable, options: ReadOptions) -> None:
    recordings = {row["id"]: _recording(scp, n, options) for n, row in enumerate(scp.rows)}
    for index, row in enumerate(table.rows):
        if (name := row.get("recording", row["id"])) not in recordings:
            raise table.fault(index, f"{brief(name)} is not in {scp.file}.")
        row.update(recordings[name])


def _recording(scp: DataTable, index: int, options: ReadOptions) -> Row:
    try:
        return audio_of(scp.rows[index]["text"], scp.folder, options)
    except ValueError as error:
        raise scp.fault(index, str(error)) from None


def audio_of(written: str, folder: Path, options: ReadOptions) -> Row:
    """The file, and perhaps the channel, of a path or of a command that ends in a bar."""
    extra = {}
    if written.endswith("|"):
        command = " ".join(written.split())[:4096]
        match = next(filter(None, (re.fullmatch(form, command) for form in _DECODERS)), None)
        if match is None:
            raise ValueError(
                f"{brief(written)} is a command, and earmark never runs one. Write its audio to "
                "a file, and name that file here."
            )
        written = match["file"].strip("\"'")
        if channel := match.groupdict().get("channel"):
            extra["channel"] = int(channel) - 1
    elif re.search(r"\.ark:\d+$", written):
        raise ValueError("audio inside a Kaldi archive can't be read. Write it to files.")
    # Paths start from the recipe's root, which is usually two folders up.
    folder = folder.absolute()
    elsewhere = (*folder.parents[:2], options.folder.absolute())
    return {"audio": escape_bytes(locate(folder, written, elsewhere))} | extra
