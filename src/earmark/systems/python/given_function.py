"""A function that is handed to `earmark.run` itself, from a script or a notebook."""

import dis
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from earmark.hashing import digest
from earmark.systems.python.signature import inspected_signature
from earmark.systems.python.system import PythonFunction

_PLAIN = (str, bytes, int, float, PurePath, type(None), type(...))


class GivenFunction(PythonFunction):
    """A function that may have no file. Its identity is its name, its code and what it uses."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name, self._given, self._settings = name, function, {}
        self._adopt(inspected_signature(function))
        fingerprint = _Fingerprint()
        self._source = digest(fingerprint.of(function, "self"))
        self.unwatched = list(fingerprint.unwatched)
        """The objects that it uses, which can change without changing its replies' keys."""

    def identity(self) -> Mapping[str, Any]:
        return {"provider": "python", "model": self._name, "source": self._source}

    def _import(self) -> Callable[..., Any]:
        return self._given

    def _describe(self, error: BaseException) -> str:
        return f"{type(error).__name__}: {error}"


class _Fingerprint:
    """Describes a value in JSON, the same in every process."""

    def __init__(self) -> None:
        self.unwatched: dict[str, None] = {}
        self._home: str | None = None
        self._seen: dict[int, object] = {}

    def of(self, value: Any, name: str) -> Any:
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, tuple):
            return [self.of(item, name) for item in value]
        if isinstance(value, frozenset):
            return sorted(str(self.of(item, name)) for item in value)
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, self.of(value.co_consts, name)]
        if id(value) in self._seen:
            return list(self._seen).index(id(value))
        self._seen[id(value)] = value
        return self._of_object(value, name)

    def _of_object(self, value: Any, name: str) -> Any:
        if type(value) is dict:
            return self.of(tuple(value.items()), name)
        if isinstance(value, partial):
            return self.of((value.func, value.args, value.keywords), name)
        if isinstance(value, MethodType):
            return self.of((value.__func__, value.__self__), name)
        if isinstance(value, FunctionType):
            # The user's own functions are followed, and a library's are only named.
            self._home = self._home or value.__module__
            if value.__module__ == self._home:
                used = [self.of(item, called) for called, item in _used(value)]
                return [self.of(value.__code__, name), used]
        elif wrapped := inspect.getattr_static(value, "__wrapped__", None):
            return self.of(wrapped, name)
        if isinstance(value, type | ModuleType) or inspect.isroutine(value):
            return [getattr(value, "__module__", None), getattr(value, "__name__", None)]
        self.unwatched[name] = None
        call = inspect.getattr_static(type(value), "__call__", None)
        return [type(value).__qualname__, self.of(call, name)]


def _used(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The defaults, enclosed variables and globals of a function."""
    for name, parameter in inspect.signature(function, follow_wrapped=False).parameters.items():
        yield name, (name, parameter.default)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            yield name, cell.cell_contents
    for name in _globals(function.__code__):
        yield name, function.__globals__.get(name)


def _globals(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _globals(instruction.argval)
