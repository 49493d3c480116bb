"""`earmark export`."""

import argparse
import shlex
import sys

from earmark.api.options import PartOptions, ScoringOptions
from earmark.cli import flags
from earmark.cli.output import INCOMPLETE


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a manifest, a folder, hf:NAME, or a suite's name")
    add("--to", required=True, metavar="FOLDER", help="a new or empty folder")
    unused = ScoringOptions.__annotations__.keys() - {"encoding", "protocol", "settings"}
    flags.add(parser, PartOptions, without={*unused, "prompt", "grader"})


def execute(args: argparse.Namespace) -> int:
    from earmark.api.export import export
    from earmark.report.wording.printable import printable

    exported = export(args.data, args.to, **flags.options(args, PartOptions))
    for line in (*exported.notes, *(f"unreadable: {cause}" for cause in exported.unreadable)):
        print(printable(line), file=sys.stderr)
    if exported.manifests:
        data = shlex.quote(str(exported.suite or exported.manifests[0]))
        print(f"Wrote {exported.clips:,} clips and their credits to {exported.folder}.")
        print(f"To run them: earmark run {data} -s SYSTEM")
    return INCOMPLETE if exported.unreadable else 0
