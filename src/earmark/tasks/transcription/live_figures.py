"""The counts and metrics that `--live` adds to transcription."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.stats.metric import Metric, quantile, ratio
from earmark.systems.base import Reply
from earmark.systems.live.options import Live, Mode
from earmark.tasks.transcription.live_turn import (
    LiveTurn,
    read_turn,
    unstable_words,
    with_noise_placed,
)
from earmark.text.prose import counted

SPAN = "speech_span"
"""The field that holds a clip's first and last moment of speech, in seconds from its start."""
COLUMNS = (
    "final_latency", "first_partial", "cut_offs", "missing_finals", "timed_turns", "late_turns",
    "unstable_words", "final_words", "first_turn_errors", "missing_first_words", "no_reference",
)  # fmt: skip
NAMES = {
    "final_latency_p50": "final delay p50",
    "final_latency_p95": "final delay p95",
    "first_partial_p50": "first words p50",
    "cut_off_rate": "cut-offs",
    "missing_final_rate": "missing finals",
    "unstable_word_rate": "unstable words",
    "first_turn_wer": "WER at first end of turn",
}
TIMINGS = tuple(name for name in NAMES if name != "first_turn_wer")
"""The metrics that need no reference."""
_LONGEST_WAIT = 120


@dataclass(frozen=True, slots=True)
class LiveFigures:
    """The transcription task's live settings, and what follows from them."""

    mode: Mode
    wait: float
    force_after: float
    max_lateness: float

    def check(self) -> None:
        if not 0 <= self.force_after < self.wait <= _LONGEST_WAIT:
            raise InputError(
                f"`wait` must be above `force_after` and at most {_LONGEST_WAIT} seconds, and "
                f"`force_after` 0 or more. They are {self.wait:g} and {self.force_after:g}."
            )
        if not 0 < self.max_lateness < math.inf:
            raise InputError(f"`max_lateness` must be above 0, not {self.max_lateness:g}.")

    def request(self, sample: Sample) -> Live:
        """How to play the clip. One with no speech is played as if the speech ended at its end."""
        span = sample.fields.get(SPAN)
        end = span[1] if span else round(sum(clip.seconds() for clip in sample.clips), 3)
        force_after = float(self.force_after) if self.mode == "forced" else None
        return Live(self.mode, float(end), float(self.wait), force_after)

    def metrics(self) -> list[Metric]:
        timed = [
            _delay("final_latency_p50", "final_latency", 0.5, "missing_finals"),
            _delay("final_latency_p95", "final_latency", 0.95, "missing_finals"),
            _delay("first_partial_p50", "first_partial", 0.5, "missing_first_words"),
            ratio("cut_off_rate", "cut_offs", "timed_turns", "lower"),
            ratio("missing_final_rate", "missing_finals", "timed_turns", "lower"),
        ]
        found = [
            *(m if m.level else _without_late(m) for m in timed),
            ratio("unstable_word_rate", "unstable_words", "final_words", "lower", (0, math.inf)),
            ratio("first_turn_wer", "first_turn_errors", "units", "lower", (0, math.inf)),
        ]
        native = ("cut_off_rate", "first_turn_wer")
        return [metric for metric in found if self.mode == "native" or metric.name not in native]

    def turn(
        self, sample: Sample, reply: Reply, is_surplus: Callable[[str, str], bool] | None = None
    ) -> LiveTurn:
        """`is_surplus` needs a reference. Without it, words with no times are the caller's."""
        span, events = sample.fields.get(SPAN), reply.events
        end = span[1] if span else math.inf
        placed = with_noise_placed(events, self.mode, end, is_surplus) if is_surplus else events
        return read_turn(placed, self.mode, end)

    def is_late(self, reply: Reply) -> bool:
        return (reply.lateness or 0.0) > self.max_lateness

    def counts(self, sample: Sample, reply: Reply, turn: LiveTurn) -> dict[str, float]:
        """One turn's counts. A text that never came is timed at the end of the wait."""
        unstable, words = unstable_words(reply.events)
        counts: dict[str, float] = {"unstable_words": unstable, "final_words": words}
        if not (span := sample.fields.get(SPAN)):
            return counts
        if self.is_late(reply):
            return counts | {"late_turns": 1}
        last = span[1] + self.wait
        final, first = (
            math.inf if time is None else time for time in (turn.final, turn.first_words)
        )
        return counts | {
            "timed_turns": 1,
            "final_latency": round(min(final, last) - span[1], 4),
            "first_partial": round(min(first, last) - span[0], 4),
            "cut_offs": turn.cut_off is not None,
            "missing_finals": final > last,
            "missing_first_words": first > last,
        }

    def worst(self, sample: Sample) -> dict[str, float]:
        """A failed request under `--missing worst`: no words came, and the caller was cut off."""
        counts = self.counts(sample, nothing := Reply(""), self.turn(sample, nothing))
        return counts | {"cut_offs": "timed_turns" in counts and self.mode == "native"}

    def signature(self) -> dict[str, str]:
        forced = {"force_after": f"{self.force_after:g}"} if self.mode == "forced" else {}
        late = {"max_lateness": f"{self.max_lateness:g}"}
        return {"live": self.mode, "wait": f"{self.wait:g}", **forced, **late}

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        notes = []
        if self.mode == "forced":
            notes.append(
                f"earmark ended each turn {self.force_after:g} s after the speech did, and the "
                "delays include that wait. No agent knows the end so surely, so they are a floor."
            )
        if silent := sum(not sample.fields.get(SPAN) for sample in samples):
            notes.append(
                f"No speech was found in {counted(silent, 'clip')}, which the delays and cut-offs "
                "leave out. To place it yourself, add the columns speech_start and speech_end."
            )
        return notes


def on_references(metric: Metric) -> Metric:
    """The metric without the rows that have no reference, unless it is a timing."""
    if metric.name in TIMINGS:
        return metric
    top, bottom = metric.counts
    reported = metric.reported or (top, bottom)
    return replace(metric, counts=(top, bottom, "no_reference"), reported=reported, partial=True)


def _delay(name: str, count: str, level: float, missing: str) -> Metric:
    return replace(quantile(name, count, "timed_turns", level, "lower"), censored=missing)


def _without_late(metric: Metric) -> Metric:
    """Two systems are compared on the turns for which earmark was late with neither."""
    top, bottom = metric.counts
    return replace(metric, counts=(top, bottom, "late_turns"), reported=(top, bottom), partial=True)
