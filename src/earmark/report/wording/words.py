"""How figures are written, in every format."""

import math
import re
from collections.abc import Sequence

from earmark.report.document import MODEL_FAULTS, Document, Figure, Limit, MetricInfo
from earmark.stats.intervals import Z
from earmark.tasks.registry import traits
from earmark.text.prose import counted

_NAMES = {
    "latency_p50": "median latency",
    "latency_p95": "p95 latency",
    "real_time_factor": "real-time factor",
    "cost": "cost of the run",
    "cost_per_hour": "cost per audio hour",
    **{fault: f"{fault.replace('_', ' ')} rate" for fault in MODEL_FAULTS},
}


def metric_name(key: str, kind: str) -> str:
    """A figure of this kind of task, as a table writes it."""
    named = traits(kind).metric_names.get(key) or _NAMES.get(key)
    return named or key.replace("_", " ").replace("f1", "F1")


def capitalised(name: str) -> str:
    """A figure's name at the start of a sentence. One such as chrF or p95 stays as it is."""
    first = re.split("[ -]", name)[0]
    return name[0].upper() + name[1:] if first.isalpha() and first.islower() else name


def topic(limit: str, kind: str) -> str:
    """What a limit such as `latency_p95` or `wer@snr10` is about."""
    name, _, condition = limit.partition("@")
    broad = re.match(r"(?:monthly_)?(latency|cost)", name)
    return (broad[1] if broad else metric_name(name, kind)) + f" {where(condition)}" * bool(
        condition
    )


def where(condition: str) -> str:
    """A condition as a phrase, such as "on clean audio" or "in noise at 10 dB (snr10)"."""
    if noise := re.fullmatch(r"snr(-?[\d.]+)", condition):
        return f"in noise at {noise[1]} dB ({condition})"
    plain = {"clean": "on clean audio", "telephone": "on a telephone line"}
    return plain.get(condition, f"under {condition}")


def amount(value: float | None, unit: str = "rate", *, signed: bool = False) -> str:
    """A number without its unit: a rate in percentage points."""
    if value is None:
        return "?"
    sign = "+" if signed and value else ""
    if unit != "rate":
        return f"{value:{sign}.3f}"
    # More digits where one would show a real difference as zero.
    digits = 1 if not value or abs(value) >= 0.001 else 2 if abs(value) >= 0.0001 else 3
    return f"{value * 100:{sign}.{digits}f}"


def quantity(value: float | None, unit: str = "rate") -> str:
    """A number with its unit, such as "12.5%" or "0.300 s"."""
    if value is None:
        return "undefined"
    return amount(value, unit) + {"rate": "%", "seconds": " s"}.get(unit, "")


def as_published(value: float, unit: str = "rate") -> str:
    if unit == "rate":
        return f"{round(value * 100, 4)}%"
    return f"{value:g}" + " s" * (unit == "seconds")


def interval(low: float | None, high: float | None, unit: str = "rate") -> str:
    if low is None and high is None:
        return "no interval"
    # An interval such as 0 to 190% rules nothing out, and would only look like a fault.
    if unit == "rate" and (low is None or high is None or high - low >= 1):
        return "interval too wide to show"
    if unit == "seconds" and (low is None or high is None):
        return f"up to {amount(high, unit)}" if low is None else f"{amount(low, unit)} or more"
    return f"{amount(low, unit)} to {amount(high, unit)}"


def confidence(low: float | None, high: float | None, unit: str) -> str:
    spread = interval(low, high, unit)
    return spread if "interval" in spread else f"95% interval {spread}"


def size(difference: float, metric: MetricInfo) -> str:
    """How large a gap is, with its unit."""
    unit = {"rate": " points", "seconds": " s"}.get(metric["unit"], "")
    return amount(abs(difference), metric["unit"]) + unit


def sizes(differences: Sequence[float], metric: MetricInfo) -> str:
    """The range of some gaps' sizes."""
    least, most = (pick(map(abs, differences)) for pick in (min, max))
    same = amount(least, metric["unit"]) == amount(most, metric["unit"])
    return f"{amount(least, metric['unit'])} to " * (not same) + size(most, metric)


def named_quantity(value: float | None, name: str, document: Document) -> str:
    """Any figure that a limit can be set on, in its own unit."""
    if value is None:
        return "unknown"
    if name == "monthly_cost":
        return round_dollars(value)
    if name.startswith("cost"):
        return dollars(value)
    if name.startswith("latency"):
        return f"{value:.2f} s" if value >= 0.1 else quantity(value, "seconds")
    units = {m["name"]: m["unit"] for part in document["parts"] for m in part["metrics"]}
    return quantity(value, units.get(name, "number" if name == "real_time_factor" else "rate"))


def at_least(found: Figure | Limit) -> str:
    """What goes before a value that is only a lower bound."""
    return "≥ " if found.get("at_least") else ""


def value_of(found: Figure, unit: str = "rate") -> str:
    return at_least(found) + quantity(found["value"], unit)


def figure(found: Figure, unit: str = "rate") -> str:
    """A value with its interval in brackets."""
    if found["value"] is None:
        return "undefined"
    return f"{value_of(found, unit)} ({interval(found['low'], found['high'], unit)})"


def change(value: float, low: float | None, high: float | None, unit: str = "rate") -> str:
    """A signed difference with its interval in brackets."""
    return f"{amount(value, unit, signed=True)} ({interval(low, high, unit)})"


def either_way(deviation: float | None, unit: str = "rate") -> str:
    """The range that holds 95% of a figure's values, from its standard deviation."""
    return "unknown" if deviation is None else f"±{amount(Z * deviation, unit)}"


def p_value(p: float) -> str:
    if p < 0.001:
        return "p < 0.001"
    # Three digits near 0.05, where rounding could seem to contradict the verdict.
    return f"p = {min(p, 0.049) if p < 0.05 else p:.{3 if p < 0.1 else 2}f}"


def bare_p(p: float) -> str:
    """For a column that is headed "p"."""
    return p_value(p).removeprefix("p ").removeprefix("= ")


def dollars(value: float | None) -> str:
    if value is None:
        return "unknown"
    whole_cents = math.isclose(value, round(value, 2))
    return (
        f"${value:,.2f}"
        if whole_cents or value >= 0.1
        else f"${value:.{3 if value >= 0.01 else 5}f}"
    )


def round_dollars(value: float) -> str:
    """An estimate in dollars, rounded to three significant digits."""
    if value < 10:
        return dollars(value)
    return f"${round(value, 2 - math.floor(math.log10(value))):,.0f}"


def groups(number: int, column: str) -> str:
    """A count of groups in words, such as "3 speakers"."""
    if column == "source_clips":
        return counted(number, "independent set") + " of source clips"
    named = column in ("sample", "speaker") or column.endswith(("_id", "_clip"))
    noun = column.removesuffix("_id").replace("_", " ") if named else f"{column} group"
    return counted(number, noun)
