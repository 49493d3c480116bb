"""The rows of one split, packed in Parquet or lying loose, and the samples made of them."""

import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from earmark.data.hub import layout
from earmark.data.hub.address import parse
from earmark.data.hub.clip import HubClip
from earmark.data.hub.lengths import guess_seconds
from earmark.data.hub.parquet import Shard
from earmark.data.hub.remote import Download, Remote
from earmark.data.hub.repo import Repo
from earmark.data.load import Dataset, load
from earmark.data.readers.formats import read_table
from earmark.data.table import Row
from earmark.errors import InputError, suggest


@dataclass(slots=True)
class Split:
    """Rows with a unique `id`, and a lazy clip in each of the `audio` columns."""

    name: str
    rows: list[Row]
    audio: list[str]
    packed: bool

    def audio_columns(self, wanted: Sequence[str] = ()) -> list[str]:
        """The columns asked for, or else the one that plainly holds the audio."""
        for name in wanted:
            if not (self.packed or self.audio):
                raise InputError(f"{self.name} has no column 'file_name' to name its recordings.")
            if name not in self.audio:
                hint = suggest(name, self.audio) if self.audio else "It has none."
                raise InputError(f"{self.name} has no audio column {name!r}. {hint}")
        if wanted or len(self.audio) < 2:
            return list(wanted or self.audio)
        if "audio" not in self.audio:
            raise InputError(
                f"{self.name} has several audio columns: {', '.join(self.audio)}. "
                "Say which one is `audio`."
            )
        return ["audio"]

    def fields(self, row: Row) -> Row:
        return {name: value for name, value in row.items() if name not in self.audio}


def load_hub(
    spec: str,
    *,
    columns: Mapping[str, str] | None = None,
    target: str | None = None,
    optional: bool = False,
    language: str | None = None,
    dry_run: bool = False,
) -> Dataset:
    """Read `hf:OWNER/NAME[:CONFIG][:SPLIT][@REVISION]`. No audio is fetched until it is used."""
    address = parse(spec)
    repo = Remote(address.name, address.revision, dry_run)
    split = read_split(repo, address.config, address.split)
    columns = dict(columns or {})
    audio = split.audio_columns([columns.pop("audio")] if "audio" in columns else [])
    rows = [split.fields(row) | ({"audio": row[audio[0]]} if audio else {}) for row in split.rows]
    if split.packed:  # Each row has its own audio, so such columns say where it was cut from.
        columns = dict.fromkeys(("start", "end", "channel"), "") | columns
    dataset = load(
        rows, columns=columns, target=target, optional=optional, language=language, name=split.name
    )
    dataset.notes.append(f"Data: {split.name}, {repo.version}.")
    return dataset


def read_split(
    repo: Repo, config: str | None = None, split: str | None = None, files: Sequence[str] = ()
) -> Split:
    """Read a split's small columns. `files` are glob patterns, in place of a config and split."""
    if files:
        name = repo.name
        for path in files:
            if layout.is_table(path) and "*" not in path and path not in repo.sizes:
                raise InputError(f"{name} has no file {path}.")
        if not (paths := layout.named(repo, list(files))):
            raise InputError(f"{name} has no Parquet or audio files at {', '.join(files)}.")
    else:
        config, split, paths = layout.choose(repo, config, split)
        name = f"{repo.name}:{split}" if config == "default" else f"{repo.name}:{config}:{split}"
    lists = [path for path in paths if layout.is_table(path)]
    packed = [path for path in paths if path.endswith(".parquet") and path not in lists]
    if packed:
        shards = [Shard(repo, path) for path in packed]
        rows = [row for shard in shards for row in shard.rows]
        audio = [c for c in shards[0].audio if all(c in shard.audio for shard in shards)]
        file_names = [file_name for shard in shards for file_name in shard.file_names]
    else:
        rows = [row for path in lists for row in _listed(repo, path, paths)] or _unlisted(paths)
        audio = [c for c in (rows[0] if rows else ()) if c == "audio" or c.endswith("_file_name")]
        file_names = [row.get("audio") for row in rows]
        for row in rows:
            row.update({column: _loose_clip(repo, row, column) for column in audio})
    if not rows:
        raise InputError(f"{name} has no rows.")
    assign_ids(rows, file_names)
    return Split(name, rows, audio, bool(packed))


def _loose_clip(repo: Repo, row: Row, column: str) -> HubClip:
    """One audio file of a set. If it is not there, the clip is unreadable."""
    path = row.get(column)
    described = row if column == "audio" else {}
    return HubClip(repo, _LooseFile(repo, path or "", described), f"{repo.name}/{path}")


@dataclass(frozen=True, slots=True)
class _LooseFile:
    """The origin of a recording that is a file of its own."""

    repo: Repo
    path: str
    row: Row

    def fetch(self) -> Path:
        if self.path not in self.repo.sizes:
            raise InputError(f"{self.repo.name} has no file {self.path!r}.")
        return self.repo.file(self.path)

    def pending(self) -> Download | None:
        if isinstance(self.repo, Remote) and self.path in self.repo.sizes:
            return self.repo.whole(self.path)
        return None

    def guess_seconds(self) -> float:
        return guess_seconds(self.repo.sizes[self.path], self.path, self.row)


def _listed(repo: Repo, path: str, paths: Sequence[str]) -> list[Row]:
    """The rows of a table that names loose files, with their paths from the top of the set.

    A bare name that is not beside the table means the one file of `paths` that has that name.
    """
    names = Counter(map(posixpath.basename, paths))
    elsewhere = {name: p for p in paths if names[name := posixpath.basename(p)] == 1}
    rows = read_table(repo.file(path)).unpack()
    for row in rows:
        if "file_name" in row:
            row["audio"] = row.pop("file_name")
        for column, value in row.items():
            if value and (column == "audio" or column.endswith("_file_name")):
                beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), str(value)))
                row[column] = beside if beside in repo.sizes else elsewhere.get(str(value), beside)
    return rows


def _unlisted(paths: list[str]) -> list[Row]:
    """Rows for loose audio that no table lists. A file's folder is its label."""
    return [
        {"audio": path, "label": posixpath.basename(posixpath.dirname(path)) or None}
        for path in paths
        if layout.is_audio(path)
    ]


def assign_ids(rows: list[Row], file_names: Sequence[str | None]) -> None:
    """Give each row a unique id. A set's own may repeat: in FLEURS it names the sentence."""
    own = [row.get("id") for row in rows]
    candidates = (own, [row.get("audio_id") for row in rows], file_names, range(1, len(rows) + 1))
    ids = next(
        ids for ids in candidates if len({str(i) for i in ids if i not in (None, "")}) == len(rows)
    )
    for row, name in zip(rows, ids, strict=True):
        if ids is not own and "id" in row:
            row["source_id"] = row["id"]
        row["id"] = str(name)
