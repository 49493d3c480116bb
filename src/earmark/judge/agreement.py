"""Agreement between two sources of labels, as counts that add up: judge and people, or raters."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from earmark.data.sample import Sample
from earmark.judge.fusion import LABELS, question_key
from earmark.stats.intervals import Estimate, estimate
from earmark.stats.metric import Floats, Ints, Metric, divide, ratio

COLUMNS = (
    "agreed",
    "rated",
    *(f"truth_{label}" for label in LABELS),
    *(f"said_{label}" for label in LABELS),
)
SHARE = ratio("share", "part", "whole", "higher")
"""For rows that hold a part and a whole."""


def tally(truth: Sequence[str], predicted: Sequence[str | None]) -> dict[str, float]:
    """One pair's `COLUMNS`. The pair has a weight of one, shared among its raters and verdicts.

    None in `predicted` is a verdict that could not be read, which agrees with nobody.
    """
    if not truth:
        return {}
    ours, theirs = (
        [side.count(label) / len(side) for label in LABELS] for side in (truth, predicted)
    )
    agreed = sum(a * b for a, b in zip(ours, theirs, strict=True))
    return dict(zip(COLUMNS, (agreed, 1.0, *ours, *theirs), strict=True))


def tally_raters(labels: Sequence[str]) -> dict[str, float]:
    """One pair's `COLUMNS` for each rater against every other, or none if it has a single rater.

    Both sides then have the same label shares, so `kappa` of these counts is Fleiss's.
    """
    if len(labels) < 2:
        return {}
    alike = sum(labels.count(label) - 1 for label in labels)
    return tally(labels, labels) | {"agreed": alike / (len(labels) * (len(labels) - 1))}


def accuracy(name: str = "accuracy", prefix: str = "") -> Metric:
    """The share of labels that agree, over `COLUMNS` whose names start with `prefix`."""
    return ratio(name, f"{prefix}agreed", f"{prefix}rated", "higher")


def kappa(name: str = "kappa", prefix: str = "") -> Metric:
    """Cohen's kappa: agreement beyond what chance would give, from each side's label shares."""
    counts = tuple(prefix + column for column in COLUMNS)
    return Metric(name, counts, _kappa, "higher", (-1.0, 1.0), "number")


def _kappa(sums: Floats) -> Floats:
    shares = divide(sums, sums[..., 1, None])
    truth, predicted = np.split(shares[..., 2:], 2, axis=-1)
    by_habit = (truth * predicted).sum(axis=-1)
    return divide(shares[..., 0] - by_habit, (1 - by_habit).round(12))


def human_labels(sample: Sample, question: str) -> list[str]:
    """What each person who answered this question said of the pair."""
    given = sample.fields.get(question) or []
    return [given] if isinstance(given, str) else list(given)


def among_raters(samples: Iterable[Sample], questions: Sequence[str]) -> dict[str, float]:
    """The raters' accuracy and kappa against each other, under the names of the judge's metrics."""
    sums: dict[str, Floats] = {}
    for sample in samples:
        for question in questions:
            if counts := tally_raters(human_labels(sample, question)):
                sums[question] = np.array([counts[c] for c in COLUMNS]) + sums.get(question, 0)
    found = {}
    for question, total in sums.items():
        found[question_key("accuracy", question)] = float(total[0] / total[1])
        if not np.isnan(beyond := _kappa(total)):  # It has no value if all labels are the same.
            found[question_key("kappa", question)] = float(beyond)
    return found


def prompt_groups(samples: Sequence[Sample]) -> Ints:
    """A number for each pair's prompt. Pairs on one prompt are resampled together."""
    prompts = [sample.fields["prompt_id"] for sample in samples]
    return np.unique(prompts, return_inverse=True)[1]


def by_prompt(
    metric: Metric, counts: Sequence[Mapping[str, float]], samples: Sequence[Sample]
) -> Estimate:
    """A figure and its interval, from one row of counts for each pair."""
    rows = [[row.get(name, 0) for name in metric.counts] for row in counts]
    return estimate(metric, np.array(rows, np.float64), prompt_groups(samples))


def share_by_prompt(rows: Sequence[tuple[float, float]], samples: Sequence[Sample]) -> Estimate:
    """A share and its interval, from each pair's part and whole."""
    return estimate(SHARE, np.array(rows, np.float64), prompt_groups(samples))
