"""`earmark choices`."""

import argparse

from earmark.api.options import ChoicesOptions
from earmark.cli import flags, new_manifest


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "earmark choices DATA --to FILE [-s MODEL] [flags]"
    add = parser.add_argument
    add("-s", "--system", metavar="MODEL", help="writes wrong options (default: other labels)")
    new_manifest.add_flags(parser, ChoicesOptions)


def execute(args: argparse.Namespace) -> int:
    from earmark.api.choices import choices
    from earmark.cli.progress import progress

    options = flags.options(args, ChoicesOptions)
    with new_manifest.guarded_manifest(args), progress() as shown:
        made = choices(args.data, args.to, system=args.system, progress=shown, **options)
    return new_manifest.show(made, "model-labelled item" if args.system else "item", "choose")
