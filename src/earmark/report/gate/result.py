"""What the gate decided, and why."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from earmark.report.analysis.slices import slice_name
from earmark.report.document import SCHEMA, Limit
from earmark.report.formats.markdown import escape_markdown, markdown_table
from earmark.report.gate.regression import Check
from earmark.report.tables.grid import Grid
from earmark.report.wording import words
from earmark.text.prose import counted

_SHOWN = 10
_OUTCOMES = {
    "pass": "The gate passed.",
    "fail": "The gate failed.",
    "inconclusive": "The gate did not pass: these runs cannot show that nothing got worse.",
}


@dataclass(frozen=True)
class GateResult:
    """What `earmark.gate` returns. It is true only when the gate passed."""

    checks: list[Check]
    limits: list[Limit]
    doubts: list[str]
    """Why the runs cannot show that nothing got worse: answers are missing, or groups too few."""
    notes: list[str]
    newcomers: list[str] = field(default_factory=list)
    """The systems that only the candidate has. They get no test and no limit."""
    dropped: list[str] = field(default_factory=list)
    """The systems that only the baseline has."""
    tolerance: float = 0.0
    """How much worse a figure could be without failing. For a rate, it is a fraction."""

    @property
    def status(self) -> Literal["pass", "fail", "inconclusive"]:
        if any(c["status"] == "fail" for c in self.checks) or not all(
            x["passed"] for x in self.limits
        ):
            return "fail"
        return "inconclusive" if self.doubts else "pass"

    def __bool__(self) -> bool:
        return self.status == "pass"

    def to_dict(self) -> dict[str, Any]:
        """What `earmark gate --json` prints."""
        return {"schema": SCHEMA, "status": self.status, "passed": bool(self), **asdict(self)}

    def __str__(self) -> str:
        return "\n".join([*self._lines(), _OUTCOMES[self.status]])

    def to_markdown(self) -> str:
        """For a pull request, or a job's summary."""
        shown = [check for check in self.checks if check["status"] != "pass" or not check["slice"]]
        columns = ["result", "system", "where", "metric", "baseline", "candidate", "change", "p"]
        grids = [
            Grid("Changes", columns, list(map(_check_row, shown)), labels=4),
            Grid(
                "Limits",
                [*columns[:3], "figure", "value", "limit"],
                list(map(_limit_row, self.limits)),
                labels=4,
            ),
        ]
        blocks = [f"**{_OUTCOMES[self.status]}**"]
        blocks += [f"#### {grid.title}\n\n{markdown_table(grid)}" for grid in grids if grid.rows]
        lines = [
            f"{_systems(check)}, {_where(check)}: {' '.join(map(str.strip, why))}"
            for check in shown
            if (why := list(_check_lines(check))[1:])
        ]
        if quiet := len(self.checks) - len(shown):
            lines.append(f"{counted(quiet, 'slice')} passed.")
        lines.append(self._tolerance_line())
        blocks.append(
            "\n".join(f"- {escape_markdown(x)}" for x in (*lines, *self.doubts, *self.notes))
        )
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _lines(self) -> Iterator[str]:
        for check in self.checks:
            if check["status"] != "pass" or not check["slice"]:
                yield from _check_lines(check)
        if quiet := sum(1 for c in self.checks if c["slice"] and c["status"] == "pass"):
            yield f"pass  {counted(quiet, 'slice')}"
        for x in self.limits:
            value = "unknown" if x["value"] is None else f"{x['value']:.6g}"
            mark = "pass" if x["passed"] else "FAIL"
            yield (
                f"{mark}  {x['system']}, {x['part']}, {x['condition']}: "
                f"{x['name']} is {value}, and the {x['bound']}imum is {x['limit']:g}"
                + ", which its interval straddles"
                * x["straddles"]
            )
        yield from (f"????  {doubt}" for doubt in self.doubts)
        yield self._tolerance_line()
        yield from (f"Note: {note}" for note in self.notes)

    def _tolerance_line(self) -> str:
        """The tolerance in the unit of each figure that was tested."""
        points = f"{self.tolerance * 100:g}"
        sizes = {
            "rate": f"{points} point" + "s" * (points != "1"),
            "seconds": f"{self.tolerance:g} s",
        }
        units = [check["unit"] for check in self.checks] or ["rate"]
        shown = dict.fromkeys(sizes.get(unit, f"{self.tolerance:g}") for unit in units)
        return f"The tolerance is {', or '.join(shown)}."


def _systems(check: Check) -> str:
    return " → ".join(dict.fromkeys((check["baseline_system"], check["candidate_system"])))


def _where(check: Check) -> str:
    where = f"{check['part']}, {check['condition']}"
    if check["slice"]:
        where += f", {' and '.join(check['slice'])} = {slice_name(check['slice'])}"
    return where


def _check_row(check: Check) -> list[str]:
    unit = check["unit"]
    return [
        "FAIL" if check["status"] == "fail" else check["status"],
        _systems(check),
        _where(check),
        words.metric_name(check["metric"], check["task"]),
        words.quantity(check["baseline"], unit),
        words.quantity(check["candidate"], unit),
        words.change(check["difference"], check["low"], check["high"], unit),
        words.bare_p(check["p"]),
    ]


def _limit_row(limit: Limit) -> list[str]:
    return [
        ("pass" if limit["passed"] else "FAIL") + " (unsure)" * limit["straddles"],
        limit["system"],
        f"{limit['part']}, {limit['condition']}",
        limit["name"],
        "unknown" if limit["value"] is None else f"{limit['value']:.4g}",
        f"at {'most' if limit['bound'] == 'max' else 'least'} {limit['limit']:g}",
    ]


def _check_lines(check: Check) -> Iterator[str]:
    unit = check["unit"]
    mark = {"pass": "pass", "fail": "FAIL", "inconclusive": "????"}[check["status"]]
    systems, where = _systems(check), _where(check)
    yield (
        f"{mark}  {systems}, {where}: {words.metric_name(check['metric'], check['task'])} "
        f"{words.quantity(check['baseline'], unit)} → {words.quantity(check['candidate'], unit)}, "
        f"change {words.change(check['difference'], check['low'], check['high'], unit)}, "
        f"{words.p_value(check['p'])}"
    )
    if check["tolerated"]:
        yield "      That is really worse, but within the tolerance."
    if check["status"] == "inconclusive":
        yield "      That is worse on these recordings, but the groups are too few to judge by."
    if check["status"] == "fail":
        if check["only_for"]:
            yield f"      That holds for these recordings of {check['only_for']} only."
        yield f"      {check['got_worse']:,} of {check['samples']:,} samples got worse. The worst:"
        for sample in check["worst"][: 3 if check["slice"] else _SHOWN]:
            before, after = (words.quantity(sample[key], unit) for key in ("baseline", "candidate"))
            yield f"        {sample['id']}: {before} → {after}"
