"""`earmark gate`: fail when a candidate run is worse than a baseline."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from earmark.api.options import as_list
from earmark.api.reopen import reopen
from earmark.errors import InputError
from earmark.report.decision.limits import check_limits, limits, number_of
from earmark.report.document import Bound, Document, Limit, of_assistants
from earmark.report.gate.assistants import assistant_hint, check_opponents, gates_an_assistant
from earmark.report.gate.live import late_turns, lower_bounds, ungated_regressions
from earmark.report.gate.matching import (
    cer_warning,
    evidence_of,
    matches,
    normalizer_warning,
    pair_systems,
    unpaired,
)
from earmark.report.gate.means import mean_cases
from earmark.report.gate.regression import Check, regressions
from earmark.report.gate.result import GateResult
from earmark.report.report import Report
from earmark.report.result.figures import has_no_references
from earmark.report.wording import words
from earmark.runner.store import Store
from earmark.tasks.transcription.live_figures import TIMINGS
from earmark.text.prose import counted, listed

Run = Report | str | Path

_LARGE_TOLERANCE = 0.1
"""A rate's tolerance that is this large was probably meant in points."""


def gate(
    baseline: Run,
    candidate: Run,
    *,
    tolerance: float | str = 0.0,
    metric: str | Sequence[str] | None = None,
    maximum: Mapping[str, float | str] | None = None,
    minimum: Mapping[str, float | str] | None = None,
    baseline_system: str | None = None,
    candidate_system: str | None = None,
    overlap: bool = False,
    store: str | Path = ".earmark",
    references: str | Path | None = None,
) -> GateResult:
    """Say whether a candidate run is worse than a baseline.

    It fails if a paired test finds the candidate worse, overall or in any slice or condition, or if
    the candidate breaks a limit. The systems that both runs have are compared.

    Args:
        baseline: A report, a `--json` file or a stored run's id.
        candidate: The same, for the run under test.
        tolerance: How much worse a figure may be without failing. Half a point of a rate is
            `"0.5%"`, or 0.005.
        metric: What to test. The default is what the candidate is ranked by.
        maximum: Upper limits for the candidate, such as `{"wer": 0.1}`.
        minimum: Lower limits, in the same form.
        baseline_system: Which of the baseline's systems to compare.
        candidate_system: Which of the candidate's. Of a run of `judge_pairs`, it may name an
            assistant, which is then tested in place of the judges.
        overlap: Compare runs on different samples, on those that they share.
        store: Where run ids are looked up.
        references: A file of corrected references, against which both runs are scored first.

    Returns:
        The decision, which is true only if the candidate passes.

    Raises:
        InputError: The runs cannot be read or compared.
    """
    tolerance = number_of("The tolerance", tolerance)
    if tolerance < 0:
        raise InputError(f"The tolerance must be 0 or more, not {tolerance}.")
    old, new = (_document(run, store, references) for run in (baseline, candidate))
    if about_assistants := gates_an_assistant(old, new, baseline_system, candidate_system):
        old, new = of_assistants(old), of_assistants(new)
    before = evidence_of(old, _name(baseline, "The baseline"))
    after = evidence_of(new, _name(candidate, "The candidate"))
    pairs = pair_systems(old, new, baseline_system, candidate_system)
    candidates = [name for _, name in pairs]
    notes = [*check_opponents(old, new, *pairs[0])] if about_assistants else [*assistant_hint(new)]
    try:
        matched = list(matches(before, after, overlap=overlap))
        ranked_by = _ranked_by(old, new)
        metrics = as_list(metric)
        means, untested_means = mean_cases(old, new, matched, pairs, metrics)
        checks, untested = regressions(matched, pairs, metrics, tolerance, ranked_by, means)
        limit_checks = [
            *_checked_limits(new, candidates, "max", maximum or {}),
            *_checked_limits(new, candidates, "min", minimum or {}),
        ]
    except InputError as error:
        raise InputError(" ".join([str(error), *notes])) from error

    floor = (
        number_of("coverage", minimum["coverage"]) if minimum and "coverage" in minimum else None
    )
    doubts = list(_coverage_doubts(old, "baseline", [name for name, _ in pairs], floor))
    doubts += _coverage_doubts(new, "candidate", candidates, None) if floor is None else []
    if any(check["status"] == "inconclusive" and not check["slice"] for check in checks):
        doubts.append("The candidate looks worse, but there are too few groups to test that.")
    for part in (part for part in new["parts"] if has_no_references(part)):
        # A gate that was asked about timings alone does not need them.
        wanted = as_list(metric) or [ranked_by.get(part["name"], "")]
        (notes if set(wanted) <= set(TIMINGS) else untested).append(_no_references(new))
    doubts += lower_bounds(new, checks)
    timed = any(
        name in TIMINGS
        for name in (*(c["metric"] for c in checks), *(x["name"] for x in limit_checks))
    )
    for run, role, systems in (
        (old, "baseline", [a for a, _ in pairs]),
        (new, "candidate", candidates),
    ):
        sentences, too_many = late_turns(run, role, systems)
        (doubts if too_many else notes).extend(sentences * timed)
    notes += ungated_regressions(matched, pairs, checks)
    doubts += dict.fromkeys(untested)
    if not checks and not untested:
        doubts.append("These runs have no figure in common that can get worse.")
    notes += untested_means
    notes += normalizer_warning(old, new)
    notes += cer_warning(old, new) if any(check["metric"] == "cer" for check in checks) else ()
    notes += [note for match in matched for note in match.notes]
    notes += _swapped_models(old, new, pairs)
    notes += _unchecked(old, new)
    notes += [
        f"In {part['name']}, the test omits {counted(part['unreferenced'], 'unreferenced sample')}."
        for part in new["parts"]
        if "unreferenced" in part and not has_no_references(part)
        if not checks or any(check["metric"] not in TIMINGS for check in checks)
    ]
    newcomers, gone = ([], []) if baseline_system or candidate_system else unpaired(old, new, pairs)
    notes += [_newcomer(new, name) for name in newcomers]
    notes += [f"{name} is in the baseline, and not in the candidate." for name in gone]
    notes += [f"Both runs were scored against {references}."] if references else []
    notes = list(dict.fromkeys([*_tolerance_warning(tolerance, checks), *notes]))
    return GateResult(checks, limit_checks, doubts, notes, newcomers, gone, tolerance)


def _tolerance_warning(tolerance: float, checks: Sequence[Check]) -> Iterator[str]:
    if tolerance >= _LARGE_TOLERANCE and any(check["unit"] == "rate" for check in checks):
        yield (
            f"A tolerance of {tolerance:g} is {tolerance * 100:g} points, so a far worse candidate "
            f"can pass. For {tolerance:g} points, write {tolerance:g}%."
        )


def _no_references(run: Document) -> str:
    bare = [part for part in run["parts"] if has_no_references(part)]
    return (
        f"There are no references in {listed([part['name'] for part in bare])}, so accuracy was "
        "not tested. Correct some with `earmark review`, and give their manifest to --references."
    ) + " --metric final_latency_p50 needs none." * any("live" in part for part in bare)


def _ranked_by(old: Document, new: Document) -> dict[str, str]:
    """The candidate's first metric in each part, unless it has lost the baseline's first."""
    firsts = {part["name"]: part["metrics"][0]["name"] for part in old["parts"]}
    for part in new["parts"]:
        names = [metric["name"] for metric in part["metrics"]]
        if firsts.get(part["name"]) in names:
            firsts[part["name"]] = names[0]
    return firsts


def _newcomer(run: Document, system: str) -> str:
    result = next(r for r in run["results"] if r["system"] == system and not r["slice"])
    metric = next(part for part in run["parts"] if part["name"] == result["part"])["metrics"][0]
    figure = words.figure(result["metrics"][metric["name"]], metric["unit"])
    return (
        f"{system} is new, so it is held to no test and no limit. Its "
        f"{words.metric_name(metric['name'], result['task'])} is {figure}."
    )


def _checked_limits(
    run: Document, systems: Sequence[str], bound: Bound, wanted: Mapping[str, float | str]
) -> Iterator[Limit]:
    check_limits([(part["metrics"], part["conditions"]) for part in run["parts"]], bound, wanted)
    volume = run["decision"]["volume"] if "decision" in run else None
    for key, limit in wanted.items():
        if not (found := list(limits(run, systems, bound, key, limit, volume))):
            raise InputError(f"--{bound} {key}: {listed(systems)} has no such figure.")
        yield from found


def _document(run: Run, store: str | Path, references: str | Path | None) -> Document:
    report = run if isinstance(run, Report) else reopen(run, store=store)
    if references is not None:
        try:
            with Store(store, create=False) as opened:
                opened.find_run(report.run or "none")
        except InputError:
            raise InputError(
                f"--references needs the replies of {_name(run, 'each run')}, and {store} does not "
                "hold them. Name its store with --store, or make a new baseline."
            ) from None
        report = reopen(report.run, store=store, references=references)
    return report._with_evidence()


def _name(run: Run, role: str) -> str:
    return role if isinstance(run, Report) else str(run)


def _coverage_doubts(
    document: Document, role: str, systems: list[str], floor: float | None
) -> Iterator[str]:
    coverages = [
        r["coverage"] for r in document["results"] if r["system"] in systems and not r["slice"]
    ]
    if min(coverages) < (1 if floor is None else floor):
        yield (
            f"The {role} is incomplete: its coverage is {math.floor(min(coverages) * 1e3) / 10}%. "
            "Run it again to fill it in, or accept that with --min coverage=FRACTION."
        )
    if any(system in part["stopped"] for part in document["parts"] for system in systems):
        yield f"The {role} stopped early (--until-decided). Gate a whole run."


def _swapped_models(old: Document, new: Document, pairs: list[tuple[str, str]]) -> Iterator[str]:
    for name in (name for name, other in pairs if name == other):
        before, after = (
            sorted({m for r in run["results"] if r["system"] == name for m in r.get("models", ())})
            for run in (old, new)
        )
        if before and after and before != after:
            yield f"{name} was answered by {', '.join(before)}, and is now by {', '.join(after)}."


def _unchecked(old: Document, new: Document) -> Iterator[str]:
    conditions = {part["name"]: part["conditions"] for part in old["parts"]}
    for part in new["parts"]:
        if extra := [c for c in part["conditions"] if c not in conditions.get(part["name"], ())]:
            yield f"The baseline has nothing to compare with {part['name']} ({', '.join(extra)})."
    calls = new["calls"] if isinstance(new["calls"], dict) else {}
    if calls.get("reused") and new["run"] != old["run"]:
        yield (
            f"{'Some' if calls.get('made') else 'All'} of the candidate's replies came from the "
            "store, and cannot show a change in the model. `earmark run --fresh` asks again."
        )
