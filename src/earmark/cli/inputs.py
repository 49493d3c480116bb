"""The files and folders that a command names, whether or not it goes on to open them."""

import argparse
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from earmark.api.flag import declared
from earmark.api.options import JudgeOptions, RunOptions, as_list
from earmark.cli.flags import takes_path
from earmark.data.readers.globs import matching
from earmark.errors import EarmarkError
from earmark.filenames import split_command
from earmark.protocols import PROTOCOLS
from earmark.suites import catalog
from earmark.systems import config


def named_by(args: argparse.Namespace) -> list[Path]:
    """The inputs among a command's arguments. The store is not one of them."""
    words: list[str] = []
    for name in {"data", "run", "outputs", *args.path_options} - {"store"}:
        value = getattr(args, name, None)
        words += as_list(value.values() if isinstance(value, dict) else value)
    return [config.FILE, *_paths(words)]


def named_in(command: str) -> list[Path]:
    """The same for a stored run's command, with the source of its `python:` systems."""
    options = (declared(RunOptions) | declared(JudgeOptions)).values()
    flags = {"--output", *(flag.name for hint, flag in options if takes_path(hint))} - {"--store"}
    words: list[str] = []
    with suppress(ValueError):  # A result file may have been edited.
        words = split_command(command)
    given = [value for flag, value in pairwise(words) if flag in flags or value.startswith("uem=")]
    given += [value for flag, _, value in (word.partition("=") for word in words) if flag in flags]
    with suppress(EarmarkError):
        words += [definition.system for definition in config.named_systems().values()]
    return [config.FILE, *_paths([*words[2:3], *given]), *_modules(words)]


def _paths(words: Iterable[str]) -> Iterator[Path]:
    """Each word as a path, and the PATH of a NAME=PATH. A suite brings its own files."""
    places = (place for given in words for place in (given, given.partition("=")[2]))
    for word in filter(None, places):
        yield Path(word)
        with suppress(EarmarkError, OSError, RuntimeError):  # The command itself reports these.
            yield Path(word).expanduser()
            if "*" in word:
                yield from matching(Path(word).expanduser())[1]
            if catalog.is_suite(word):
                yield from _suite_files(catalog.locate(word)[0])


def _suite_files(path: Path) -> Iterator[Path]:
    from earmark.suites.comparison import read_comparison
    from earmark.suites.schema import read_suite

    yield from (path, path.with_suffix(".md"))
    for suite in (read_suite(path, protocol) for protocol in PROTOCOLS):
        places = [source.path for source in suite.sources.values()]
        for plan in suite.parts.values():
            lists = (plan.keywords, plan.replacements, plan.settings.get("uem"))
            places += [x for x in lists if isinstance(x, str)]
        yield from (path.parent / Path(place).expanduser() for place in places if place)
    comparison = read_comparison(path)
    specs = [*comparison.systems, *(d.system for d in comparison.defined.values())]
    yield from _modules(specs, path.parent)


def _modules(words: Iterable[str], folder: Path = Path()) -> Iterator[Path]:
    from earmark.systems.python.source import ModuleSource, holds_module

    for model in (model for word in words for model in re.findall(r"python:([^+]+)", word)):
        with suppress(EarmarkError, OSError):
            name = model.rpartition(":" if ":" in model else ".")[0]
            module = ModuleSource.find(str(folder / name) if holds_module(folder, name) else name)
            yield from (module.root / file for file in module.files)
