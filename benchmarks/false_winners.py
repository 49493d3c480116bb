"""Are the verdicts and intervals honest? Simulated test sets, beside two bootstraps.

    python benchmarks/false_winners.py [--trials 1000] [SCENARIO ...]

Each trial draws new speakers and scores three systems: A, B (as good as A over all speakers) and
C (better). The truth is the figure over all speakers. The results do not depend on the machine.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from earmark.data.sample import Sample
from earmark.stats.groups import totals
from earmark.stats.intervals import estimate
from earmark.stats.metric import ratio
from earmark.stats.paired import compare
from earmark.tasks.closed.classify import Classify
from earmark.text.align import edits

DATA = Path(__file__).resolve().parents[2] / "shared/data/transcripts/librispeech-systems"
WER = ratio("wer", "errors", "units", "lower", (0, np.inf))
ACCURACY = ratio("accuracy", "right", "samples", "higher")
RESAMPLES = 400


def spread(random, sigma, size):
    """Log-normal factors whose mean is 1."""
    return random.lognormal(-sigma * sigma / 2, sigma, size)


def speakers_of(random, speakers, clips, unevenness):
    """The speaker of each clip."""
    sizes = 1 + random.poisson((clips - 1) * spread(random, unevenness, speakers))
    return np.repeat(np.arange(speakers), sizes)


@dataclass
class Words:
    """Word errors. The sigmas are of log-normal factors. C makes 25% fewer errors."""

    difficulty: float = 0.5
    suit: float = 0.25
    unevenness: float = 0.0
    shared: float = 0.0
    """The share of clips on which the systems give the same reply."""
    lopsided: float = 0.0
    """Only B has speakers that suit it or do not, so the differences are skewed."""
    metric = WER

    def draw(self, random, speakers):
        who = speakers_of(random, speakers, 15, self.unevenness)
        words = 1 + random.poisson(14 * spread(random, 0.5, len(who)))
        hard = spread(random, self.difficulty, speakers)[who] * spread(random, 0.5, len(who))
        errors = [
            random.poisson(rate * words * hard * spread(random, sigma, speakers)[who])
            for rate, sigma in (
                (0.1, self.suit),
                (0.1, self.lopsided or self.suit),
                (0.075, self.lopsided or self.suit),
            )
        ]
        same = random.random(len(who)) < self.shared
        return who, [np.stack([np.where(same, errors[0], e), words], 1) * 1.0 for e in errors]


@dataclass
class Answers:
    """Right or wrong. C makes half the errors."""

    wrong: float
    flipped: bool = False
    metric = ACCURACY

    def draw(self, random, speakers):
        who = speakers_of(random, speakers, 10, 0.5)
        hard = spread(random, 0.5, speakers)[who]
        rates = [r * self.wrong * hard * spread(random, 0.25, speakers)[who] for r in (1, 1, 0.5)]
        right = [(random.random(len(who)) > rate) != self.flipped for rate in rates]
        return who, [np.stack([r, np.ones(len(who))], 1) for r in right]


class Labels:
    """Seven classes, as uneven as MELD's emotions. Rare ones are missed more often."""

    shares = np.array([0.48, 0.15, 0.13, 0.11, 0.08, 0.03, 0.02])
    missed = np.array([0.15, 0.3, 0.3, 0.35, 0.4, 0.5, 0.5])

    def __init__(self, name):
        task = Classify()
        task.prepare([Sample(label, (), {"label": label}) for label in "abcdefg"])
        self.metric = next(metric for metric in task.metrics if metric.name == name)

    def draw(self, random, speakers):
        who = speakers_of(random, speakers, 10, 0.5)
        truth = random.choice(7, len(who), p=self.shares)
        hard = spread(random, 0.3, speakers)[who] * self.missed[truth]
        systems = []
        for rate in (1, 1, 0.6):
            slips = random.random(len(who)) < rate * hard * spread(random, 0.2, speakers)[who]
            said = np.where(slips, random.choice(7, len(who), p=self.shares), truth)
            truths, answers = np.eye(7)[truth], np.eye(7)[said]
            systems.append(np.hstack([truths * answers, truths, answers]))
        return who, systems


class LibriSpeech:
    """Real errors of 73 speakers. A and B each take, for a speaker, one of two systems' replies."""

    metric = WER

    def draw(self, random, speakers):
        people = librispeech()
        drawn = [people[i] for i in random.integers(0, len(people), speakers)]
        drawn = [rows[random.random(len(rows)) < 0.25] for rows in drawn]
        who = np.repeat(np.arange(speakers), [len(rows) for rows in drawn])
        rows, coin = np.concatenate(drawn), random.integers(0, 2, speakers)[who]
        errors = (np.choose(coin, rows.T[:2]), np.choose(1 - coin, rows.T[:2]), rows[:, 2])
        return who, [np.stack([e, rows[:, 3]], 1) for e in errors]


@cache
def librispeech():
    people = defaultdict(list)
    for path in sorted(DATA.glob("*.jsonl")):
        for row in map(json.loads, path.read_text().splitlines()):
            words = row["text"].split()
            found = (
                edits(words, row[name].split())
                for name in ("rnnt_baseline", "rnnt_nnlm", "deep_biasing")
            )
            errors = [e.substitutions + e.deletions + e.insertions for e in found]
            people[row["speaker"]].append([*errors, len(words)])
    return [np.array(rows, float) for rows in people.values()]


SCENARIOS = {
    "plain": Words(),
    "alike": Words(difficulty=0, suit=0),
    "skewed": Words(difficulty=0.8, suit=0.4),
    "uneven": Words(unevenness=1),
    "lopsided": Words(suit=0.1, lopsided=0.5),
    "sparse": Words(shared=0.95),
    "librispeech": LibriSpeech(),
    "accuracy-80": Answers(0.2),
    "accuracy-98": Answers(0.02),
    "accuracy-2": Answers(0.02, flipped=True),
    "f1-weighted": Labels("f1_weighted"),
    "f1-macro": Labels("f1_macro"),
}


def ours(metric, who, systems, random):
    """The intervals of A's figure, of A - B and of A - C."""
    a, b, c = systems
    found = estimate(metric, a, who), compare(metric, a, b, who), compare(metric, a, c, who)
    return [
        (-np.inf if x.low is None else x.low, np.inf if x.high is None else x.high) for x in found
    ]


def by_clip(metric, who, systems, random):
    size = len(systems[0])
    picks = random.integers(0, size, (RESAMPLES, size)) + size * np.arange(RESAMPLES)[:, None]
    times = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
    a, b, c = (metric.value(times @ counts) for counts in systems)
    return np.quantile([a, a - b, a - c], [0.025, 0.975], axis=1).T


def by_speaker(metric, who, systems, random):
    return by_clip(metric, None, [totals(counts, who) for counts in systems], random)


def truth(scenario):
    random = np.random.default_rng(0)
    sums = sum(np.sum(scenario.draw(random, 5000)[1], axis=1) for _ in range(20))
    a, _, c = scenario.metric.value(sums)
    return a, a - c


def simulate(scenario, speakers, trials, methods, truths):
    """For each method: false winners, cover of the figure, cover of the gap, and power."""
    figure, gap = truths
    data, resampling = np.random.default_rng([1, speakers]), np.random.default_rng(2)
    hits = np.zeros((len(methods), 4))
    for _ in range(trials):
        who, systems = scenario.draw(data, speakers)
        for row, method in zip(hits, methods, strict=True):
            own, equal, real = method(scenario.metric, who, systems, resampling)
            row += [
                equal[0] > 0 or equal[1] < 0,
                own[0] <= figure <= own[1],
                real[0] <= gap <= real[1],
                real[0] > 0 if gap > 0 else real[1] < 0,
            ]
    return 100 * hits / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--alone", action="store_true", help="without the bootstraps")
    args = parser.parse_args()
    methods = [ours] if args.alone else [ours, by_speaker, by_clip]
    print("Each cell: earmark / bootstrap by speaker / bootstrap by clip, in % of trials.\n")
    print("| Scenario | Speakers | False winners | Figure covered | Gap covered | Gap found |")
    print("|---|---|---|---|---|---|")
    for name in args.scenarios or SCENARIOS:
        truths = truth(SCENARIOS[name])
        for speakers in (10, 20, 40):
            rates = simulate(SCENARIOS[name], speakers, args.trials, methods, truths)
            cells = (" / ".join([f"**{r[0]:.1f}**", *(f"{x:.0f}" for x in r[1:])]) for r in rates.T)
            print(f"| {name} | {speakers} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
