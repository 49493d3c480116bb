"""`earmark run`."""

import argparse

from earmark.api.options import RunOptions
from earmark.cli import flags
from earmark.cli.output import guarded, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "earmark run DATA -s SYSTEM [-s SYSTEM ...] [flags]\n       earmark run FILE.toml [flags]"
    )
    add = parser.add_argument
    add(
        "data",
        metavar="DATA",
        help="a manifest, a folder, hf:NAME, a suite's name, or a suite file",
    )
    flags.add_systems(parser, "PROVIDER:MODEL, A+B, or a name from earmark.toml", required=False)
    flags.add(parser, RunOptions)
    flags.add_output(parser)


def execute(args: argparse.Namespace) -> int:
    from earmark.api.run import run_with
    from earmark.cli.progress import progress

    with guarded(args), progress() as shown:
        report = run_with(args.data, args.systems, flags.options(args, RunOptions), shown)
    return show(report, args)
