"""The files of a data set, and a folder that holds a copy of them."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from earmark.data.hub import cache
from earmark.data.hub.clip import Origin
from earmark.filenames import escape_bytes
from earmark.hub.meter import Meter


class Repo(ABC):
    """Files that can be read a range of bytes at a time, from any thread."""

    name: str
    """As messages show it."""
    version: str
    """Which state of the set this is, for the notes under a result."""
    sizes: dict[str, int]
    """The bytes in each file, by its path in the set."""
    configs: Any
    """The `configs` of the set's card, which say what files make each split."""
    origins: list[Origin]
    """Each recording that has a clip."""
    dry_run = False
    """No audio is downloaded."""

    @abstractmethod
    def read(self, path: str, start: int, length: int, meter: Meter | None = None) -> bytes: ...

    @abstractmethod
    def file(self, path: str) -> Path:
        """The whole file, on this machine."""

    @abstractmethod
    def cache_path(self, path: str) -> Path:
        """A folder in the cache for what is taken out of this version of a file."""


class Folder(Repo):
    """A copy of a set, as `hf download --repo-type dataset --local-dir` makes one."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.name = escape_bytes(root)
        self.version = "a local copy"
        self.origins = []
        paths = {path.relative_to(self.root).as_posix(): path for path in self.root.rglob("*")}
        self.sizes = {
            name: path.stat().st_size
            for name, path in paths.items()
            if "/." not in f"/{name}" and path.is_file()
        }
        self.configs = self._card().get("configs") if "README.md" in self.sizes else None

    def _card(self) -> dict[str, Any]:
        from huggingface_hub import metadata_load

        try:
            return metadata_load(self.root / "README.md") or {}
        except Exception:  # The layout can be told from the paths, whatever is wrong with the card.
            return {}

    def read(self, path: str, start: int, length: int, meter: Meter | None = None) -> bytes:
        with self.file(path).open("rb") as file:
            file.seek(start)
            return file.read(length)

    def file(self, path: str) -> Path:
        return self.root / path

    def cache_path(self, path: str) -> Path:
        status = (file := self.file(path)).stat()
        return cache.path_for("local", escape_bytes(file), status.st_size, status.st_mtime_ns)
