"""`earmark gate`."""

import argparse
import sys
from pathlib import Path

from earmark.cli.flags import NumberPairs
from earmark.cli.output import INCOMPLETE, USAGE, guarded, write, write_json

FAILED = 1


def configure(parser: argparse.ArgumentParser) -> None:
    from earmark.settings import fraction

    parser.usage = "earmark gate BASELINE CANDIDATE [flags]"
    parser.epilog = (
        "A limit's NAME is a metric (wer, or wer@snr10 for one condition), a fault (refusal, "
        "empty...), coverage, latency_p50, latency_p95, real_time_factor, cost, cost_per_hour or "
        "cost_per_sample. "
        "Exit status: 0 passed, 1 failed, 2 not comparable, 3 inconclusive."
    )
    add = parser.add_argument
    add("baseline", metavar="BASELINE", help="a --json file, or a stored run's id")
    add("candidate", metavar="CANDIDATE", help="the same, for the run under test")
    add(
        "--tolerance",
        type=fraction,
        default=0.0,
        metavar="X",
        help="how much worse is still fine: half a point is 0.5%% or 0.005 (default: 0)",
    )
    add(
        "--metric",
        action="append",
        metavar="NAME",
        help="what to test; it may repeat (default: what the candidate is ranked by)",
    )
    add("--max", dest="maximum", action=NumberPairs, metavar="NAME=X", help="fail above this")
    add("--min", dest="minimum", action=NumberPairs, metavar="NAME=X", help="fail below this")
    add("--baseline-system", metavar="SYSTEM", help="which one, if the baseline has several")
    add("--candidate-system", metavar="SYSTEM", help="which one of several, or which assistant")
    add(
        "--overlap",
        action="store_true",
        help="compare runs on different samples, on those they share",
    )
    add("--store", default=".earmark", metavar="DIR", help="where run ids are looked up")
    add("--references", metavar="FILE", help="score both runs against corrected references first")
    add("--markdown", metavar="FILE", help="the decision, for a pull request or a job's summary")
    parser.set_defaults(path_options=["baseline", "candidate", "references"])
    add("--json", action="store_true", help="the decision as JSON")


def execute(args: argparse.Namespace) -> int:
    import orjson

    from earmark.api.gate import gate
    from earmark.report.wording.printable import printable

    own = ("command", "json", "markdown", "path_options")
    with guarded(args):
        decision = gate(**{name: value for name, value in vars(args).items() if name not in own})
    failure = args.markdown and write(Path(args.markdown), [decision.to_markdown().encode()])
    if args.json:
        write_json(orjson.dumps(decision.to_dict(), option=orjson.OPT_INDENT_2).decode())
    else:
        print(printable(str(decision)))
    if failure:
        print(f"earmark: {printable(failure)}", file=sys.stderr)
    if failure and decision:
        return USAGE
    return {"pass": 0, "fail": FAILED, "inconclusive": INCOMPLETE}[decision.status]
