"""`earmark label`."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.api.options import SEED, PairOptions
from earmark.cli import flags, serve

if TYPE_CHECKING:
    from earmark.tasks.base import Table


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a pairs file, or prompts (with --replies)")
    add("--out", default="labels.jsonl", metavar="FILE", help="default: labels.jsonl")
    serve.configure(parser)
    add("--summary", action="store_true", help="serve nothing: show what the labels in DATA say")
    flags.add(parser, PairOptions)
    parser.set_defaults(seed=SEED)


def execute(args: argparse.Namespace) -> int:
    from earmark.api.label import label, summary
    from earmark.cli.progress import progress

    if args.summary:
        with progress() as shown:
            tables = summary(args.data, seed=args.seed, progress=shown)
        _print(tables)
        return 0
    given = {name: getattr(args, name) for name in ("out", "rater", "limit", "seed", "port")}
    with progress() as shown:
        server = label(args.data, replies=args.replies or (), progress=shown, **given)
    serve.until_stopped(server, args, f"Label at {server.url}\nEach label goes to {args.out}.")
    if Path(args.out).exists():
        print()
        _print(summary(args.out, blind=True))
        print(f"To hold a judge against these labels: earmark judge {args.out} -s SYSTEM")
    return 0


def _print(tables: "list[Table]") -> None:
    from earmark.report.formats.terminal import console, print_grid
    from earmark.report.tables.grid import task_grid

    for table in tables:
        print_grid(task_grid(asdict(table)), console())
