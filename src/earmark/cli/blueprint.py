"""`earmark blueprint`."""

import argparse
import json
import sys

from earmark.api.options import COMPARISON_ONLY, BlueprintOptions
from earmark.cli import flags
from earmark.cli.output import INCOMPLETE, write_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Prints one line of JSON for each clip."
    parser.add_argument("audio", nargs="+", metavar="CLIP", help="audio files, or folders of them")
    flags.add(parser, BlueprintOptions, without=COMPARISON_ONLY)


def execute(args: argparse.Namespace) -> int:
    from earmark.api.blueprint import blueprints_with
    from earmark.cli.progress import progress
    from earmark.report.wording.printable import printable

    with progress() as shown:
        found = blueprints_with(args.audio, flags.options(args, BlueprintOptions), shown)
    for blueprint in found:
        write_json(json.dumps(blueprint, ensure_ascii=False))
    errors = dict.fromkeys(blueprint["error"] for blueprint in found if "error" in blueprint)
    for error in errors:
        print(f"earmark: {printable(error)}", file=sys.stderr)
    return INCOMPLETE if errors else 0
