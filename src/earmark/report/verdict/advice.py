"""The decision in words that can be sent to someone who has not seen the tables."""

from collections.abc import Iterator, Sequence

from earmark.report.decision.shortlist import Contest
from earmark.report.document import Decision, Limit
from earmark.report.result.figures import (
    OPERATING,
    excluded_systems,
    few_groups,
    figures,
    has_sections,
)
from earmark.report.result.live import P50, P95, named, swept
from earmark.report.verdict.live import drawbacks
from earmark.report.wording import glossary, words
from earmark.tasks.registry import traits
from earmark.text.prose import listed

_MOST_CLOSE_CALLS = 2
"""How many close calls are spelled out under a sweep, where many settings lie near a limit."""


def sentences(contest: Contest, decision: Decision) -> Iterator[str]:
    """What to ship and why, then its drawbacks, the cheapest choice and any doubts."""
    yield " ".join([_choice(contest, decision), *_exclusions(contest, decision)])
    for part in contest.parts if decision["ship"] else ():
        label = f"{part['name']}: " * has_sections(contest.document)
        found = drawbacks(contest.document, part, decision["ship"] or "", contest.metric["name"])
        yield from (label + sentence for sentence in found)
    yield from cheapest(contest, decision)
    yield from _doubts(contest, decision)


def cheapest(contest: Contest, decision: Decision) -> Iterator[str]:
    """Which system on the shortlist costs least, and how much worse it could be."""
    bases = swept(contest.document)
    # A swept system stands here by its best setting.
    firsts = {bases.get(system, system): system for system in reversed(decision["shortlist"])}
    shortlist = [system for system in decision["shortlist"] if system in firsts.values()]
    prices = {
        s: price for s in shortlist if (price := contest.value(s, "cost_per_hour")) is not None
    }
    if len(prices) < 2 or contest.metric["name"].startswith("cost"):
        return
    cheap, runner_up, *_ = sorted(prices, key=prices.__getitem__)
    cost, next_cost = (_price(contest, decision, system) for system in (cheap, runner_up))
    if cost == next_cost and not any(prices.values()):
        return
    if cost == next_cost:
        tied = [s for s in prices if _price(contest, decision, s) == cost]
        yield f"{listed(tied)} cost the same, {cost}."
        return
    among = "of those with a known price" if len(prices) < len(shortlist) else "of these"
    yield (
        f"{cheap} is the {'cheaper' if len(prices) == 2 else 'cheapest'} {among}: {cost}, against "
        f"{next_cost} for {runner_up}.{_risk(contest, cheap, shortlist)}"
    )


def _choice(contest: Contest, decision: Decision) -> str:
    shortlist, ship = decision["shortlist"], decision["ship"]
    out = excluded_systems(decision)
    within = contest.candidates([system for system in contest.systems if system not in out])
    limited = " within your limits" * any(map(decision["criteria"].get, ("maximum", "minimum")))
    name = words.metric_name(contest.metric["name"], contest.task)
    where = f" {words.where(contest.condition)}" * (contest.condition != "clean")
    if len(out) == len(contest.systems):
        return "No system is within your limits."
    if not within:
        verb = glossary.verb(contest.metric["name"])
        return f"No decision: {name} {verb} unknown for every system{limited}."
    if not shortlist:
        return "No decision: the systems answered different samples, and each loses to another."
    if ship is None:
        tests = [t for t in contest.tests if {t["a"], t["b"]} <= set(shortlist)]
        cause = f"too close to call on {name}{where}"
        if contest.awaits_references:
            cause = f"not ranked on {name} until there are references"
        elif any(test["better"] for test in tests):
            cause = f"not clearly apart on {name}{where} over all the parts"
        elif not all(test["enough"] for test in tests):
            cause = f"tested on too little data to settle which is best on {name}{where}"
        also = f"{limited}, and" * bool(limited)
        return f"Choose between {named(contest.document, shortlist)}: they are{also} {cause}."
    standing = f"the {_best(contest)}{where}{limited}"
    if len(within) == 1:
        standing = f"the only one{limited or ' that could be ranked'}"
        if len(contest.systems) == 1:
            standing = f"it is{limited}" if limited else "it is the only system that was tested"
    if len(within) > 1 and (few := few_groups(contest.tests)):
        standing += f", on these recordings of {few}"
    priced = decision["volume"] is not None
    return f"Ship {ship}: {standing}{f', at {_price(contest, decision, ship)}' * priced}."


def _best(contest: Contest) -> str:
    name = contest.metric["name"]
    if name in (*OPERATING, P50, P95):
        return "cheapest" if name.startswith("cost") else "fastest"
    if name in traits(contest.task).accuracy_metrics:
        return "most accurate"
    return f"best on {words.metric_name(name, contest.task)}"


def _price(contest: Contest, decision: Decision, system: str) -> str:
    monthly = decision["volume"] is not None
    cost = decision["monthly_cost"][system] if monthly else contest.value(system, "cost_per_hour")
    if not cost:
        return "an unknown cost" if cost is None else "no charge"
    if monthly:
        return f"about {words.round_dollars(cost)} a month"
    return f"{words.dollars(cost)} an audio hour"


def _risk(contest: Contest, cheap: str, shortlist: Sequence[str]) -> str:
    """A sentence on how much worse `cheap` could be, from the far ends of its gaps' intervals."""
    sign, worst = 1 if contest.metric["better"] == "lower" else -1, []
    for rival in (system for system in shortlist if system != cheap):
        for test in contest.between(cheap, rival):
            turned = sign if test["a"] == cheap else -sign
            if (end := test["high"] if turned > 0 else test["low"]) is None:
                if cheap == shortlist[0]:
                    return " It also leads on these samples."
                return " There is too little data to say how much worse it could be."
            worst.append((turned * end, rival))
    if not worst:
        return ""
    (most, rival), name = max(worst), words.metric_name(contest.metric["name"], contest.task)
    if most <= 0:
        return f" Its {name} is no worse."
    return (
        f" Its {name} could be up to {words.size(most, contest.metric)} worse than that of {rival}."
    )


def _exclusions(contest: Contest, decision: Decision) -> Iterator[str]:
    causes: dict[str, dict[str, None]] = {}
    for entry in decision["excluded"]:
        topic = words.topic(entry["limit"], contest.task)
        unknown = ", which is unknown" * (entry["value"] is None)
        causes.setdefault(entry["system"], {})[topic + unknown] = None
    alike: dict[str, list[str]] = {}
    for system, topics in causes.items():
        alike.setdefault(" and on ".join(sorted(topics, key=lambda t: "," in t)), []).append(system)
    for topics_text, systems in alike.items():
        verb = "is" if len(systems) == 1 else "are"
        yield f"{named(contest.document, systems)} {verb} out on {topics_text}."


def _doubts(contest: Contest, decision: Decision) -> Iterator[str]:
    """What could change the decision."""
    surely_out = {x["system"] for x in decision["limits"] if not (x["passed"] or x["straddles"])}
    shortlist = decision["shortlist"]
    if decision["ship"] and contest.unreferenced:
        yield f"The accuracy of {decision['ship']} is unknown until there are references."
    close = [
        limit
        for limit in decision["limits"]
        if limit["straddles"] and limit["system"] not in surely_out
        if limit["system"] in shortlist or not limit["passed"]
    ]
    if "curves" in contest.document and len(close) > _MOST_CLOSE_CALLS + 1:
        close.sort(key=lambda limit: limit["system"] not in shortlist)
        yield from (_close_call(contest, limit) for limit in close[:_MOST_CLOSE_CALLS])
        yield f"The decision table marks {len(close) - _MOST_CLOSE_CALLS} more figures as unsure."
    else:
        yield from (_close_call(contest, limit) for limit in close)
    for system in shortlist:
        coverage = min(result["coverage"] for result in contest.results[system])
        if coverage < 1:
            yield f"{system} answered only {int(coverage * 1000) / 10:g}% of the samples."
    criteria = decision["criteria"]
    wanted = [decision["metric"], *criteria.get("maximum", ())]
    if decision["volume"] is not None or any("cost" in name for name in wanted):
        free = [
            system
            for system in shortlist
            if system not in criteria.get("prices", ())
            and figures(contest.results[system][0])["cost_per_hour"]["value"] == 0
        ]
        if free:
            yield (
                f"{named(contest.document, free)} {'is' if len(free) == 1 else 'are'} counted as "
                "free. To count your own machines, give a price with --price."
            )


def _close_call(contest: Contest, limit: Limit) -> str:
    def write(value: float | None) -> str:
        return words.named_quantity(value, limit["name"], contest.document)

    reaches_up = limit["passed"] == (limit["bound"] == "max")
    end = limit["high"] if reaches_up else limit["low"]
    where = f" {words.where(limit['condition'])}" * (limit["condition"] != "clean")
    system, bar = limit["system"], write(limit["limit"])
    name = words.metric_name(limit["name"], contest.task)
    verb = glossary.verb(limit["name"])
    figure = f"its {name}{where} {verb} {words.at_least(limit)}{write(limit['value'])}"
    bar = f"your {'limit' if limit['bound'] == 'max' else 'minimum'} of {bar}"
    if end is None:
        side = "meets" if limit["passed"] else "misses"
        return f"{system} {side} {bar}, but on too little data to be sure: {figure}."
    side = "may miss" if limit["passed"] else "may yet meet"
    reach = f"could be as {'high' if reaches_up else 'low'} as {write(end)}"
    return f"{system} {side} {bar}: {figure}, and {'they' if verb == 'are' else 'it'} {reach}."
