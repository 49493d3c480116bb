"""`earmark demo`."""

import argparse
import shutil
import sys
from pathlib import Path

from earmark.api.options import RunOptions
from earmark.cli import flags
from earmark.cli.output import guarded, show
from earmark.errors import InputError

CLIPS = Path(__file__).parents[1] / "demo"
_SYSTEMS = ["whisper:tiny", "whisper:base"]
_LINE = "snr10+telephone"
_OPTIONS: RunOptions = {
    "conditions": [_LINE],
    "metric": f"wer@{_LINE}",
    "prices": {"whisper:tiny": 0.01, "whisper:base": 0.02},
    "maximum": {"cost_per_hour": 0.05},
    "volume": 10_000,
}
_OPENING = """\
Which should answer a support line, whisper:tiny or whisper:base? Both hear 24 synthetic calls,
clean and over a noisy telephone line. The line decides. The prices and the volume are made up.
The first run downloads both models (about 440 MB). No key is needed.
"""
_CLOSING = """
The clips are synthetic, so these figures only show how earmark works. To hear the errors:

    earmark report --html report.html

For your own audio, put a .txt transcript beside each recording, then:

    earmark run YOUR_FOLDER -s whisper:tiny -s whisper:base"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--copy",
        metavar="DIR",
        help="only copy the clips and their manifest there, to try other commands on",
    )
    flags.add(parser, RunOptions, without=RunOptions.__annotations__.keys() - {"limit", "store"})
    flags.add_output(parser)


def execute(args: argparse.Namespace) -> int:
    if args.copy:
        return _copy(Path(args.copy))
    from earmark.api.run import run_with
    from earmark.cli.progress import progress

    words = sys.stderr if args.json else sys.stdout
    options = flags.options(args, RunOptions) | _OPTIONS
    with guarded(args):
        print(_OPENING, file=words, flush=True)
        with progress() as shown:
            report = run_with(CLIPS / "manifest.jsonl", _SYSTEMS, options, shown)
    status = show(report, args)
    print(_CLOSING, file=words)
    return status


def _copy(folder: Path) -> int:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already there, and is not an empty folder.")
    shutil.copytree(CLIPS, folder, dirs_exist_ok=True)
    print(f"The synthetic clips are in {folder}, listed in {folder / 'manifest.jsonl'}.")
    return 0
