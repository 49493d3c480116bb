"""The flags and the printing that `questions` and `choices` share."""

import argparse
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.api.options import COMPARISON_ONLY
from earmark.cli import flags
from earmark.cli.output import INCOMPLETE, guarded

if TYPE_CHECKING:
    from earmark.api.new_manifest import ManifestResult


def add_flags(parser: argparse.ArgumentParser, known: type) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a manifest, a folder, or hf:NAME")
    add("--to", required=True, metavar="FILE", help="the manifest to write, ending in .jsonl")
    flags.add(parser, known, without=COMPARISON_ONLY)


def guarded_manifest(args: argparse.Namespace) -> AbstractContextManager[None]:
    from earmark.cli.guard import Output

    return guarded(args, Output("--to", Path(args.to).expanduser()))


def show(made: "ManifestResult", noun: str, task: str) -> int:
    """Print what was written and what was dropped, and return the exit status."""
    import shlex
    from collections import Counter

    from earmark.report.wording.printable import printable
    from earmark.text.prose import counted

    remarks = [*made.notes, *(f"Dropped {n}: {why}." for why, n in made.dropped.most_common())]
    if made.errors:
        remarks.append(f"Failed requests or unreadable clips: {len(made.errors)}. The commonest:")
        remarks += [f"  {error}" for error, _ in Counter(made.errors).most_common(3)]
        remarks += ["To complete the file, run again with --overwrite."] if made.rows else []
    if not made.rows:
        remarks.append(f"No {noun} could be made, so nothing was written.")
    for remark in remarks:
        print(printable(remark), file=sys.stderr)
    if made.rows:
        print(printable(f"Wrote {counted(len(made.rows), noun)} to {made.path}. To run them:"))
        print(printable(f"  earmark run {shlex.quote(str(made.path))} --task {task} -s SYSTEM"))
    return INCOMPLETE if made.errors or not made.rows else 0
