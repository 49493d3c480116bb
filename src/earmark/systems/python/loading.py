"""Decides which import of a user's module runs, so that it is always the source that was hashed."""

import importlib
import itertools
import logging
import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

from earmark.errors import InputError
from earmark.systems.base import StopError
from earmark.systems.python.importer import HeldSource, Importer, top_name
from earmark.systems.python.source import ModuleSource

owns_process = False
"""The `earmark` command sets this. Only then may a user's modules take their real names."""

_lock = threading.RLock()
_importers: dict[tuple[Path, str], tuple[object, Importer]] = {}
"""The last version of each module, so that a second run does not load its model again."""
_installed: dict[tuple[str, str], ModuleType] = {}
_by_name: dict[Path, bytes] = {}
"""The source of files that Python has also imported by name. These cannot be reloaded."""
_taken: set[str] = set()
"""The top-level names that the command's systems have taken."""
_numbers = itertools.count(1)
_FORKED = 0x40
"""Linux's flag of a process that has its parent's memory, and so its parent's imports."""


@dataclass(slots=True)
class Loaded:
    """An imported module, and its files that Python itself may yet import from the disk."""

    module: ModuleType
    unimported: dict[Path, tuple[str, bytes]]
    """The name and the hashed source of each."""
    private: bool

    def check(self) -> None:
        """Call it after each reply. It raises if other source than was hashed has been imported."""
        for path, (name, source) in list(self.unimported.items()):
            if _is_imported(name, path):
                if not _runs(path, source):
                    raise StopError(f"{path} was edited as it was imported. Run it again.")
                if self.private:
                    _by_name[path] = source
                self.unimported.pop(path, None)


def load(module: ModuleSource, owned: bool) -> Loaded:
    """Import `module`. `owned` is what `owns_process` was in the program that started the run."""
    if module.installed:
        return Loaded(_load_installed(module), {}, private=False)
    files = {module.root / file: (_name(file), source) for file, source in module.files.items()}
    with _lock:
        imported = {path: file for path, file in files.items() if _is_imported(file[0], path)}
        for path, (name, source) in imported.items():
            if _by_name.get(path, source) != source:
                raise InputError(
                    f"{path} was edited after the function had it imported by name, as pickle "
                    f"does. The old {name} is still in memory, so restart Python."
                )
        shared = {name.partition(".")[0] for name, _ in imported.values()}
        if imported and not all(_is_current(path, source) for path, (_, source) in files.items()):
            _warn(next(iter(imported)))
            shared = set()
        version, place = (module.digest(), shared), (module.root, module.name)
        known, importer = _importers.get(place, (None, None))
        if importer is None or known != version:
            if importer:
                importer.forget()
            importer = _importer(module, shared, owned)
            _importers[place] = version, importer
    unimported = {path: file for path, file in files.items() if path not in imported}
    return Loaded(importer.import_module(module.name), unimported, private=not shared)


def _importer(module: ModuleSource, shared: set[str], owned: bool) -> Importer:
    tops = set(map(top_name, module.files))
    # As in any import, a file of the user's does not displace a standard module that is loaded.
    standard = {top for top in tops if top in sys.stdlib_module_names and top in sys.modules}
    foreign = shared | {"earmark"} | (standard - {module.name.partition(".")[0]})
    tops -= foreign
    prefix = f"_earmark_{next(_numbers)}."
    if owned:
        # Child processes and saved models find a module by its real name, on the path.
        sys.path.insert(0, str(module.root))
        if tops.isdisjoint(_taken) and tops.isdisjoint(sys.modules):
            _taken.update(tops)
            prefix = ""
    return Importer(module.root, module.files, prefix, foreign)


def _load_installed(module: ModuleSource) -> ModuleType:
    with _lock:
        if (key := (module.name, module.digest())) in _installed:
            return _installed[key]
        imported, (source,) = module.name in sys.modules, module.files.values()
        spec = find_spec(module.name)
        # On a Ray worker, it may be installed in another folder.
        path = Path(spec.origin) if spec and spec.has_location and spec.origin else module.path
        if not _holds(path, source):
            raise InputError(f"{module.name} is not installed here in the same version.")
        if not imported or _is_current(path, source):
            _installed[key] = importlib.import_module(module.name)
        else:
            _warn(path)
            loader = HeldSource(module.name, path, source)
            loader.exec_module(copy := module_from_spec(loader.spec()))
            _installed[key] = copy
        return _installed[key]


def _warn(path: Path) -> None:
    logging.getLogger("earmark").warning(
        "This program's import of %s may be out of date, so earmark runs a new copy, without any "
        "variables that the program has set. To keep those, pass the function itself.",
        path,
    )


def _name(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _is_imported(name: str, path: Path) -> bool:
    """Whether Python itself, and not an `Importer`, has imported `path` as `name`."""
    module = sys.modules.get(name)
    origin = getattr(module, "__file__", None)
    if origin is None or isinstance(getattr(module, "__loader__", None), HeldSource):
        return False
    return Path(origin).resolve() == path.resolve()


def _holds(path: Path, source: bytes) -> bool:
    try:
        return path.read_bytes() == source
    except OSError:
        return False


def _runs(path: Path, source: bytes) -> bool:
    """Whether importing `path` runs `source`. Bytecode can outlive an edit within one second."""
    if not _holds(path, source):
        return False
    cached = SourceFileLoader(path.stem, str(path)).get_code(path.stem)
    return cached == HeldSource(path.stem, path, source).get_code(path.stem)


def _is_current(path: Path, source: bytes) -> bool:
    """Whether every import of `path` by this process ran `source`.

    Python does not record what it ran, so the file must be older than the process.
    """
    return path.exists() and path.stat().st_ctime < _process_start() and _runs(path, source)


def _process_start() -> float:
    """When this process started, by `time.time`. It is 0 where that is unknown."""
    if sys.platform == "linux":
        with suppress(OSError):
            fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
            flags, tick = int(fields[6]), int(fields[19])
            if not flags & _FORKED:
                booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
                return booted + (tick + 1) / os.sysconf("SC_CLK_TCK")
    return 0
