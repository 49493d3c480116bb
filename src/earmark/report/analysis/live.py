"""What a live run adds to the result: the sweep's curves, the changes under noise, and notes."""

from collections.abc import Iterator, Sequence

from earmark.report.analysis.part import Analysis
from earmark.report.document import (
    Curve,
    CurvePoint,
    Document,
    LiveInfo,
    PairedChange,
    PartInfo,
    Result,
)
from earmark.report.result.figures import overall_results
from earmark.report.result.live import CUT_OFFS, HEADLINE, P50, P95, named, turn_totals
from earmark.stats.family import corrected
from earmark.text.prose import counted


def add_live(document: Document, part: PartInfo, analysis: Analysis) -> None:
    """Add a live part's mode, changes and curves to the result. A batch part gets none."""
    if not (mode := analysis.task.live_mode):
        return
    part["live"] = LiveInfo(mode=mode, wait=analysis.task.settings()["wait"])
    results = overall_results(document, part)
    for system in analysis.under("clean"):
        _add_changes(analysis, [r for r in results if r["system"] == system])
    _open_intervals(document, part)
    if curves := list(_curves(analysis, results)):
        document.setdefault("curves", []).extend(curves)


def _open_intervals(document: Document, part: PartInfo) -> None:
    """Remove the end of each interval that rests on a delay which is only a lower bound."""
    bounded = {
        (r["system"], r["condition"], str(r["slice"]), name)
        for r in document["results"]
        for name, figure in r["metrics"].items()
        if r["part"] == part["name"] and figure.get("at_least")
    }
    for test in (test for test in document["comparisons"] if test["part"] == part["name"]):
        place = test["condition"], str(test["slice"]), test["metric"]
        a, b = ((system, *place) in bounded for system in (test["a"], test["b"]))
        if a or b:
            test["censored"], test["samples_needed"] = True, None
            test["low"], test["high"] = None if b else test["low"], None if a else test["high"]
    for result in overall_results(document, part):
        for name, change in result.get("changes", {}).items():
            if (result["system"], "clean", "{}", name) in bounded:
                change["low"] = None
            if result["metrics"][name].get("at_least"):
                change["high"] = None


def _add_changes(analysis: Analysis, results: Sequence[Result]) -> None:
    """Add one system's changes from clean audio, corrected for the number of conditions."""
    clean = analysis.sheets[results[0]["system"], "clean"]
    for metric in analysis.metrics:
        if metric is not analysis.metrics[0] and metric.name not in HEADLINE:
            continue
        found = [
            (result, gap)
            for result in results
            if (sheet := analysis.sheets[result["system"], result["condition"]]) is not clean
            for gap in analysis.gaps(sheet, clean, analysis.everything, [metric])
            if gap is not None
        ]
        tests = corrected([gap for _, gap in found], analysis.seed)
        for (result, _), test in zip(found, tests, strict=True):
            change = PairedChange(
                difference=test.difference, low=test.low, high=test.high, p=test.p
            )
            result.setdefault("changes", {})[metric.name] = change


def _curves(analysis: Analysis, results: Sequence[Result]) -> Iterator[Curve]:
    curves: dict[tuple[str, str], Curve] = {}
    for result in results:
        profile, figures = analysis.trial.systems[result["system"]], result["metrics"]
        if profile.swept is None or profile.end_of_turn is None:
            continue
        empty = Curve(
            part=result["part"],
            condition=result["condition"],
            system=profile.swept,
            unit=profile.turn_unit or "",
            points=[],
        )
        curves.setdefault((profile.swept, result["condition"]), empty)["points"].append(
            CurvePoint(
                system=result["system"],
                setting=profile.end_of_turn,
                final_latency_p50=figures[P50],
                final_latency_p95=figures[P95],
                cut_off_rate=figures[CUT_OFFS],
            )
        )
    yield from curves.values()


def live_notes(document: Document, part: PartInfo, analysis: Analysis) -> Iterator[str]:
    """The notes on systems that cannot stream, on late turns and on missing finals."""
    if "live" not in part or not (results := overall_results(document, part)):
        return
    yield from _behind_vad(document, analysis)
    label = f"In {part['name']}, " * (len(document["parts"]) > 1)
    turns = turn_totals(results)
    if late := turns.late:
        yield (
            f"{label}earmark was itself over {analysis.task.settings()['max_lateness']:g} s late "
            f"with the audio of {late:,} of {counted(turns.total, 'turn')}, which the delays and "
            "cut-offs leave out. To time them, run again with --fresh and a lower --concurrency, "
            "on an idle machine. To count them as they are: earmark report --set "
            "max_lateness=SECONDS."
        )
    if any(result["metrics"]["missing_final_rate"]["value"] for result in results):
        yield (
            f"A final that never came counts as the whole wait, {part['live']['wait']:g} s. A "
            "delay that rests on one is a lower bound, marked ≥, and the size of a gap in it is "
            "not exact."
        )


def _behind_vad(document: Document, analysis: Analysis) -> Iterator[str]:
    from earmark.systems.live.behind_vad import USUAL_SILENCE  # It loads the audio code.

    ends: dict[str, list[str]] = {}
    for name in dict.fromkeys(system for system, _ in analysis.sheets):
        if (profile := analysis.trial.systems[name]).streams:
            continue
        silence = "the swept seconds" if profile.swept else None
        silence = silence or f"{profile.end_of_turn or USUAL_SILENCE:g} s"
        how = f"behind a VAD, which ended each turn after {silence} of silence"
        if analysis.task.live_mode == "forced":
            how = "on each whole turn, once earmark had ended it"
        ends.setdefault(how, []).append(profile.swept or name)
    for how, names in ends.items():
        yield (
            f"{named(document, list(dict.fromkeys(names)))} cannot stream, and ran {how}. The "
            "delay includes the time to transcribe the turn, which for a local model is this "
            "machine's, and grows when it is busy."
        )
