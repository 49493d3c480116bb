"""`earmark review`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.api.options import SEED
from earmark.cli import serve
from earmark.cli.output import store_of, write_json
from earmark.errors import InputError

if TYPE_CHECKING:
    from earmark.review.spots.review import SpotReview
    from earmark.runner.settings import Progress

_SPOTS = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "earmark review [RUN] [flags]"
    add = parser.add_argument
    add("run", nargs="?", metavar="RUN", help="a run's id or its start (default: the newest run)")
    add(
        "--export", metavar="FILE", help="write spots to fill in: .jsonl, or .csv for a spreadsheet"
    )
    add("--spots", type=int, metavar="N", help=f"how many to export (default: {_SPOTS})")
    add("--answers", action="append", metavar="FILE", help="give the verdict from this; may repeat")
    add("--json", action="store_true", help="print the result as JSON, and nothing else")
    add("--seed", type=int, default=SEED, metavar="N", help=f"of the draw (default: {SEED})")
    add("--align", metavar="SYSTEM", help="gives long clips their word times: whisper:tiny, say")
    add("--summary", action="store_true", help="serve nothing: show what the saved answers say")
    add("--share", action="store_true", help="skip the spots that another rater has answered")
    add("--manifest", metavar="FILE", help="where corrected references go (default: the store)")
    serve.configure(parser)
    add("--store", default=".earmark", metavar="DIR", help="default: .earmark")


def execute(args: argparse.Namespace) -> int:
    if args.export is not None and (args.answers or args.json):
        raise InputError(
            "--export writes the questions. Give --answers or --json in a later command."
        )
    if args.spots is not None and args.export is None:
        raise InputError("--spots says how many to export. Add --export FILE.")
    by_file = args.export is not None or args.answers or args.json
    if by_file and (args.manifest or args.share):
        raise InputError(
            "--manifest and --share are for the page, not --export, --answers or --json."
        )
    if not by_file:
        from earmark.cli import review_page

        return review_page.execute(args)
    return _verdict(args) if args.export is None else _export(args)


def _open(args: argparse.Namespace, progress: "Progress | None" = None) -> "SpotReview":
    from earmark.api.review import review_spots

    given = {name: getattr(args, name) for name in ("seed", "align")}
    # Nothing is saved under this name, and a container's user may have none of its own.
    return review_spots(args.run, store=store_of(args), rater="file", progress=progress, **given)


def _verdict(args: argparse.Namespace) -> int:
    from earmark.report.formats.terminal import console, print_result

    report = _open(args).result(args.answers or ())
    if args.json:
        write_json(report.to_json())
    else:
        print_result(report._document, console())
    return 0


def _export(args: argparse.Namespace) -> int:
    from earmark.cli import guard
    from earmark.cli.progress import progress
    from earmark.filenames import join_command
    from earmark.report.wording.printable import printable
    from earmark.writing import descriptor

    path = Path(args.export)
    guard.check([guard.Output("--export", path)], [], store_of(args))
    with progress() as shown:
        review = _open(args, shown)
        lines = review.export(path, _SPOTS if args.spots is None else args.spots)
    store = ["--store", args.store] * (args.store != ".earmark")
    lines.append(
        f"Then: {join_command(['earmark', 'review', review.run, *store, '--answers', args.export])}"
    )
    print(*map(printable, lines), sep="\n", file=sys.stderr if descriptor(path) else sys.stdout)
    return 0
