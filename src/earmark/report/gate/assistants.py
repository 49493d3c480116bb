"""Gates an assistant, whose win rate means something only beside the same opponents."""

from collections.abc import Iterator

from earmark.errors import InputError
from earmark.report.document import Document, of_assistants
from earmark.report.gate.matching import systems_of
from earmark.text.prose import listed


def gates_an_assistant(
    baseline: Document, candidate: Document, old: str | None, new: str | None
) -> bool:
    """Whether the gate is on an assistant: the runs judged some, and no judge is named.

    Raises `InputError` if only the candidate has figures for assistants.
    """
    judges = {*systems_of(baseline), *systems_of(candidate)}
    if not (old or new) or judges & {old, new} or "assistants" not in candidate:
        return False
    if "assistants" not in baseline:
        raise InputError(
            "The baseline has no figures for assistants. If an older earmark judged them, repeat "
            "its command, which reuses the stored verdicts."
        )
    return True


def assistant_hint(candidate: Document) -> Iterator[str]:
    """How to gate an assistant, for a user who is gating the judge and may not mean to."""
    if names := systems_of(of_assistants(candidate)):
        yield (
            "This gate is on the judge. For one on an assistant, name it: "
            f"--candidate-system {listed(names, 'or')}."
        )


def check_opponents(baseline: Document, candidate: Document, old: str, new: str) -> Iterator[str]:
    """A note on opponents whose replies changed. Raises `InputError` if they are not the same."""
    before, after = (
        {r["system"]: r.get("replies") for r in run["results"] if not r["slice"]}
        for run in (baseline, candidate)
    )
    # The two may also have met each other.
    met = {old if name == new else name for name in before if name != old}
    if met != after.keys() - {new}:
        raise InputError(
            f"These runs cannot be compared: {old} met {listed(sorted(before.keys() - {old}))}, "
            f"and {new} met {listed(sorted(after.keys() - {new}))}. Keep the opponents the same."
        )
    others = [name for name in after if name not in (old, new)]
    if changed := [n for n in others if before[n] and after[n] and before[n] != after[n]]:
        yield (
            f"The judged replies of {listed(changed)} differ between the runs too. "
            f"That can move the win rate of {new}, or hide a loss."
        )
