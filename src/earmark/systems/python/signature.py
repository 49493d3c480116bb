"""The parameters of a user's function, and the value that each one is given."""

import ast
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from earmark.errors import InputError, suggest

AUDIO_PARAMETERS = ("audio", "waveform", "samples")
OFFERED = (
    *AUDIO_PARAMETERS,
    "rate",
    "prompt",
    "language",
    "keywords",
    "request",
    "schema",
    "choices",
)
_OFFERED_LIVE = ("chunks", "rate", "language", "keywords", "end_of_turn")


@dataclass(frozen=True, slots=True)
class FunctionSignature:
    names: list[str]
    required: list[str]
    positional_only: list[str]
    takes_any: bool
    asynchronous: bool
    generator: bool

    @property
    def live(self) -> bool:
        return self.generator and "chunks" in self.names


def declared_signature(tree: ast.Module, name: str) -> FunctionSignature | None:
    """The signature as it is written, unless a decorator or an assignment may have changed it."""
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef)
    found = [node for node in tree.body if isinstance(node, kinds) and node.name == name]
    stores = (n for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    if not found or found[-1].decorator_list or any(node.id == name for node in stores):
        return None
    taken = found[-1].args
    ordered = [argument.arg for argument in (*taken.posonlyargs, *taken.args)]
    keywords = dict(zip((a.arg for a in taken.kwonlyargs), taken.kw_defaults, strict=True))
    return FunctionSignature(
        [*ordered, *keywords],
        ordered[: len(ordered) - len(taken.defaults)] + [k for k in keywords if not keywords[k]],
        ordered[: len(taken.posonlyargs)],
        taken.kwarg is not None,
        isinstance(found[-1], ast.AsyncFunctionDef),
        any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(found[-1])),
    )


def inspected_signature(function: Callable[..., Any]) -> FunctionSignature:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError as error:
        raise InputError(f"{error}. Wrap it in a function.") from error
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return FunctionSignature(
        [p.name for p in named],
        [p.name for p in named if p.default is p.empty],
        [p.name for p in named if p.kind is p.POSITIONAL_ONLY],
        any(p.kind is p.VAR_KEYWORD for p in parameters),
        inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function),
        inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function),
    )


def parameter_sources(signature: FunctionSignature, settings: Mapping[str, Any]) -> dict[str, str]:
    """For each parameter that we fill, which of the offered values it gets."""
    for name in settings:
        if name not in signature.names and not signature.takes_any:
            raise InputError(f"unknown setting {name!r}. {suggest(name, signature.names)}")
    free = [name for name in signature.names if name not in settings]
    offered = _OFFERED_LIVE if signature.live else OFFERED
    sources = {name: name for name in free if name in offered}
    unknown = [name for name in free if name not in sources]
    needed = [name for name in unknown if name in signature.required]
    lone = needed or ([] if "prompt" in sources else unknown[:1])
    if len(lone) == 1 and sources.keys().isdisjoint((*AUDIO_PARAMETERS, "request", "chunks")):
        return sources | {lone[0]: "audio"}
    if needed:
        raise InputError(
            f"nothing fills the parameter {needed[-1]!r}. {suggest(needed[-1], offered)}"
        )
    return sources
