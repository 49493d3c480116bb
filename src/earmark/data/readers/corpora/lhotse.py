"""lhotse's manifests: cuts, and supervisions with their recordings beside them."""

from pathlib import Path

from earmark.data.readers.corpora.kaldi import audio_of
from earmark.data.readers.encoding import open_utf8
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.tables.json_rows import read_json
from earmark.data.table import DataTable, Row, brief, columns_of

_SLACK = 0.01


def is_lhotse(table: DataTable) -> bool:
    first = table.rows[0]
    is_cut = str(first.get("type")).endswith("Cut") and (
        "supervisions" in first or "tracks" in first
    )
    return is_cut or (
        {"id", "recording_id", "start", "duration"} <= set(first) and "audio" not in first
    )


def read_lhotse(table: DataTable, options: ReadOptions) -> None:
    """A row for each cut or supervision, with its text and its span of a recording."""
    cuts = "recording_id" not in table.rows[0]
    recordings = _recordings(table.path) if options.audio and not cuts else {}
    rows = []
    for index, item in enumerate(table.rows):
        try:
            row = _cut(item) if cuts else dict(item)
            recording = item.get("recording") or recordings.get(item.get("recording_id", ""))
            if options.audio and recording:
                row |= _audio(recording, row.pop("channel", 0), table.folder, options)
        except (KeyError, TypeError, AttributeError, StopIteration) as error:
            raise table.fault(index, f"not as lhotse writes a manifest ({error!r}).") from None
        except ValueError as error:
            raise table.fault(index, str(error)) from None
        rows.append(row)
    table.rows, table.columns = rows, columns_of(rows)


def _cut(cut: Row) -> Row:
    if "tracks" in cut:
        raise ValueError("a MixedCut has no audio file. Store it first: lhotse's `save_audios`.")
    parts = sorted(cut["supervisions"], key=lambda part: part["start"])
    for part in parts:
        if part["start"] < -_SLACK or part["start"] + part["duration"] > cut["duration"] + _SLACK:
            raise ValueError(
                f"the supervision {brief(part['id'])} runs past its cut, so some of its words are "
                "not in the audio. Trim the cuts to their supervisions."
            )
    row: Row = {key: cut[key] for key in ("id", "start", "duration", "channel") if key in cut}
    row["text"] = (
        " ".join(part["text"] for part in parts) if all("text" in p for p in parts) else None
    )
    row["recording_id"] = parts[0]["recording_id"] if parts else None
    # What all of its supervisions share, such as the speaker, holds for the cut.
    extras = [part.get("custom", {}) | part for part in parts]
    for key, value in extras[0].items() if extras else ():
        if key not in ("custom", "alignment") and all(e.get(key) == value for e in extras):
            row.setdefault(key, value)
    return row


def _recordings(path: Path) -> dict[str, Row]:
    beside = path.with_name(path.name.replace("supervisions", "recordings"))
    if beside == path or not beside.is_file():
        return {}
    with open_utf8(beside) as file:
        return {str(row.get("id")): row for row in read_json(beside, file, True).rows}


def _audio(recording: Row, channel: int | list[int], folder: Path, options: ReadOptions) -> Row:
    """The file that holds the channel. Several channels of one file are mixed to mono."""
    wanted = channel if isinstance(channel, list) else [channel]
    sources = [s for s in recording["sources"] if set(wanted) <= set(s["channels"])]
    if not sources or recording.get("transforms"):
        cause = "is changed in speed or volume" if sources else "is in several files"
        raise ValueError(f"its audio {cause}. Store it first: lhotse's `save_audios`.")
    source = sources[0]
    row = audio_of(source["source"] + "|" * (source["type"] == "command"), folder, options)
    if len(wanted) == 1 < len(source["channels"]):
        row["channel"] = source["channels"].index(wanted[0])
    return row
