"""What to ship: the systems within the limits that no other such system really beats.

It is worked out from the result alone, so other limits need no scoring and no replies.
"""

from collections.abc import Iterator, Sequence

from earmark.report.decision.criteria import Criteria
from earmark.report.decision.limits import limits
from earmark.report.document import (
    Bound,
    Comparison,
    Decision,
    Document,
    Excluded,
    Limit,
    MetricInfo,
    PartInfo,
    Result,
    of_assistants,
)
from earmark.report.result.figures import (
    OPERATING,
    figures,
    has_no_references,
    lacks_references,
    opponent,
    shippable,
    winner,
)
from earmark.stats.intervals import ALPHA


def view_to_decide_on(document: Document) -> Document:
    """The figures to decide on: the assistants', unless people's labels rank the judges."""
    of_judges = "assistants" not in document or any(part["ranks"] for part in document["parts"])
    return document if of_judges else of_assistants(document)


class Contest:
    """The systems that could be shipped, in the metric and parts that the decision goes by."""

    def __init__(self, document: Document, metric: str, condition: str) -> None:
        self.document = document
        ranked = [part for part in document["parts"] if part["ranks"]]
        name = metric or ranked[0]["metrics"][0]["name"]
        self.parts = [part for part in ranked if _metric(part, name)]
        self.parts = [p for p in self.parts if not condition or condition in p["conditions"]]
        self.metric = _metric(self.parts[0], name) or OPERATING[name]
        self.task = self.parts[0]["task"]
        self.condition = condition or self.parts[0]["conditions"][0]
        places = {(part["name"], condition or part["conditions"][0]) for part in self.parts}
        whole = shippable([r for r in document["results"] if not r["slice"]])
        self.systems = list(dict.fromkeys(result["system"] for result in whole))
        self.results: dict[str, list[Result]] = {system: [] for system in self.systems}
        """Each system's result in each of the parts that it could do."""
        for result in whole:
            if (result["part"], result["condition"]) in places:
                self.results[result["system"]].append(result)
        self.tests = [
            test
            for test in document["comparisons"]
            if (test["part"], test["condition"]) in places
            and (test["metric"], test["slice"]) == (name, {})
        ]

    @property
    def unreferenced(self) -> bool:
        """Whether no sample has a reference, so that no system's accuracy is known."""
        return all(map(has_no_references, self.parts))

    @property
    def awaits_references(self) -> bool:
        """Whether the metric needs references, and there are none."""
        return all(lacks_references(part, self.metric["name"]) for part in self.parts)

    def candidates(self, systems: Sequence[str]) -> list[str]:
        """The systems that can be ranked, the best first. Without references, all that answered."""
        if self.awaits_references:
            return [s for s in systems if any(result["coverage"] for result in self.results[s])]
        return self.in_order(systems)

    def value(self, system: str, name: str, volume: float | None = None) -> float | None:
        """The mean of a figure over the parts. None if it is unknown in any."""
        values = [figures(result, volume)[name]["value"] for result in self.results[system]]
        known = [value for value in values if value is not None]
        return sum(known) / len(known) if len(known) == len(self.parts) else None

    def in_order(self, systems: Sequence[str]) -> list[str]:
        """The systems whose metric is known, the best first."""
        sign = 1 if self.metric["better"] == "lower" else -1
        values = {system: self.value(system, self.metric["name"]) for system in systems}
        known = {system: sign * value for system, value in values.items() if value is not None}
        return sorted(known, key=known.__getitem__)

    def between(self, a: str, b: str) -> list[Comparison]:
        return [test for test in self.tests if {test["a"], test["b"]} == {a, b}]

    def beats(self, a: str, b: str) -> bool:
        """Whether a is really better than b in some part, and really worse in none.

        The p-value is corrected for the number of parts.
        """
        if not (tests := self.between(a, b)):
            return self._cheaper_by_list(a, b)
        won = (t for t in tests if winner(t) == a and t["p"] * len(self.parts) < ALPHA)
        return any(won) and not any(winner(test) == opponent(test, a) for test in tests)

    def _cheaper_by_list(self, a: str, b: str) -> bool:
        """Whether a's price is below b's. A user's price is exact, and needs no test."""
        if self.metric["name"] != "cost_per_hour":
            return False
        ours, theirs = (figures(self.results[system][0])["cost_per_hour"] for system in (a, b))
        return None not in (ours["high"], theirs["low"]) and (ours["high"] or 0) < (
            theirs["low"] or 0
        )


def contest_of(document: Document, criteria: Criteria) -> Contest | None:
    """The contest to decide, or None if nothing is ranked.

    It is also None for a run of several parts, or of assistants, unless criteria are given.
    """
    view = view_to_decide_on(document)
    ranked = [part for part in view["parts"] if part["ranks"]]
    unasked = not criteria.given() and (len(view["parts"]) > 1 or view is not document)
    if not ranked or not view["results"] or unasked:
        return None
    return Contest(view, criteria.metric_name, criteria.condition)


def decide(contest: Contest, criteria: Criteria) -> Decision:
    """The decision, without its sentences."""
    held, excluded = list[Limit](), list[Excluded]()
    for key, found in _checked_limits(contest, criteria):
        held += found
        for system in contest.systems:
            own = [limit for limit in found if limit["system"] == system]
            # A system that lacks the figure, as in a part that it cannot do, is out too.
            broken = [limit["value"] for limit in own if not limit["passed"]] if own else [None]
            excluded += [Excluded(system=system, limit=key, value=value) for value in broken[:1]]
    out = {entry["system"] for entry in excluded}
    within = contest.candidates([system for system in contest.systems if system not in out])
    shortlist = [b for b in within if not any(contest.beats(a, b) for a in within if a != b)]
    monthly = {s: contest.value(s, "monthly_cost", criteria.volume) for s in contest.systems}
    return Decision(
        metric=contest.metric["name"],
        ship=shortlist[0] if len(shortlist) == 1 else None,
        shortlist=shortlist,
        excluded=excluded,
        monthly_cost={s: None if cost is None else round(cost, 6) for s, cost in monthly.items()},
        volume=criteria.volume,
        condition=contest.condition,
        parts=[part["name"] for part in contest.parts],
        limits=held,
        criteria=criteria.given(),
        sentences=[],
    )


def _checked_limits(contest: Contest, criteria: Criteria) -> Iterator[tuple[str, list[Limit]]]:
    bounds: tuple[Bound, Bound] = "max", "min"
    for bound, wanted in zip(bounds, (criteria.maximum, criteria.minimum), strict=True):
        for key, limit in wanted.items():
            found = limits(contest.document, contest.systems, bound, key, limit, criteria.volume)
            yield key, list(found)


def _metric(part: PartInfo, name: str) -> MetricInfo | None:
    if "live" in part and name.startswith("latency"):
        return None
    return next((m for m in part["metrics"] if m["name"] == name), OPERATING.get(name))
