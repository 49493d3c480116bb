"""`earmark report`."""

import argparse
from contextlib import chdir, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.api.options import ReportOptions
from earmark.cli import flags
from earmark.cli.output import guarded, outputs_of, show, store_of, write_json
from earmark.errors import EarmarkError

if TYPE_CHECKING:
    from earmark.report.report import Report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "earmark report [RUN] [flags]"
    add = parser.add_argument
    add(
        "run",
        nargs="?",
        metavar="RUN",
        help="a run's id or its start, or a --json file (default: the newest run)",
    )
    add("--list", action="store_true", help="list the stored runs")
    flags.add(parser, ReportOptions)
    parser.set_defaults(store=".earmark")
    flags.add_output(parser)


def execute(args: argparse.Namespace) -> int:
    from earmark.api.reopen import reopen

    if args.list:
        return _list(args)
    with guarded(args):
        report = reopen(args.run, **flags.options(args, ReportOptions))
    _protect_run_inputs(report, args)
    return show(report, args)


def _protect_run_inputs(report: "Report", args: argparse.Namespace) -> None:
    """The inputs of the run itself are named by its command, from the folder where that ran."""
    from earmark.cli import guard, inputs
    from earmark.runner.runs import folder_of, read_header
    from earmark.runner.store import Store

    if not (outputs := [output for output in outputs_of(args) if output.path.is_file()]):
        return
    folder, store = Path.cwd(), store_of(args)
    # A --json file may be of a run that this store does not hold.
    with suppress(EarmarkError), Store(store, create=False) as opened:
        if any(run.id == report.run for run in opened.runs()):
            folder = folder_of(read_header(opened, report.run)["origin"]).absolute()
    named = []
    for start in filter(Path.is_dir, {folder, Path.cwd()}):  # The project may have been moved.
        with chdir(start):
            named += [start / path for path in inputs.named_in(report._document["command"])]
    guard.check(outputs, named, store)
    guard.check_unopened(outputs, named)


def _list(args: argparse.Namespace) -> int:
    import orjson

    from earmark.report.wording.printable import printable
    from earmark.runner.store import Store

    with Store(args.store, create=False) as store:
        runs = store.runs()
    if args.json:
        write_json(orjson.dumps(runs, option=orjson.OPT_INDENT_2).decode())
    elif not runs:
        print(f"{args.store} holds no runs.")
    else:
        for run in runs:
            first_line = run.verdict.partition("\n")[0]
            print(printable(f"{run.id}  {run.command}\n    {first_line}"))
    return 0
