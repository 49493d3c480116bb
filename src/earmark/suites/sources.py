"""A suite's sources: from the hub, from a local copy, or a user's own data in their place."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

from earmark.audio.clip import Clip
from earmark.audio.files import FileClip
from earmark.data.chunks import join_chunks
from earmark.data.hub import layout
from earmark.data.hub.address import parse
from earmark.data.hub.archive import read_archived
from earmark.data.hub.remote import Remote
from earmark.data.hub.repo import Folder, Repo
from earmark.data.hub.split import load_hub, read_split
from earmark.data.load import load
from earmark.data.readers.formats import read_table
from earmark.data.readers.options import ReadOptions
from earmark.data.sample import Sample
from earmark.data.sampling import take
from earmark.data.table import locate
from earmark.errors import InputError, suggest
from earmark.hashing import draw
from earmark.settings import Key
from earmark.suites.columns import derive, find, keep
from earmark.suites.renames import Renames
from earmark.suites.schema import Join, Source, Suite, Where
from earmark.text.language import canonical


@dataclass(slots=True)
class Pool:
    """Samples to draw from."""

    samples: list[Sample]
    notes: list[str] = field(default_factory=list)
    own: bool = False
    """Whether a user's data replaces the suite's. Rules on columns that it lacks are skipped."""


class Sources:
    """A suite's sources. Each is read once, when a part first asks for it."""

    def __init__(
        self,
        suite: Suite,
        path: Path,
        given: Mapping[str, str],
        seed: int,
        encoding: str | None = None,
        dry_run: bool = False,
        renames: Renames | None = None,
    ) -> None:
        for name in given:
            if name not in suite.sources:
                raise InputError(
                    f"--source: {path.stem} has no source {name!r}. {suggest(name, suite.sources)}"
                )
        self._sources, self._path, self._given, self._seed = suite.sources, path, given, seed
        self._dry_run, self._renames = dry_run, renames or Renames()
        self._reading = ReadOptions(encoding=encoding)
        self._repos: dict[str, Repo | None] = {}
        self._pools: dict[tuple[str, str | None, str | None], Pool] = {}

    def supplied(self, name: str) -> bool:
        return name in self._given

    def flags(self, names: Sequence[str]) -> list[str]:
        """The user's flags that change what these sources hold, which the suite has itself."""
        own = [name for name in names if not self._sources[name].needs]
        flags = [f"--source {name}" for name in own if name in self._given]
        return flags + [f"--column {name}" for name in self._renames.columns]

    def lacking(self, name: str) -> str | None:
        """What the user must do before this source can be read, if anything."""
        source = self._sources[name]
        if source.needs and name not in self._given:
            return source.needs.strip()
        others = [*source.audio_in.values(), *([source.join.source] if source.join else [])]
        return next(filter(None, map(self.lacking, others)), None)

    def read(self, name: str, where: Where | None = None) -> Pool:
        """A source's samples. Of several configs or splits, only those in `where` are read."""
        source = self._sources[name]
        if self._repo(name) is None:
            return self._pool(name, None, None)

        def pooled(column: str, listed: list[str], one: Callable[[str | None], Pool]) -> Pool:
            if len(listed) < 2:
                return one(listed[0] if listed else None)
            wanted = (where or {}).get(column)
            return merge({x: one(x) for x in listed if not isinstance(wanted, list) or x in wanted})

        return pooled(
            "config",
            source.config,
            lambda config: pooled("split", source.split, partial(self._pool, name, config)),
        )

    def _pool(self, name: str, config: str | None, split: str | None) -> Pool:
        if (name, config, split) not in self._pools:
            source, key = self._sources[name], Key(str(self._path)) / "sources" / name
            source = self._renames.with_audio(source)
            try:
                if (repo := self._repo(name)) and source.channel is not None:
                    raise InputError("`channel` cannot be taken from data in the hub's layout.")
                pool = (
                    self._table(name, source)
                    if repo is None
                    else _split(repo, source, config, split)
                )
            except InputError as error:
                place = Key(f"--source {name}") if name in self._given else key
                raise place.fault(str(error)) from error
            if pool.own:
                pool.notes.append(f"Data: {self._given[name]}, in place of the suite's {name}.")
            self._apply_rules(pool, self._renames.apply(pool.samples, source, key), key)
            self._pools[name, config, split] = pool
        return self._pools[name, config, split]

    def _repo(self, name: str) -> Repo | None:
        """The source's files in the hub's layout, or None when it is ordinary data."""
        if name not in self._repos:
            self._repos[name] = self._open(name, self._sources[name])
        return self._repos[name]

    def _open(self, name: str, source: Source) -> Repo | None:
        if source.hub and name not in self._given:
            return Remote(source.hub, source.revision, self._dry_run)
        place = self._location(name)
        if place.startswith("hf:"):
            address = parse(place)
            same = address.name == source.hub and not address.config
            return Remote(address.name, address.revision, self._dry_run) if same else None
        if not Path(place).is_dir() or any(Path(place).glob("manifest.*")):
            return None
        folder = Folder(Path(place))
        if source.archive:
            return folder if source.archive.table in folder.sizes else None
        return folder if layout.named(folder, source.files or ["*.parquet"]) else None

    def _location(self, name: str) -> str:
        if self._given.get(name, "").startswith("hf:"):
            # An address is no path. Where a program made one of it, Windows turned its slashes.
            return self._given[name].replace("\\", "/")
        if name in self._given:
            return str(Path(self._given[name]).expanduser())
        return str(self._path.parent / Path(self._sources[name].path or "").expanduser())

    def _table(self, name: str, source: Source) -> Pool:
        place = self._location(name)
        own = name in self._given and not source.needs
        if source.audio_in or len(source.audio) > 1:
            return replace(self._rows_with_clips(source, Path(place)), own=own)
        if place.startswith("hf:") and source.channel is not None:
            raise InputError("`channel` cannot be taken from data on the hub.")
        if place.startswith("hf:"):
            dataset = load_hub(place, dry_run=self._dry_run)
        else:
            named = not own or "audio" in self._renames.columns
            columns = {"audio": source.audio[0]} if source.audio and named else None
            dataset = load(place, columns=columns, channel=source.channel, options=self._reading)
        return Pool(list(dataset.samples), dataset.notes, own)

    def _rows_with_clips(self, source: Source, path: Path) -> Pool:
        """A table with several columns of file names, beside it or inside other sources."""
        table = read_table(path, (), self._reading)
        notes = table.notes

        @cache
        def files(holder: str) -> dict[tuple[str, ...], list[Clip]]:
            notes.extend((pool := self.read(holder)).notes)
            return _by_tail(pool.samples)

        samples = []
        for index, (row, number) in enumerate(zip(table.rows, table.numbers, strict=True)):
            clips: list[Clip] = []
            for name in source.audio or source.audio_in:
                if not row.get(name):
                    raise table.fault(index, f"there is no file name in the column {name!r}.")
                beside, found = locate(table.folder, str(row[name])), None
                if name in source.audio_in and not beside.is_file():
                    found = _nearest(files(source.audio_in[name]), str(row[name]))
                clips.append(found or FileClip(beside))
            samples.append(
                Sample(str(row.get("id", index + 1)), tuple(clips), row, table.file, number)
            )
        if len({sample.id for sample in samples}) < len(samples):
            raise InputError(f"{table.file} gives the same id to several rows.")
        return Pool(samples, notes)

    def _apply_rules(self, pool: Pool, source: Source, key: Key) -> None:
        samples, own = pool.samples, pool.own
        if source.chunks:
            names = asdict(source.chunks).items()
            of, order = (find(samples, name, key / "chunks" / entry, own) for entry, name in names)
            samples = join_chunks(samples, of, order) if of and order else samples
        if source.join and not (own and source.chunks):  # Their own chunks bring their references.
            other = self.read(source.join.source)
            samples = _join(samples, other.samples, source.join, key / "join")
            pool.notes += other.notes
        for ours, theirs in source.columns.items():
            settled = own and any(ours in sample.fields for sample in samples)
            try:
                found = None if settled else find(samples, theirs, key / "columns" / ours, own)
            except InputError as error:
                raise InputError(f"{error} If it was renamed, give --column {ours}=NAME.") from None
            if found:
                for sample in samples:
                    sample.fields[ours] = sample.fields.get(found)
        derive(samples, source.derive, key / "derive", own)
        _set_languages(samples, None if own else source.language)
        samples = keep(samples, source.where, key / "where", own)
        if (
            source.unique
            and samples
            and (found := find(samples, source.unique, key / "unique", own))
        ):
            samples = _one_each(samples, found, self._seed)
        if not samples:
            raise key.fault("no row is left after its filters.")
        pool.samples = samples if own else take(samples[: source.first], source.size, self._seed)


def merge(pools: Mapping[str, Pool], prefix: bool = True) -> Pool:
    """The pools as one. Ids get their pool's name in front, so that they stay unique."""
    return Pool(
        [
            Sample(f"{name}/{s.id}" if prefix else s.id, s.clips, dict(s.fields), s.file, s.row)
            for name, pool in pools.items()
            for s in pool.samples
        ],
        [note for pool in pools.values() for note in pool.notes],
        any(pool.own for pool in pools.values()),
    )


def _split(repo: Repo, source: Source, config: str | None, name: str | None) -> Pool:
    if archive := source.archive:
        split = read_archived(repo, archive.file, archive.table, archive.column)
    else:
        split = read_split(repo, config, name, source.files)
    audio = split.audio_columns(source.audio)
    extra = {"config": config} if config else {}
    extra |= {"split": name} if name and len(source.split) > 1 else {}
    samples = [
        Sample(
            row["id"], tuple(row[c] for c in audio), split.fields(row) | extra, split.name, number
        )
        for number, row in enumerate(split.rows, 1)
    ]
    return Pool(samples, [f"Data: {repo.name}, {repo.version}."])


def _set_languages(samples: list[Sample], stated: str | None) -> None:
    for sample in samples:
        if tag := stated or sample.fields.get("language"):
            # A value that is no language, such as `mixed`, leaves the row without one.
            sample.fields["language"] = canonical(str(tag))


def _join(samples: list[Sample], others: list[Sample], join: Join, key: Key) -> list[Sample]:
    on, to = find(samples, join.on, key / "on", False), find(others, join.to, key / "to", False)
    partners = {str(other.fields.get(to or "")): other for other in others}
    if len(partners) < len(others):
        raise key.fault(f"several rows of {join.source} have the same {join.to!r}.")
    joined = []
    for sample in samples:
        if partner := partners.get(str(sample.fields.get(on or ""))):
            sample.fields.update({n: v for n, v in partner.fields.items() if n != "id"})
            joined.append(sample)
    if not joined:
        raise key.fault(f"no row's {join.on!r} equals a {join.to!r} of {join.source}.")
    return joined


def _one_each(samples: list[Sample], name: str, seed: int) -> list[Sample]:
    """One seeded sample for each value. The first would favour one microphone or speaker."""
    shuffled = sorted(samples, key=lambda sample: draw(seed, name, sample.id))
    chosen = {str(sample.fields.get(name)): sample.id for sample in shuffled}
    return [sample for sample in samples if chosen[str(sample.fields.get(name))] == sample.id]


def _tails(path: str) -> list[tuple[str, ...]]:
    """The ends of a path that keep a folder, longest first. A bare file name proves too little."""
    parts = PurePosixPath(path).parts
    return [parts[start:] for start in range(max(1, len(parts) - 1))]


def _by_tail(samples: Sequence[Sample]) -> dict[tuple[str, ...], list[Clip]]:
    clips: dict[tuple[str, ...], list[Clip]] = defaultdict(list)
    for sample in samples:
        for tail in _tails(sample.id):
            clips[tail] += sample.clips
    return clips


def _nearest(files: Mapping[tuple[str, ...], list[Clip]], written: str) -> Clip | None:
    """The one file whose path ends as `written` does, but for the first folder of `written`."""
    for tail in _tails(written)[:2]:
        if len(found := files.get(tail, [])) == 1:
            return found[0]
    return None
