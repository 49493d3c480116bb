"""Lines up two runs sample by sample, and refuses those that cannot be compared."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.errors import InputError, suggest
from earmark.report.document import Document
from earmark.report.result.evidence import Evidence, seal, unpack
from earmark.stats.metric import Ints
from earmark.tasks.registry import TaskUnavailableError
from earmark.text.prose import counted, listed


@dataclass(frozen=True, slots=True)
class MatchedPart:
    """One part of both runs. Row i of each is the same sample."""

    part: str
    baseline: Evidence
    candidate: Evidence
    baseline_rows: Ints
    candidate_rows: Ints
    notes: list[str]


def systems_of(document: Document) -> list[str]:
    return list(dict.fromkeys(result["system"] for result in document["results"]))


def pair_systems(
    baseline: Document, candidate: Document, old: str | None, new: str | None
) -> list[tuple[str, str]]:
    """Each baseline system with the candidate system that takes its place.

    `old` and `new` are the names that the user gave. Raises `InputError` if there is no pair.
    """
    olds, news = systems_of(baseline), systems_of(candidate)
    for role, name, names in (("baseline", old, olds), ("candidate", new, news)):
        if not names:
            raise InputError(f"The {role} holds no results. Was it a dry run?")
        if name is not None and name not in names:
            raise InputError(f"The {role} has no system {name!r}. {suggest(name, names)}")
    olds, news = [old] if old else olds, [new] if new else news
    if len(olds) == len(news) == 1:
        return [(olds[0], news[0])]
    if shared := [name for name in news if name in olds]:
        return [(name, name) for name in shared]
    raise InputError(
        f"The baseline has {listed(olds)}, and the candidate has {listed(news)}: none is in both. "
        "Say which to compare, with --baseline-system and --candidate-system."
    )


def unpaired(
    baseline: Document, candidate: Document, pairs: Sequence[tuple[str, str]]
) -> tuple[list[str], list[str]]:
    """The systems that only the candidate has, and those that only the baseline has."""
    olds, news = systems_of(baseline), systems_of(candidate)
    paired = {name for pair in pairs for name in pair}
    return (
        [name for name in news if name not in (*olds, *paired)],
        [name for name in olds if name not in (*news, *paired)],
    )


def evidence_of(document: Document, name: str) -> dict[str, Evidence]:
    """Each part's evidence. Raises `InputError` if the result was damaged or edited."""
    advice = "Give the gate the output of --json as it was written."
    try:
        found = {p["name"]: unpack(p["task"], p["evidence"]) for p in document["parts"]}
        intact = {evidence.seal for evidence in found.values()} == {seal(document)}
    except TaskUnavailableError as error:
        raise InputError(f"{name}: {error}") from error
    except (InputError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{name}: its evidence is missing or damaged. {advice}") from error
    if document["results"] and not intact:
        raise InputError(f"{name} was edited: its figures are not those of its run. {advice}")
    return found


def matches(
    baseline: Mapping[str, Evidence], candidate: Mapping[str, Evidence], *, overlap: bool
) -> Iterator[MatchedPart]:
    """Each part of the baseline, matched with the candidate's by the samples' ids.

    Raises `InputError` if the data or the scoring differs. With `overlap`, the runs need only share
    some samples.
    """
    for name, old in baseline.items():
        if (new := candidate.get(name)) is None:
            raise _refusal(f"the baseline has {name}, and the candidate has {', '.join(candidate)}")
        conditions = {condition for _, condition in new.counts}
        if lost := sorted({condition for _, condition in old.counts} - conditions):
            raise _refusal(f"the candidate has no {name} results under {listed(lost)}")
        _check_scoring(old, new)
        yield _match(name, old, new, overlap)


def normalizer_warning(baseline: Document, candidate: Document) -> Iterator[str]:
    """A warning if the runs were normalised by two versions of the rules."""
    old, new = (_rules_version(document) for document in (baseline, candidate))
    if old != new:
        older = "baseline" if old < new else "candidate"
        yield (
            f"The normaliser's rules differ: the baseline has version {old}, and the candidate "
            f"version {new}. Some of a change may come from the rules, and they can hide one too. "
            f"Score the {older} again, which makes no request: repeat its command, or use "
            "`earmark report RUN --normalizer standard --json`."
        )


def cer_warning(baseline: Document, candidate: Document) -> Iterator[str]:
    """A warning if only one run counted the characters of a number as those of its words."""
    old, new = (
        any("|cer:spelled" in result["signature"] for result in document["results"])
        for document in (baseline, candidate)
    )
    if old != new:
        older = "baseline" if new else "candidate"
        yield (
            f"CER is not comparable where there are numbers: the {older} counted their digits, "
            "and the other run their words. Repeat its command, which makes no request."
        )


def _rules_version(document: Document) -> int:
    """The first release, whose rules are version 1, wrote none in its signatures."""
    signatures = "|".join(result["signature"] for result in document["results"])
    found = re.search(r"normalizer_version:(\d+)", signatures)
    return int(found[1]) if found else 1


def _check_scoring(old: Evidence, new: Evidence) -> None:
    before, after = (
        {"task": e.task.kind, "protocol": e.task.protocol, **e.task.signature()} for e in (old, new)
    )
    if old.task.live_mode != new.task.live_mode:
        modes = [
            f"--live {mode}" if mode else "a batch run"
            for mode in (old.task.live_mode, new.task.live_mode)
        ]
        raise _refusal(f"the baseline is {modes[0]}, and the candidate is {modes[1]}")
    # Both tasks were made anew, so their rules are today's. `other_rules` reads the stored ones.
    for key in {**before, **after}:
        if before.get(key) != after.get(key):
            raise _refusal(
                f"their {key} differs ({before.get(key, 'none')} in the baseline, "
                f"{after.get(key, 'none')} in the candidate)"
            )
    # A metric that only one run has, as from a newer earmark, is not tested.
    theirs = {metric.name: metric.counts for metric in old.task.metrics}
    if any(theirs.get(metric.name, metric.counts) != metric.counts for metric in new.task.metrics):
        raise _refusal("they count different things: their labels or task settings differ")


def _match(part: str, old: Evidence, new: Evidence, overlap: bool) -> MatchedPart:
    place = {name: index for index, name in enumerate(new.ids)}
    pairs = [(index, place[name]) for index, name in enumerate(old.ids) if name in place]
    notes = []
    if len(pairs) < max(len(old.ids), len(new.ids)):
        shared = (
            f"{len(pairs):,} samples are in both, of {len(old.ids):,} in the baseline "
            f"and {len(new.ids):,} in the candidate"
        )
        if not pairs or not overlap:
            hint = ". --overlap compares just those" if pairs else ""
            raise _refusal(f"they are on different data. In {part}, {shared}{hint}")
        notes.append(f"In {part}, {shared}. Only those were compared.")
    if changed := [old.ids[i] for i, j in pairs if old.truths[i] != new.truths[j]]:
        raise _refusal(
            f"they are on different data. The truth or language differs for {_some(changed)}. "
            "If references were corrected, add --references FILE, which scores both runs' stored "
            "replies against them. Without the store, make a new baseline"
        )
    for condition in old.audio.keys() & new.audio.keys():
        before, after = old.audio[condition], new.audio[condition]
        if changed := [old.ids[i] for i, j in pairs if "" != before[i] != after[j] != ""]:
            raise _refusal(
                f"they are on different data. The {condition} audio differs for {_some(changed)}"
            )
    rows = np.array(pairs, dtype=np.intp)
    return MatchedPart(part, old, new, rows[:, 0], rows[:, 1], notes)


def _some(ids: Sequence[str]) -> str:
    return f"{counted(len(ids), 'sample')}, such as {ids[0]!r}"


def _refusal(cause: str) -> InputError:
    return InputError(f"These runs cannot be compared: {cause}.")
