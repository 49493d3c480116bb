"""The decision as a table: each system's figures beside the user's limits."""

from earmark.report.decision.shortlist import Contest, view_to_decide_on
from earmark.report.document import Decision, Document, Limit
from earmark.report.result.figures import excluded_systems, figures
from earmark.report.tables.grid import Grid
from earmark.report.wording import words


def decision_table(document: Document) -> Grid | None:
    """The table, or None if the user gave no criteria, when it would repeat the ranking."""
    decision = document.get("decision")
    if decision is None or not decision["criteria"]:
        return None
    metric, _, condition = decision["criteria"].get("metric", decision["metric"]).partition("@")
    contest = Contest(view_to_decide_on(document), metric, condition)
    out = excluded_systems(decision)
    ordered = dict.fromkeys([*contest.in_order(contest.systems), *contest.systems])
    systems = sorted(ordered, key=lambda s: (s not in decision["shortlist"], s in out))

    def write(value: float | None, name: str) -> str:
        return words.named_quantity(value, name, contest.document)

    columns: dict[str, dict[str, str]] = {}
    for system in systems:
        for result in contest.results[system]:
            heading = _heading(contest, metric, result["part"], result["condition"])
            found = figures(result)[metric]
            shown = words.at_least(found) + write(found["value"], metric)
            columns.setdefault(heading, {})[system] = shown
    for x in decision["limits"]:
        heading = _heading(contest, x["name"], x["part"], x["condition"])
        columns.pop(heading, None)
        heading += (
            f", at {'most' if x['bound'] == 'max' else 'least'} {write(x['limit'], x['name'])}"
        )
        shown = words.at_least(x) + write(x["value"], x["name"]) + _mark(x)
        columns.setdefault(heading, {})[x["system"]] = shown
    if decision["volume"] is not None and all(
        x["name"] != "monthly_cost" for x in decision["limits"]
    ):
        costs = decision["monthly_cost"].items()
        columns["monthly cost"] = {system: write(cost, "monthly_cost") for system, cost in costs}
    rows = [
        [system, _status(contest, decision, system), *(c.get(system, "") for c in columns.values())]
        for system in systems
    ]
    return Grid("Decision", ["system", "decision", *columns], rows, _note(decision), labels=2)


def _heading(contest: Contest, name: str, part: str, condition: str) -> str:
    parts = {p["name"]: p for p in contest.document["parts"]}
    places = [part] * (len(parts) > 1) + [condition] * (condition != "clean")
    return words.metric_name(name, parts[part]["task"]) + f" ({', '.join(places)})" * bool(places)


def _mark(limit: Limit) -> str:
    marks = ["out"] * (not limit["passed"]) + ["unsure"] * limit["straddles"]
    return f" ({', '.join(marks)})" if marks else ""


def _status(contest: Contest, decision: Decision, system: str) -> str:
    broken = [entry["limit"] for entry in decision["excluded"] if entry["system"] == system]
    if broken:
        topics = dict.fromkeys(words.topic(key.partition("@")[0], contest.task) for key in broken)
        return f"out on {', '.join(topics)}"
    if system in decision["shortlist"]:
        return "ship" if decision["ship"] else "shortlist"
    return "beaten" if contest.in_order([system]) else "not ranked"


def _note(decision: Decision) -> str:
    notes = []
    if any(limit["straddles"] for limit in decision["limits"]):
        notes.append(
            "Unsure means that the figure's 95% interval reaches the other side of the limit."
        )
    if volume := decision["volume"]:
        notes.append(f"A month is {volume:,.10g} hours of audio like these samples.")
    return " ".join(notes)
