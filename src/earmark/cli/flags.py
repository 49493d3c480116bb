"""Makes a command's flags from the options that `api.options` declares."""

import argparse
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from earmark.api.flag import Flag, declared
from earmark.api.options import (
    ConditionOptions,
    DataOptions,
    DecisionOptions,
    ExtractorOptions,
    PairOptions,
    RequestOptions,
    ScoringOptions,
)

_SECTIONS: dict[type, tuple[str, ...]] = {
    DataOptions: ("the data",),
    ScoringOptions: ("scoring",),
    DecisionOptions: ("the decision",),
    ConditionOptions: ("conditions and suites",),
    PairOptions: ("the pairs",),
    ExtractorOptions: (
        "the blueprint",
        "A MODEL is a folder or a name on the hub, after funasr: or speechbrain: if it needs that "
        "package, or else a python: function. `none` leaves its field absent.",
    ),
    RequestOptions: ("requests",),
}
"""The headings of `--help`. An option of none of these classes comes before them."""


def add(parser: argparse.ArgumentParser, known: type, *, without: Collection[str] = ()) -> None:
    """Add a flag for each option of `known`, a class of `api.options`."""
    flags = declared(known)
    groups: dict[str, Any] = {}
    for section, heading in _SECTIONS.items():
        if section.__annotations__.items() <= known.__annotations__.items():
            groups |= dict.fromkeys(section.__annotations__, parser.add_argument_group(*heading))
    paths = []
    for name, (hint, flag) in flags.items():
        if name not in without:
            group, text = groups.get(name, parser), flag.help.replace("%", "%%")
            group.add_argument(flag.name, dest=name, help=text, **_parsing(hint, flag))
            paths += [name] if takes_path(hint) else []
    parser.set_defaults(path_options=paths)


def takes_path(hint: Any) -> bool:
    return Path in _types(hint)


def _parsing(hint: Any, flag: Flag) -> dict[str, Any]:
    """How argparse is to read a flag. One that is not given is None."""
    if hint is bool:
        return {"action": "store_true", "default": None}
    if get_origin(hint) is Literal:
        return {"choices": get_args(hint)}
    types = _types(hint)
    item = next((kind for kind in (str, float, int) if kind in types), str)
    forms: dict[str | None, dict[str, Any]] = {
        None: {"type": item} | ({"nargs": "?", "const": True} if bool in types else {}),
        "repeated": {"type": item, "action": "append"},
        "commas": {"type": names if item is str else numbers},
        "pairs": {"action": Pairs},
        "json pairs": {"action": JsonPairs},
        "number pairs": {"action": NumberPairs},
    }
    return {"metavar": flag.metavar} | forms[flag.many]


def _types(hint: Any) -> set[Any]:
    """The plain types in a hint: `str` and `Path` for `str | Sequence[Path]`."""
    return {kind for inner in get_args(hint) for kind in _types(inner)} or {hint}


def add_systems(parser: argparse.ArgumentParser, help: str, *, required: bool = True) -> None:
    parser.add_argument(
        "-s",
        "--system",
        dest="systems",
        action="append",
        required=required,
        metavar="SYSTEM",
        help=help,
    )


def add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add(
        "--json",
        action="store_true",
        help="the result as JSON on standard output, and nothing else",
    )
    add(
        "--details",
        action="store_true",
        help="also show every metric, the commonest errors and the worst samples",
    )
    add("--items", metavar="FILE", help="a JSON line for each sample, system and condition")
    add("--html", metavar="FILE", help="the report page")
    add("--no-audio", action="store_true", help="leave the audio out of the page")
    add("--markdown", metavar="FILE", help="the tables and the verdict, for a pull request")
    add("--csv", metavar="FILE", help="a row for each figure")
    add("--latex", metavar="FILE", help="the tables, for a paper")
    add("--plots", metavar="DIR", help="the plots, as SVG files")


def options(args: argparse.Namespace, known: type) -> Any:
    """The flags that were given and that `known`, a class of api.options, has."""
    given = vars(args).items()
    return {
        name: value for name, value in given if value is not None and name in known.__annotations__
    }


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def numbers(text: str) -> list[float]:
    try:
        if found := [float(number) for number in names(text)]:
            return found
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers, such as 20,10,5")


class Pairs(argparse.Action):
    """Gathers a repeated NAME=VALUE into a dictionary."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        _: Any = None,
    ) -> None:
        name, equals, value = self.split(values)
        if not equals or not name.strip():
            raise argparse.ArgumentError(self, f"write {self.metavar}, not {values!r}")
        gathered, name, read = getattr(namespace, self.dest) or {}, name.strip(), self.read(value)
        if gathered.get(name, read) != read:
            raise argparse.ArgumentError(self, f"{name} is given twice, with different values")
        setattr(namespace, self.dest, gathered | {name: read})

    def split(self, text: str) -> tuple[str, str, str]:
        return text.partition("=")

    def read(self, value: str) -> Any:
        return value


class NumberPairs(Pairs):
    """A value is a number, a percentage or `none`. A system's name may hold an = itself."""

    def split(self, text: str) -> tuple[str, str, str]:
        return text.rpartition("=")

    def read(self, value: str) -> float | str | None:
        from earmark.settings import as_limit

        try:
            return None if value.casefold() == "none" else as_limit(value)
        except ValueError:
            raise argparse.ArgumentError(
                self, f"{value!r} is not a number. Write it with no unit, as in 0.5 or 5%"
            ) from None


class JsonPairs(Pairs):
    """A value is JSON where it can be, and text otherwise."""

    def read(self, value: str) -> Any:
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
