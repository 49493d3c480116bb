"""A set whose recordings are in one tar file, with a table beside it that names them."""

import posixpath
import tarfile
import threading
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from earmark.data.hub import cache
from earmark.data.hub.clip import HubClip
from earmark.data.hub.lengths import guess_seconds
from earmark.data.hub.remote import Download, Remote
from earmark.data.hub.repo import Repo
from earmark.data.hub.split import Split, assign_ids
from earmark.data.readers.formats import read_table
from earmark.errors import InputError, suggest
from earmark.hashing import digest

_MOST_GROWTH = 100
"""Recordings never shrink to a hundredth. An archive that says so would only fill the disk."""


def read_archived(repo: Repo, file: str, table: str, column: str) -> Split:
    """The table's rows. Nothing of the archive is fetched until a clip is used."""
    for path in (table, file):
        if path not in repo.sizes:
            raise InputError(f"{repo.name} has no file {path}.")
    name, rows = f"{repo.name}/{table}", read_table(repo.file(table)).unpack()
    if not rows:
        raise InputError(f"{name} has no rows.")
    if not any(column in row for row in rows):
        raise InputError(f"{name} has no column {column!r}. {suggest(column, rows[0])}")
    members = [posixpath.normpath(str(row.pop(column, None) or "")) for row in rows]
    archive = _Archive(repo, file, frozenset(members))
    for row, member in zip(rows, members, strict=True):
        row["audio"] = HubClip(repo, _Member(archive, member), f"{repo.name}/{file}/{member}")
    assign_ids(rows, members)
    return Split(name, rows, ["audio"], packed=True)


class _Archive:
    """A compressed tar file can only be read from its start, so it is unpacked whole, once.

    Only plain files that the table names are kept, under hashed names. So no path or link in the
    archive decides where anything is written.
    """

    def __init__(self, repo: Repo, path: str, members: frozenset[str]) -> None:
        self.name = f"{repo.name}/{path}"
        self.mean_size = repo.sizes[path] / len(members)
        self._repo, self._path, self._members = repo, path, members
        self._folder = repo.cache_path(path)
        self._done = self._folder / f"done-{digest(sorted(members))}"
        self._lock = threading.Lock()
        self._fault: str | None = None

    def pending(self) -> Download | None:
        if not isinstance(self._repo, Remote) or self._done.is_file():
            return None
        return self._repo.download(self._path, 0, self._repo.sizes[self._path])

    def fetch(self, member: str) -> Path:
        with self._lock:
            if self._fault:  # Asking again for each clip would download it all again.
                raise InputError(self._fault)
            if download := self.pending():
                self._download(download)
            elif not self._done.is_file():
                self._unpack(self._repo.file(self._path))
        if not (target := self._folder / digest(member)).is_file():
            raise InputError(f"{self.name} has no file {member!r}.")
        return target

    def _download(self, download: Download) -> None:
        with download.held():
            if self._done.is_file():
                return
            try:
                self._unpack(download.save())
            finally:
                # A download that broke off is kept, to be resumed. A damaged one is not.
                if self._fault or self._done.is_file():
                    download.part.unlink()

    def _unpack(self, file: Path) -> None:
        room = _MOST_GROWTH * file.stat().st_size
        try:
            with tarfile.open(file, "r|*") as archive:
                for entry in archive:
                    if (room := room - entry.size) < 0:
                        raise tarfile.ReadError(f"it would grow over {_MOST_GROWTH} times")
                    name = posixpath.normpath(entry.name)
                    wanted = entry.isfile() and name in self._members
                    if wanted and (content := archive.extractfile(entry)):
                        blocks = iter(partial(content.read, 1 << 20), b"")
                        cache.write(self._folder / digest(name), blocks)
        except (tarfile.TarError, EOFError, zlib.error) as error:
            self._fault = f"{self.name} cannot be read as a tar file ({error})."
            raise InputError(self._fault) from error
        cache.write(self._done, [])


@dataclass(frozen=True, slots=True)
class _Member:
    """The origin of one recording in an archive."""

    archive: _Archive
    name: str

    def fetch(self) -> Path:
        return self.archive.fetch(self.name)

    def pending(self) -> Download | None:
        return self.archive.pending()

    def guess_seconds(self) -> float:
        return guess_seconds(self.archive.mean_size, self.name, {})
