"""A user's Python module and the files that it imports, read without running them."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from earmark.errors import InputError
from earmark.hashing import digest


@dataclass(frozen=True, slots=True)
class ModuleSource:
    """It holds its source, so it can be hashed, and imported on a machine that lacks it."""

    name: str
    root: Path
    files: dict[str, bytes]
    """By path below `root`. The module's own file is first."""

    @classmethod
    def find(cls, written: str) -> "ModuleSource":
        """From a .py file, or a dotted name: after its folder, in the current one, or installed."""
        if written.endswith(".py") and Path(written).expanduser().is_file():
            path = Path(written).expanduser().resolve()
            name, root = path.stem, path.parent
        elif (path := Path(written)).name != written:
            name, root = path.name, path.parent.resolve()
        else:
            name, root = written, _root(written)
        file = _file(root, name)
        if file is None:
            raise InputError(f"there is no module {written!r} here, or among the installed ones.")
        files = {file: (root / file).read_bytes()}
        _parse(files[file], root / file)
        if not _is_installed(root):
            _add_imports(root, name, files)
        return cls(name, root, files)

    def tree(self) -> ast.Module:
        return ast.parse(next(iter(self.files.values())))

    def digest(self) -> str:
        return digest([source.decode("latin-1") for source in self.files.values()])

    @property
    def path(self) -> Path:
        return self.root / next(iter(self.files))

    @property
    def installed(self) -> bool:
        """An installed package is more than the one file of it that is held."""
        return _is_installed(self.root)


def holds_module(folder: Path, written: str) -> bool:
    """Whether a .py file or a dotted name is below the folder."""
    return (folder / written).is_file() if written.endswith(".py") else bool(_file(folder, written))


def _root(name: str) -> Path:
    """The folder that a dotted name is counted from."""
    if not _file(Path.cwd(), name):
        try:
            top = find_spec(name.partition(".")[0])
        except (ImportError, ValueError):
            top = None
        for place in (top.submodule_search_locations or [top.origin or ""]) if top else ():
            if place and _file(Path(place).parent, name):
                return Path(place).parent
    return Path.cwd()


def _is_installed(root: Path) -> bool:
    return root.name in ("site-packages", "dist-packages") or root == Path(ast.__file__).parent


def _file(root: Path, name: str) -> str | None:
    stem = name.replace(".", "/")
    candidates = (f"{stem}/__init__.py", f"{stem}.py")
    return next((f for f in candidates if not f.startswith("/") and (root / f).is_file()), None)


def _add_imports(root: Path, name: str, files: dict[str, bytes]) -> None:
    """Add the packages above `name`, and all below `root` that it imports, however indirectly."""
    wanted = [name, *_imports(next(iter(files)), next(iter(files.values())), root)]
    while wanted:
        name = wanted.pop()
        if "." in name:
            wanted.append(name.rpartition(".")[0])
        if (file := _file(root, name)) and file not in files:
            files[file] = (root / file).read_bytes()
            wanted += _imports(file, files[file], root)


def _imports(file: str, source: bytes, root: Path) -> Iterator[str]:
    package = file.split("/")[:-1]
    for node in ast.walk(_parse(source, root / file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            for alias in node.names:
                yield ".".join(filter(None, [*base, node.module, alias.name]))


def _parse(source: bytes, path: Path) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
