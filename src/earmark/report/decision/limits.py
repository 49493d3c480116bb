"""`--max` and `--min`: limits on a system's own figures, for the decision and for the gate."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from earmark.errors import InputError, suggest
from earmark.report.document import Bound, Document, Figure, Limit, MetricInfo, Result
from earmark.report.result.figures import COMMON, SHARES, figures, shippable
from earmark.settings import fraction
from earmark.tasks.transcription.live_figures import NAMES

_ROUNDING = 1e-9
"""A price of 0.36 that comes back from a sum as 0.36000000000000004 is within a limit of 0.36."""
_LIVE_EQUIVALENTS = {
    "latency_p50": "final_latency_p50",
    "latency_p95": "final_latency_p95",
    "real_time_factor": "final_latency_p50",
}
"""The batch figures that a live run lacks, each with the one that takes its place."""
_MILLISECONDS = 50
"""A limit on a live delay that is this large was not meant in seconds."""


def limits(
    document: Document,
    systems: Sequence[str],
    bound: Bound,
    key: str,
    limit: float | str,
    volume: float | None = None,
) -> Iterator[Limit]:
    """Check each system's figure against one limit.

    A plain name is checked under the first condition, and `wer@snr10` under that one. Coverage is
    checked under all, since a run that lacks answers anywhere is incomplete. A control cannot be
    shipped, so it is checked only if `systems` has nothing else.
    """
    first = {part["name"]: part["conditions"][0] for part in document["parts"]}
    results = [r for r in document["results"] if r["system"] in systems and not r["slice"]]
    name, _, condition = key.partition("@")
    for result in shippable(results):
        if "turns" in result and name in _LIVE_EQUIVALENTS:  # A suite's batch parts are held to it.
            continue
        place = condition or (result["condition"] if name == "coverage" else "")
        figure = figures(result, volume).get(name)
        if figure and result["condition"] == (place or first[result["part"]]):
            yield _checked(name, bound, number_of(key, limit), figure, result)


def number_of(key: str, limit: object) -> float:
    """A limit's value, from a number or a percentage such as "120%". Raises `InputError`."""
    if isinstance(limit, str) and limit.endswith("%"):
        with suppress(ValueError):
            return fraction(limit)
    if isinstance(limit, bool) or not isinstance(limit, int | float) or not math.isfinite(limit):
        raise InputError(f"{key} must be a number, not {limit!r}.")
    return limit


def _checked(name: str, bound: Bound, limit: float, figure: Figure, result: Result) -> Limit:
    def within(value: float | None) -> bool:
        if value is None:
            return False
        return (value < limit) == (bound == "max") or math.isclose(value, limit, rel_tol=_ROUNDING)

    passed, low, high = within(figure["value"]), figure["low"], figure["high"]
    passed = passed and not (bound == "max" and figure.get("at_least"))
    nearest = high if passed == (bound == "max") else low
    held = Limit(
        name=name,
        bound=bound,
        limit=limit,
        value=figure["value"],
        low=low,
        high=high,
        system=result["system"],
        part=result["part"],
        condition=result["condition"],
        passed=passed,
        straddles=figure["value"] is not None and (nearest is None or within(nearest) != passed),
    )
    if figure.get("at_least"):
        held["at_least"] = True
    return held


def check_limits(
    parts: Sequence[tuple[Sequence[MetricInfo], Sequence[str]]],
    bound: Bound,
    wanted: Mapping[str, float | str],
) -> None:
    """Raise `InputError` for a limit on an unknown figure, or one in the wrong unit.

    Each of `parts` is a part's metrics and its conditions.
    """
    rates = {m["name"]: m for metrics, _ in parts for m in metrics if m["unit"] == "rate"}
    uncapped = {name for name, m in rates.items() if m["better"] == "lower" and not m.get("capped")}
    for key, written in wanted.items():
        name, _, condition = key.partition("@")
        check_mode(f"--{bound} {key}", name, [metrics for metrics, _ in parts])
        limit = number_of(key, written)
        is_delay = name in NAMES and name not in rates
        if is_delay and (isinstance(written, str) or limit >= _MILLISECONDS):
            raise InputError(
                f"--{bound} {key}: this figure is in seconds, so {written} is no limit for it. "
                "For 800 ms, write 0.8."
            )
        if limit > (1 if bound == "max" else 2) and name in (*rates, *SHARES):
            _check_large(f"--{bound} {key}", bound, limit, written, name in uncapped)
        having = [c for ms, c in parts if name in COMMON or any(m["name"] == name for m in ms)]
        if not having:
            known = dict.fromkeys([*(m["name"] for metrics, _ in parts for m in metrics), *COMMON])
            raise InputError(f"--{bound} {key}: there is no such figure. {suggest(name, known)}")
        check_condition(f"--{bound} {key}", condition, having)


def mode_of(metrics: Sequence[MetricInfo]) -> str:
    """`native`, `forced` or `batch`, as a part's metrics show."""
    names = {metric["name"] for metric in metrics}
    if "final_latency_p50" not in names:
        return "batch"
    return "native" if "cut_off_rate" in names else "forced"


def check_mode(flag: str, name: str, parts: Sequence[Sequence[MetricInfo]]) -> None:
    """Raise `InputError` for a live figure in a batch run, or the reverse.

    Each of `parts` is a part's metrics. The message names the figure to use instead.
    """
    modes = set(map(mode_of, parts))
    if name in _LIVE_EQUIVALENTS and modes and "batch" not in modes:
        raise InputError(
            f"{flag}: a live run has no {name}, since a request lasts as long as its audio. "
            f"Use {_LIVE_EQUIVALENTS[name]}, the delay from the end of speech to the final text."
        )
    if name not in NAMES or any(m["name"] == name for metrics in parts for m in metrics):
        return
    if "forced" in modes:
        raise InputError(
            f"{flag}: under --live forced, earmark ends each turn, so there is no {name}. "
            "It needs --live native."
        )
    batch = next((old for old, new in _LIVE_EQUIVALENTS.items() if new == name), None)
    hint = f" For the time that a request takes, use {batch}." if batch else ""
    raise InputError(f"{flag}: {name} is measured only by `earmark run --live`.{hint}")


def check_condition(flag: str, condition: str, parts: Sequence[Sequence[str]]) -> None:
    """Raise `InputError` if `condition` is in none of the parts' lists of conditions."""
    known = dict.fromkeys(name for conditions in parts for name in conditions)
    if condition and condition not in known:
        raise InputError(
            f"{flag}: the run has no condition {condition!r}. {suggest(condition, known)}"
        )


def _check_large(
    flag: str, bound: Bound, limit: float, written: float | str, uncapped: bool
) -> None:
    """Refuse a limit over 100%, unless the rate is `uncapped` and the limit has a percent sign.

    A bare 10 is far more often meant as 10% than as 1000%.
    """
    cause = f"{flag}: a limit of {limit:g} is {limit:.0%}"
    effect = f"which would {'pass' if bound == 'max' else 'fail'} anything"
    advice = f"For {limit:g} in a hundred, write {limit:g}% or {limit / 100:g}."
    if not isinstance(written, str):
        meant = f' If you mean it, write "{limit * 100:g}%".'
        raise InputError(
            f"{cause}. {advice}{meant}" if uncapped else f"{cause}, {effect}. {advice}"
        )
    if not uncapped:
        raise InputError(f"{flag}: {written} is a limit {effect}, since this figure stops at 100%.")
