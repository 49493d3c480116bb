"""`earmark list`."""

import argparse
import os
from typing import Any

from earmark.cli.output import write_json
from earmark.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", nargs="?", metavar="SUITE", help="print this suite's datasheet")
    parser.add_argument("--json", action="store_true", help="as JSON")


def execute(args: argparse.Namespace) -> int:
    import orjson

    from earmark.report.formats.terminal import console, print_grid
    from earmark.report.tables.grid import Grid
    from earmark.suites import catalog
    from earmark.systems.config import named_systems
    from earmark.systems.registry import providers
    from earmark.tasks.registry import offered, task_class

    if args.suite:
        print(catalog.datasheet(args.suite))
        return 0
    found = [_provider(name) for name in providers()]
    named = {name: definition.system for name, definition in named_systems().items()}
    tasks = offered()
    if args.json:
        listing = {
            "providers": found,
            "systems": named,
            "tasks": tasks,
            "suites": catalog.names(),
        }
        write_json(orjson.dumps(listing, option=orjson.OPT_INDENT_2).decode())
        return 0
    out = console()
    rows = [[row["example"], row["summary"], _key(row["keys"])] for row in found]
    note = "A+B is a cascade. reference+B and no-audio+B are controls."
    print_grid(Grid("Providers", ["example", "what it is", "key"], rows, note, 3), out)
    for title, heading, entries in (
        ("Systems in earmark.toml", "system", named),
        ("Suites", "what it shows", catalog.names()),
    ):
        if entries:
            print_grid(
                Grid(title, ["name", heading], [list(e) for e in entries.items()], labels=2), out
            )
    out.print(f"Tasks: {', '.join(tasks)}")
    for kind in tasks:
        try:
            task_class(kind)
        except InputError as error:
            out.print(str(error))
    return 0


def _provider(name: str) -> dict[str, Any]:
    from earmark.systems.registry import provider

    try:
        make = provider(name)
    except InputError as error:
        return {"name": name, "example": name, "summary": str(error), "keys": {}}
    return {
        "name": name,
        "example": getattr(make, "example", f"{name}:MODEL"),
        "summary": getattr(make, "summary", "a plug-in"),
        "keys": {key: bool(os.environ.get(key)) for key in getattr(make, "key_variables", ())},
    }


def _key(keys: dict[str, bool]) -> str:
    if present := [name for name, is_set in keys.items() if is_set]:
        return f"{present[0]} is set"
    return f"{next(iter(keys))} is not set" if keys else ""
