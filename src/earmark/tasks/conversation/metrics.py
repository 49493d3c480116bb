"""The metrics of a conversation, and what both sides must hold for each."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from earmark.stats.metric import Floats, Metric, Unit, divide

WORDS, SPEAKERS, TIMES, WORD_TIMES = "words", "speakers", "times", "word times"


class MetricDefinition(NamedTuple):
    """A metric is the count `KEY_errors` over the count of its units."""

    name: str
    """As tables write it."""
    units: str
    needs: frozenset[str]
    most: float = math.inf
    """1 for a share. A rate that counts what was added has no cap."""
    unit: Unit = "rate"


_WHO_SAID, _WHO_WHEN = frozenset({WORDS, SPEAKERS}), frozenset({SPEAKERS, TIMES})
DEFINITIONS = {
    "cpwer": MetricDefinition("cpWER", "attributed_words", _WHO_SAID),
    "der": MetricDefinition("DER", "speech", _WHO_WHEN),
    "wer": MetricDefinition("WER", "words", frozenset({WORDS})),
    "tcpwer": MetricDefinition("tcpWER", "timed_words", _WHO_SAID | _WHO_WHEN),
    "wder": MetricDefinition("WDER", "aligned_words", _WHO_SAID, 1),
    "jer": MetricDefinition("JER", "speakers", _WHO_WHEN, 1),
    "speaker_count_error": MetricDefinition(
        "speaker count error", "recordings", frozenset({SPEAKERS}), unit="number"
    ),
    "word_time_error": MetricDefinition(
        "word-time error", "matched_words", frozenset({WORDS, WORD_TIMES}), unit="seconds"
    ),
    "cpwer_words": MetricDefinition("cpWER from wrong words", "attributed_words", _WHO_SAID),
    "cpwer_speakers": MetricDefinition("cpWER from wrong speakers", "attributed_words", _WHO_SAID),
    "der_missed": MetricDefinition("missed speech", "speech", _WHO_WHEN, 1),
    "der_false_alarm": MetricDefinition("false alarm", "speech", _WHO_WHEN),
    "der_confusion": MetricDefinition("speaker confusion", "speech", _WHO_WHEN, 1),
}


def possible(held: Collection[str]) -> list[str]:
    """The keys of the metrics for which a side holds enough."""
    return [key for key, definition in DEFINITIONS.items() if definition.needs.issubset(held)]


def metric(key: str) -> Metric:
    _, units, _, most, unit = DEFINITIONS[key]
    return Metric(
        key,
        (f"{key}_errors", units, f"{units}_given", f"{units}_lacking"),
        _rate,
        "lower",
        (0.0, most),
        unit,
        is_ratio=True,
        reported=(f"{key}_errors", units),
        partial=True,
        bursty=True,
    )


def _rate(sums: Floats) -> Floats:
    """The rate, or NaN if most of the replies lack what it needs. Empty ones do not count.

    Otherwise a system that names no speakers would get a DER of 100% from one empty reply, or be
    ranked on the one transcript in which something looked like a label.
    """
    errors, units, given, lacking = (sums[..., n] for n in range(4))
    return np.where(lacking > given, np.nan, divide(errors, units))
