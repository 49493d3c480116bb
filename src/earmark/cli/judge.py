"""`earmark judge`."""

import argparse

from earmark.api.options import JudgeOptions
from earmark.cli import flags
from earmark.cli.output import guarded, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "earmark judge DATA -s SYSTEM [--assistant NAME=SYSTEM ...] [--replies NAME=FOLDER ...] "
        "[flags]"
    )
    add = parser.add_argument
    add("data", metavar="DATA", help="prompts for the assistants, a pairs file, or a suite's name")
    flags.add_systems(parser, "the chat model that judges")
    flags.add(parser, JudgeOptions)
    flags.add_output(parser)


def execute(args: argparse.Namespace) -> int:
    from earmark.api.judge import judge_with
    from earmark.cli.progress import progress

    with guarded(args), progress() as shown:
        report = judge_with(args.data, args.systems, flags.options(args, JudgeOptions), shown)
    return show(report, args)
