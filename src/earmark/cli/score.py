"""`earmark score`."""

import argparse
from typing import cast

from earmark.api.options import ScoreOptions
from earmark.cli import flags
from earmark.cli.output import guarded, show, store_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "earmark score FILE --output COL [--output COL ...] [flags]"
    parser.add_argument("data", metavar="FILE", help="the references, and perhaps the replies too")
    parser.add_argument(
        "-o",
        "--output",
        dest="outputs",
        action="append",
        default=[],
        metavar="COL",
        help="one system's replies: a column, or a file or folder of its own",
    )
    flags.add(parser, ScoreOptions)
    flags.add_output(parser)


def execute(args: argparse.Namespace) -> int:
    from earmark.api.score import score_with

    options = cast(ScoreOptions, flags.options(args, ScoreOptions))
    with guarded(args):
        report = score_with(args.data, args.outputs, options, store_of(args))
    return show(report, args)
