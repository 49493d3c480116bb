"""Why a run does not compare with the published figures that stand beside it."""

from collections.abc import Iterator, Sequence

from earmark.tasks.part import Part
from earmark.text.prose import listed


def caveat(parts: Sequence[Part], condition: str) -> str:
    """For one part, or all those of a mean, ranked under `condition`. Empty if it compares."""
    reasons = [reason for part in parts for reason in _scoring(part)]
    if condition != "clean":
        reasons.append(f"they are for clean audio, and not {condition}")
    have = sum(len(part.samples) for part in parts)
    whole = sum(part.basis.samples or len(part.samples) for part in parts)
    if any(part.basis.samples for part in parts):
        reasons.insert(0, f"it has a draw of {have:,} samples, and not all {whole:,}")
    sentences = []
    if reasons:
        sentences.append(
            f"This run does not compare with them: {'; '.join(dict.fromkeys(reasons))}."
        )
    if flags := list(dict.fromkeys(flag for part in parts for flag in part.basis.unchecked)):
        sentences.append(
            f"The published figures hold only if the data from {listed(flags)} is the suite's "
            "own, whole and unchanged."
        )
    return " ".join(sentences)


def _scoring(part: Part) -> Iterator[str]:
    basis, task = part.basis, part.task
    if basis.protocols and task.protocol not in basis.protocols:
        wanted = basis.protocols[0]
        yield (
            f"they do not follow --protocol {task.protocol}"
            if wanted == "default"
            else f"they follow --protocol {wanted}"
        )
    settings = task.settings()
    for name, usual in basis.settings.items():
        # No suite names a grader, so the user's is no departure from it.
        if name != "grader" and (settings[name] or None) != (usual or None):
            yield f"its setting `{name}` is not the suite's"
