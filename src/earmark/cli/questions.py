"""`earmark questions`."""

import argparse

from earmark.api.options import QuestionsOptions
from earmark.cli import flags, new_manifest


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "earmark questions DATA -s MODEL --to FILE [flags]"
    add = parser.add_argument
    add("-s", "--system", required=True, metavar="MODEL", help="the language model that writes")
    new_manifest.add_flags(parser, QuestionsOptions)


def execute(args: argparse.Namespace) -> int:
    from earmark.api.questions import questions
    from earmark.cli.progress import progress

    options = flags.options(args, QuestionsOptions)
    with new_manifest.guarded_manifest(args), progress() as shown:
        made = questions(args.data, args.system, args.to, progress=shown, **options)
    return new_manifest.show(made, "model-labelled question", "answer")
