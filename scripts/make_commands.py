"""Write docs/reference/commands.md from the command line's own parser.

Run it after any change to a command, a flag or its help: `python scripts/make_commands.py`.
"""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from earmark import cli

FILE = Path(__file__).parents[1] / "docs/reference/commands.md"
OPENING = """\
# Commands

This page is made from `earmark COMMAND --help` by `scripts/make_commands.py`.

| Exit status | Meaning |
|---|---|
| 0 | The command finished. |
| 1 | The gate failed. |
| 2 | The usage or the input is wrong, and the message names the cause. |
| 3 | The result is printed, but is incomplete. The same command asks only for what is missing. |
| 130 | You interrupted it. Every finished reply is stored. |"""


@dataclass(frozen=True)
class Argument:
    """A flag or a positional argument. Two are the same if they are written and described alike."""

    name: str
    written: str
    help: str


@dataclass
class Section:
    """A heading of `--help` that several commands may have, with the flags first found under it."""

    description: str | None
    arguments: list[Argument] = field(default_factory=list)


def page() -> str:
    parsers = {name: _parser(name) for name in cli.COMMANDS}
    sections = _sections([parsers["run"], *parsers.values()])  # `run` sets the order.
    described: dict[Argument, str] = {}
    parts = [OPENING]
    for name, parser in parsers.items():
        parts += _command(name, parser, sections, described)
    parts.append("## Shared flags")
    for title, section in sections.items():
        parts += [f"### {title.capitalize()}", section.description, _bullets(section.arguments)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _parser(name: str) -> argparse.ArgumentParser:
    (commands,) = (action for action in cli.parser(name)._actions if action.dest == "command")
    return commands.choices[name]


def _sections(parsers: Iterable[argparse.ArgumentParser]) -> dict[str, Section]:
    sections: dict[str, Section] = {}
    for parser in parsers:
        for group in parser._action_groups[2:]:  # The first two are argparse's own.
            section = sections.setdefault(group.title, Section(group.description))
            listed = {argument for other in sections.values() for argument in other.arguments}
            section.arguments += [a for a in _arguments(group) if a not in listed]
    return sections


def _command(
    name: str,
    parser: argparse.ArgumentParser,
    sections: dict[str, Section],
    described: dict[Argument, str],
) -> list[str | None]:
    """A command's paragraphs. `described` gains its own flags, so that none is described twice."""
    arguments = [a for group in parser._action_groups for a in _arguments(group)]
    shared = {argument for section in sections.values() for argument in section.arguments}
    homes: dict[str, list[Argument]] = {}
    own = []
    for argument in arguments:
        if argument in described:
            homes.setdefault(described[argument], []).append(argument)
        elif argument not in shared:
            own.append(argument)
    described |= {argument: name for argument in own if argument.name.startswith("-")}

    whole, some = [], [f"{_names(flags)} as in {_link(home)}" for home, flags in homes.items()]
    for title, section in sections.items():
        taken = [argument for argument in section.arguments if argument in arguments]
        if taken == section.arguments:
            whole.append(_link(title))
        elif len(taken) > len(section.arguments) / 2:
            rest = [argument for argument in section.arguments if argument not in taken]
            some.append(f"those of {_link(title)} except {_names(rest)}")
        elif taken:
            some.append(f"{_names(taken)} from {_link(title)}")
    others = [f"all the flags of {', '.join(whole)}"] * bool(whole) + some
    return [
        f"## {name}",
        parser.description,
        _bullets(own),
        f"It also takes {'; '.join(others)}." if others else None,
        parser.epilog,
    ]


def _arguments(group: argparse._ArgumentGroup) -> list[Argument]:
    found = []
    for action in group._group_actions:
        if action.dest == "help":
            continue
        value = action.metavar or "|".join(action.choices or ()) or action.dest.upper()
        value = {0: "", "?": f"[{value}]", "+": f"{value}..."}.get(action.nargs, value)
        written = f"{'/'.join(action.option_strings)} {value}".strip()
        name = (action.option_strings or [value])[-1]
        text = (action.help or "").replace("%%", "%") + (" (required)" * _must_be_given(action))
        found.append(Argument(name, written, text))
    return found


def _must_be_given(action: argparse.Action) -> bool:
    return action.required and bool(action.option_strings)


def _bullets(arguments: list[Argument]) -> str:
    return "\n".join(f"- `{argument.written}`: {argument.help}" for argument in arguments)


def _names(arguments: list[Argument]) -> str:
    return ", ".join(f"`{argument.name}`" for argument in arguments)


def _link(heading: str) -> str:
    return f"[{heading}](#{heading.replace(' ', '-')})"


if __name__ == "__main__":
    FILE.write_text(page(), encoding="utf-8")
