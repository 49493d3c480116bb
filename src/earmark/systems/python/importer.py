"""Imports a user's files from source that is held in memory, apart from the program's modules."""

import builtins
import importlib
import sys
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, module_from_spec, resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any


class HeldSource(SourceFileLoader):
    """Runs the given source, whatever the file now holds, and neither reads nor writes bytecode."""

    def __init__(self, name: str, path: Path, source: bytes) -> None:
        super().__init__(name, str(path))
        self._source = source

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._source, self.path, "exec", dont_inherit=True)

    def get_source(self, fullname: str) -> str:
        return decode_source(self._source)

    def spec(self) -> ModuleSpec:
        spec = spec_from_file_location(self.name, self.path, loader=self)
        assert spec is not None
        return spec


class Importer:
    """The modules below `root`, each listed in `sys.modules` as `prefix` and its name.

    Dataclasses and pickle look a module up there. Each module gets an `__import__` of its own, so
    that its imports of the others come here too, also those in a function that is called later.
    The top-level names in `foreign`, and all that are not below `root`, are imported as usual.
    """

    def __init__(
        self, root: Path, files: Mapping[str, bytes], prefix: str, foreign: Collection[str]
    ) -> None:
        self._root, self._files, self._prefix = root, files, prefix
        self._is_own = {top_name(file): True for file in files} | dict.fromkeys(foreign, False)
        self._locks: dict[str, threading.RLock] = {}
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(
            import_module=self.import_module, __getattr__=partial(getattr, importlib)
        )
        if package := prefix.removesuffix("."):
            sys.modules[package] = module_from_spec(ModuleSpec(package, None, is_package=True))

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        """What `importlib.import_module` is to these modules."""
        name = resolve_name(name, package).removeprefix(self._prefix)
        return self._module(name) if self._owns(name) else importlib.import_module(name)

    def forget(self) -> None:
        """Let go of modules that have private names, since they may hold a model."""
        for name in list(sys.modules) if self._prefix else ():
            if name.startswith(self._prefix):
                sys.modules.pop(name, None)

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        package = (globals or {}).get("__package__")
        own = resolve_name("." * level + name, package).removeprefix(self._prefix)
        # Only C code, such as pickle, passes an empty list. It then looks for that very name.
        if fromlist == [] or not self._owns(own):
            module = builtins.__import__(name, globals, locals, fromlist, level)
            return self._importlib if module is importlib else module
        module = self._module(own)
        if not fromlist:
            return self._module(own.partition(".")[0])
        for item in getattr(module, "__all__", ()) if "*" in fromlist else fromlist:
            if not hasattr(module, item) and self._find(f"{own}.{item}", module):
                self._module(f"{own}.{item}")
        return module

    def _owns(self, name: str) -> bool:
        top = name.partition(".")[0]
        if top not in self._is_own:
            # A file that is imported by a computed name is not held. A bare folder does not count.
            spec = None if top in sys.modules else PathFinder.find_spec(top, [str(self._root)])
            self._is_own[top] = bool(spec and spec.loader)
        return self._is_own[top]

    def _module(self, name: str) -> ModuleType:
        above, _, last = name.rpartition(".")
        parent = self._module(above) if above else None
        with self._locks.setdefault(name, threading.RLock()):
            with suppress(KeyError):
                return sys.modules[self._prefix + name]
            if (spec := self._find(name, parent)) is None:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            module = sys.modules[spec.name] = module_from_spec(spec)
            vars(module)["__builtins__"] = self._builtins
            try:
                if spec.loader:
                    spec.loader.exec_module(module)
            except BaseException:
                sys.modules.pop(spec.name, None)
                raise
            module = sys.modules.setdefault(spec.name, module)  # It may have replaced itself.
            if parent:
                setattr(parent, last, module)
            return module

    def _find(self, name: str, parent: ModuleType | None) -> ModuleSpec | None:
        stem, listed = name.replace(".", "/"), self._prefix + name
        for file in (f"{stem}/__init__.py", f"{stem}.py"):
            if file in self._files:
                return HeldSource(listed, self._root / file, self._files[file]).spec()
        if any(file.startswith(f"{stem}/") for file in self._files):
            spec = ModuleSpec(listed, None)
            spec.submodule_search_locations = [str(self._root / stem)]
            return spec
        folders = getattr(parent, "__path__", []) if parent else [str(self._root)]
        return PathFinder.find_spec(listed, folders)


def top_name(file: str) -> str:
    """The top-level module or package that a path below the root belongs to."""
    return file.removesuffix(".py").partition("/")[0]
