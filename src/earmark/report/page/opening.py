"""The page's first screen: what was tested, when, and what to do about it."""

from dataclasses import dataclass
from datetime import UTC, datetime

from earmark.report.decision.shortlist import view_to_decide_on
from earmark.report.document import Document, of_means
from earmark.report.result.figures import has_sections
from earmark.report.wording import glossary, words
from earmark.text.prose import counted


@dataclass(frozen=True, slots=True)
class Opening:
    title: str
    facts: list[str]
    """The date, and the size of the data."""
    headline: str
    advice: list[str]
    """The rest of the decision, which comes before its table."""
    findings: list[str]
    by_part: bool
    """The findings are shown under each part's name instead."""
    glossary: str


def opening(document: Document) -> Opening:
    """The title, the facts and the verdict, as the first screen arranges them."""
    decision, verdict = document.get("decision"), document["verdict"]
    decided = decision["sentences"] if decision and decision["criteria"] else []
    by_part = has_sections(document) and "plan" not in document and "assistants" not in document
    if by_part:
        one_mean = len(of_means(document)["parts"]) == 1
        verdict = decided or (verdict[:1] if one_mean else ["The verdict, part by part"])
    headline, *rest = verdict or ["The figures"]
    split = max(len(decided) - 1, 0)
    return Opening(
        title=document.get("title", "Voice models compared"),
        facts=_facts(document),
        headline=headline,
        advice=rest[:split],
        findings=rest[split:],
        by_part=by_part,
        glossary=_glossary(document),
    )


def _facts(document: Document) -> list[str]:
    day = datetime.fromisoformat(document["created"]) if document["created"] else datetime.now(UTC)
    facts, view = [f"{day.day} {day:%B %Y}"], view_to_decide_on(document)
    if not (results := [result for result in view["results"] if not result["slice"]]):
        return facts
    several = len(view["parts"]) > 1
    if hours := [part["hours"] for part in view["parts"] if part.get("hours")]:
        # Parts may share their audio, so their hours cannot be added up.
        facts.append(_length(max(filter(None, hours))) + " in the largest part" * several)
    if several:
        facts.append(counted(len(view["parts"]), "part"))
    else:
        fullest = max(results, key=lambda result: result["scored"])
        facts.append(
            counted(view["parts"][0]["samples"], "sample" if view is document else "prompt")
        )
        if fullest["resampled"] not in ("sample", "prompt_id"):
            facts.append(words.groups(fullest["groups"], fullest["resampled"]))
    systems = {result["system"] for result in results if result.get("role") != "control"}
    return [*facts, counted(len(systems), "system" if view is document else "assistant")]


def _length(hours: float) -> str:
    if hours >= 1:
        return f"{hours:,.{1 if hours < 100 else 0}f} hours of audio"
    short = f"{hours * 60:.0f} minutes" if hours >= 1 / 30 else f"{hours * 3600:.0f} seconds"
    return f"{hours:.1g} hours of audio ({short})" if hours >= 0.01 else f"{short} of audio"


def _glossary(document: Document) -> str:
    """The definitions of the figures that the first screen names."""
    decision, parts = document.get("decision"), view_to_decide_on(document)["parts"]
    text = " ".join(document["verdict"])
    named = [(part["metrics"][0]["name"], part["task"]) for part in parts]
    for part in parts:
        keys = [metric["name"] for metric in part["metrics"]]
        named += [(k, part["task"]) for k in keys if words.metric_name(k, part["task"]) in text]
        named += [(x["name"], part["task"]) for x in (decision["limits"] if decision else ())]
    meanings = {key: glossary.meaning(key, kind) for key, kind in reversed(named)}
    return " ".join(filter(None, map(meanings.get, dict.fromkeys(key for key, _ in named))))
