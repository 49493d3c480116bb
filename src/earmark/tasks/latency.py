"""Latency: how a request's time grows with the length of the clip and of the reply."""

import math
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from typing import ClassVar

import numpy as np

from earmark.data.sample import Sample
from earmark.stats.metric import Floats, Metric, divide, ratio
from earmark.systems.base import Reply, Request
from earmark.tasks import outcomes, prompts
from earmark.tasks.base import Details, Score, Table, Task
from earmark.text.scripts import units

_FREE = "Say what you hear in this recording."
_SIZED = "Say what you hear in this recording, in about {words} words. Keep to that length."

# A least-squares fit needs only these sums, of the seconds of audio (s), the words of the reply (w)
# and the time taken (t). So it can be made again for any subset of the requests.
_SUMS = ("calls", "seconds", "words", "latency", "ss", "sw", "ww", "st", "wt")
_STREAMED = tuple(f"streamed_{name}" for name in _SUMS)
"""The same, for the time to the first token."""


@dataclass
class Latency(Task):
    """Requests are made one by one. There is no truth; a row's `reply_words` asks for a length."""

    kind: ClassVar[str] = "latency"
    measures_latency: ClassVar[bool] = True
    transcription: ClassVar[bool] = True
    item_columns: ClassVar[tuple[str, ...]] = ("seconds", "words")

    target: str = ""

    def prepare(self, samples: Sequence[Sample]) -> None:
        for sample in samples:
            _words_asked(sample)
        prompts.check(self.prompt, samples, ("words",))

    @property
    def columns(self) -> tuple[str, ...]:
        return _SUMS + _STREAMED

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (
            _mean("latency", "latency", "calls"),
            *_terms(),
            _mean("first_token", "streamed_latency", "streamed_calls"),
            _fitted("first_token_per_audio_second", _STREAMED, 1),
        )

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        words = _words_asked(sample)
        text = prompts.question(sample, None) if self.prompt is None and not words else None
        template = self.prompt or (_SIZED if words else _FREE)
        text = text or prompts.render(template, sample, words=words or "a few")
        return replace(prompts.request(sample, text, self.target), transcription=True, timed=True)

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        reply = replies[-1]
        words = len(units(reply.text))
        counts = _sums(_SUMS, reply.seconds, words, reply.latency)
        # The first token comes before the reply has a length.
        counts |= _sums(_STREAMED, reply.seconds, 0, reply.first_token)
        # A refusal is quick, and would flatter the mean, so it must show among the outcomes.
        return Score(outcomes.outcome_of(reply, _answers(reply)), counts, reply.latency)

    def details(self) -> Details:
        return _ByLength()


class _Timings:
    """The requests in one row of the table. A median needs every value."""

    def __init__(self) -> None:
        self.seconds, self.words = array("d"), array("q")
        self.first_tokens, self.latencies = array("d"), array("d")


class _ByLength(Details):
    def __init__(self) -> None:
        self._cells: dict[tuple[int, int], _Timings] = defaultdict(_Timings)
        self._sums: dict[str, float] = defaultdict(float)
        self._words_asked = 0

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        reply, asked = replies[-1], _words_asked(sample) or 0
        self._words_asked += asked
        for name, count in score.counts.items():
            self._sums[name] += count
        if reply.latency is not None:
            calls = self._cells[_band(reply.seconds), asked]
            calls.seconds.append(reply.seconds)
            calls.words.append(int(score.counts["words"]))
            calls.latencies.append(reply.latency)
            if reply.first_token is not None:
                calls.first_tokens.append(reply.first_token)

    def tables(self) -> dict[str, Table]:
        rows = [
            [
                _median(calls.seconds),
                asked or None,
                len(calls.latencies),
                _median(calls.words),
                _median(calls.first_tokens),
                _median(calls.latencies),
            ]
            for (_, asked), calls in sorted(self._cells.items())
        ]
        columns = ["clip (s)", "words asked", "calls", "words", "first token (s)", "latency (s)"]
        note = "Medians, which one slow request cannot move. Times include the network."
        return {"latency": Table("Latency by length", columns, rows, note=note)}

    def findings(self) -> list[str]:
        sums, asked = self._sums, self._words_asked
        if not sums["calls"]:
            return ["No request was timed: these replies did not come from a model or a service."]
        terms = np.array([term.of(sums) for term in _terms()])
        found = [_describe_fit(sums, terms)]
        if np.isnan(terms[1:]).any():
            found.append(
                "The lengths of the clips and of the replies did not vary apart, so their shares "
                "of the time cannot both be told. One that never varied is in fixed_delay."
            )
        if asked and not 0.5 <= sums["words"] / asked <= 2:
            found.append(
                f"Its replies had {sums['words'] / asked:.0%} of the words asked for, so compare "
                "the fitted terms rather than the mean latency."
            )
        return found


def _describe_fit(sums: Mapping[str, float], terms: Floats) -> str:
    calls, seconds, words, total = (sums[n] for n in ("calls", "seconds", "words", "latency"))
    nouns = ("", " for each second of audio", " for each word of the reply")
    # Negative time is noise in the fit. Past a tenth of a mean call, the terms mean nothing.
    if np.isnan(terms[0]) or np.nanmin(terms * (calls, seconds, words)) < -total / 10:
        fit = f"{1000 * total / calls:,.0f} ms on average, and these requests cannot say on what"
    else:
        known = [
            (time, noun) for time, noun in zip(terms, nouns, strict=True) if not np.isnan(time)
        ]
        fit = ", plus ".join(f"{1000 * time:,.1f} ms{noun}" for time, noun in known)
    streams, waited = sums["streamed_calls"], sums["streamed_latency"]
    first = f" The first token comes after {1000 * waited / streams:,.0f} ms." if streams else ""
    return f"A request takes {fit}.{first}"


def _words_asked(sample: Sample) -> int | None:
    value = sample.fields.get("reply_words")
    if value is None or value == "":
        return None
    if not (str(value).isdecimal() and len(str(value)) < 6 and int(value) > 0):
        raise sample.fault(f"'reply_words' must be a number of words, not {value!r:.60}.")
    return int(value)


def _answers(reply: Reply) -> bool:
    return outcomes.outcome_of(reply, parsed=False) == "unparsed"


def _sums(names: Sequence[str], seconds: float, words: int, time: float | None) -> dict[str, float]:
    if time is None:
        return {}
    s, w, t = seconds, words, time
    return dict(zip(names, (1, s, w, t, s * s, s * w, w * w, s * t, w * t), strict=True))


def _mean(name: str, time: str, calls: str) -> Metric:
    return ratio(name, time, calls, "lower", (0, math.inf), "seconds")


def _terms() -> list[Metric]:
    names = ("fixed_delay", "per_audio_second", "per_reply_word")
    return [_fitted(name, _SUMS, term) for term, name in enumerate(names)]


def _fitted(name: str, counts: tuple[str, ...], term: int) -> Metric:
    return Metric(name, counts, partial(_term, term), "lower", (-math.inf, math.inf), "seconds")


def _term(term: int, sums: Floats) -> Floats:
    """One of a, b and c in: time = a + b * seconds + c * words. NaN if the data cannot tell it."""
    means = divide(sums[..., 1:], sums[..., :1])
    s, w, t, ss, sw, ww, st, wt = np.moveaxis(means, -1, 0)
    # A length that varies by under 1% is held constant, and leaves the other to be fitted alone.
    s_varies, w_varies = ss - s * s > 1e-4 * ss, ww - w * w > 1e-4 * ww
    var_s, var_w = np.where(s_varies, ss - s * s, 1), np.where(w_varies, ww - w * w, 1)
    both = np.where(s_varies & w_varies, sw - s * w, 0)
    with_s, with_w = np.where(s_varies, st - s * t, 0), np.where(w_varies, wt - w * t, 0)
    determinant = var_s * var_w - both**2
    determinant = np.where(determinant > 1e-3 * var_s * var_w, determinant, 0)
    b = divide(with_s * var_w - with_w * both, determinant)
    c = divide(with_w * var_s - with_s * both, determinant)
    terms = (t - b * s - c * w, np.where(s_varies, b, np.nan), np.where(w_varies, c, np.nan))
    return np.asarray(terms[term])


def _band(seconds: float) -> int:
    """Clips within about a factor of two share a row."""
    return round(math.log2(max(seconds, 0.5)))


def _median(values: Sequence[float]) -> float | None:
    return round(median(values), 3) if values else None
