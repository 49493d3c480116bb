"""How often spots find the full result: the references are hidden, and a simulation answers.

    python benchmarks/review_spots.py [--seeds 500] [--only winners coverage equal minutes]

The replies are those of three published systems on LibriSpeech and seven on Earnings-21. The truth
is `earmark score` with the references. The results do not depend on the machine.
"""

import argparse
import json
import random
import sys
from functools import cache, cached_property
from itertools import combinations, groupby
from pathlib import Path

import numpy as np

import earmark
from earmark.review import excerpts
from earmark.review.spots import verdict
from earmark.review.spots.draw import Draw
from earmark.review.spots.estimate import Finding, GapEstimator
from earmark.review.spots.finder import Spots
from earmark.stats.intervals import t_critical

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
from tests.support import SHARED, read_jsonl  # noqa: E402
from tests.support.spot_truths import truths  # noqa: E402

LIBRISPEECH = ("rnnt_baseline", "rnnt_nnlm", "deep_biasing")
EARNINGS = (
    "amazon", "google", "microsoft", "speechmatics", "rev_kaldi", "rev_espnet", "kaldi_librispeech",
)  # fmt: skip
SETS = {
    "test-clean": ("librispeech-systems/test-clean", LIBRISPEECH),
    "test-other": ("librispeech-systems/test-other", LIBRISPEECH),
    "earnings21": ("earnings21/eval10", EARNINGS),
}
SPOTS, WRONG, LARGE = 100, 0.1, 0.2
CLIP_WORDS = 25
"""A call is cut into clips of about so many words, for the person who transcribes."""


class Case:
    """Some systems on some rows: their spots, with the references hidden, and the truth."""

    def __init__(self, rows, systems):
        self.rows, self.systems = rows, list(systems)
        hidden = [{name: row[name] for name in row if name != "text"} for row in rows]
        (analysis,) = earmark.score(hidden, systems)._analyses
        self.spots, self.grouping = Spots(analysis.trial, analysis.task), analysis.grouping
        self.truths = truths(self.spots, {row["id"]: row["text"] for row in rows})
        self.judge = cache(lambda number, truth: Finding(*self.spots.judge(number, truth)))

    def readings(self, number):
        place = self.spots.places[number]
        return sorted({" ".join(place.reading(system)) for system in place.spans})

    def listen(self, seed, count, wrong=0.0, picks=False):
        """A draw, and the findings at its first spots.

        A wrong answer is another reading. One who only `picks` takes the nearest, and never types.
        """
        draw, coins, findings = Draw(self.spots, seed), random.Random(seed), {}
        for turn, number in enumerate(draw.order.units[:count].tolist()):
            truth = self.truths[number]
            if coins.random() < wrong:
                truth = coins.choice([r for r in self.readings(number) if r != truth])
            elif picks:
                said = truth.split()
                truth = min(
                    self.readings(number),
                    key=lambda r: (self.spots.task.errors(said, r.split(), "en"), coins.random()),
                )
            findings[turn] = self.judge(number, truth)
        return draw, findings

    def tests(self, draw, findings, count=SPOTS):
        known = {turn: findings[turn] for turn in range(count)}
        return [gap.comparison for gap in GapEstimator(draw, known, count, self.grouping).gaps()]

    @cached_property
    def gaps(self):
        """The first pair's gap at every spot."""
        return np.array([self.judge(*spot).gaps[0] for spot in enumerate(self.truths)])


@cache
def rows_of(name):
    return read_jsonl(SHARED / "data/transcripts" / f"{SETS[name][0]}.jsonl")


@cache
def full(name):
    results = earmark.score(rows_of(name), SETS[name][1]).results
    return {r["system"]: r["metrics"]["wer"]["value"] for r in results if not r["slice"]}


@cache
def case_of(name, systems):
    return Case(rows_of(name), systems)


def large_pairs(name):
    """The pairs whose worse WER is 20% or more above the better. One far-off system has one."""
    wer = full(name)
    pairs = [tuple(sorted(pair, key=wer.get)) for pair in combinations(SETS[name][1], 2)]
    pairs = [pair for pair in pairs if wer[pair[1]] >= (1 + LARGE) * wer[pair[0]]]
    far = [pair for pair in pairs if pair[1] == "kaldi_librispeech"]
    return [pair for pair in pairs if pair not in far] + sorted(far, key=lambda p: wer[p[0]])[-1:]


def winner(test):
    return test["better"] and test[test["better"]]


def table(title, columns, rows):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for row in rows:
        cells = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def share(outcomes):
    return float(np.mean(list(outcomes)))


def winners(seeds):
    def named(case, pair, count=SPOTS, **listener):
        """How often the pair's better system is named."""
        at = [set(own) for own in case.spots.pairs].index(set(pair))
        results = (case.tests(*case.listen(seed, count, **listener), count) for seed in seeds)
        return share(winner(tests[at]) == pair[0] for tests in results)

    def pairs():
        for name in SETS:
            for pair in large_pairs(name):
                (best, worst), two = map(full(name).get, pair), case_of(name, pair)
                yield [
                    name,
                    " over ".join(pair),
                    f"{1 - best / worst:.1%} fewer",
                    named(two, pair),
                    named(two, pair, wrong=WRONG),
                    named(two, pair, picks=True),
                    named(two, pair, 2 * SPOTS),
                    named(case_of(name, SETS[name][1]), pair),
                ]

    def wholes():
        for name, (_, systems) in SETS.items():
            case, (best, second, *_) = case_of(name, systems), sorted(systems, key=full(name).get)
            lists = [verdict.shortlist(systems, case.tests(*case.listen(s, SPOTS))) for s in seeds]
            lead = f"{1 - full(name)[best] / full(name)[second]:.1%} fewer"
            alone, kept = share(own == [best] for own in lists), share(best in own for own in lists)
            yield [name, len(systems), best, lead, alone, kept]

    columns = ["100 spots", "1 in 10 wrong", "never types", "200 spots", "among all the systems"]
    table("The better of a pair is named", ["data", "pair", "errors", *columns], pairs())
    columns = ["systems", "best", "errors", "named alone", "on the shortlist"]
    table("The best of all is named, from 100 spots", ["data", *columns], wholes())


def coverage(seeds):
    def covered(name, tests):
        gaps = [full(name)[test["a"]] - full(name)[test["b"]] for test in tests]
        return [
            not test["enough"] or test["low"] <= gap <= test["high"]
            for test, gap in zip(tests, gaps, strict=True)
        ]

    def rows():
        for name, (_, systems) in SETS.items():
            for own in (*large_pairs(name), systems):
                case, looks = case_of(name, own), (25, 50, 75, SPOTS, 150, 200, 400)
                heard = [case.listen(seed, looks[-1]) for seed in seeds]
                held = np.array([[covered(name, case.tests(*h, n)) for n in looks] for h in heard])
                once, size = held[:, looks.index(SPOTS)], len(case.spots)
                misled = (covered(name, case.tests(*case.listen(s, SPOTS, WRONG))) for s in seeds)
                census = case.tests(*case.listen(0, size), size)
                off = [t["difference"] - full(name)[t["a"]] + full(name)[t["b"]] for t in census]
                yield [
                    name,
                    " and ".join(own) if len(own) == 2 else f"all {len(own)}",
                    f"{size:,}",
                    float(once.mean(axis=0).min()),
                    share(once.all(axis=1)),
                    share(held.all(axis=(1, 2))),
                    share(misled),
                    f"{100 * max(map(abs, off)):.2f}",
                ]

    columns = ["data", "systems", "spots", "the least covered pair", "all pairs at once"]
    columns += ["and at 7 looks up to 400", "1 in 10 wrong", "points off with every spot answered"]
    table("The interval from 100 spots holds the true gap", columns, rows())


def dealt(case, seed):
    """Equal systems: at each spot, the real systems' readings are dealt out at random."""
    coins, rows = random.Random(seed), [dict(row) for row in case.rows]
    for row, places in groupby(case.spots.places, lambda place: place.row):
        texts, done = {system: [] for system in case.systems}, 0
        for place in places:
            words, span = place.words[case.systems[0]], place.spans[case.systems[0]]
            givers = coins.sample(case.systems, len(case.systems))
            for system, giver in zip(case.systems, givers, strict=True):
                texts[system] += [*words[done : span.start], *place.reading(giver)]
            done = span.stop
        rows[row] |= {system: " ".join([*text, *words[done:]]) for system, text in texts.items()}
    return Case(rows, case.systems)


def equal(seeds):
    def flipped(case, seed, count, wrong, by):
        """Two systems' readings are swapped by a coin for each value of `by`, anew in each seed."""
        draw, findings = case.listen(seed, count, wrong)
        signs = np.random.default_rng(seed).choice([-1, 1], by.max() + 1)[by[draw.order.units]]
        return draw, {t: Finding(f.gaps * signs[t], f.words) for t, f in findings.items()}

    def rates(cases, step):
        for wrong in (0.0, WRONG):
            once, ever = [], []
            for seed in seeds:
                case = cases[seed % len(cases)]
                if len(case.systems) == 2:
                    heard = flipped(case, seed, 400, wrong, np.arange(len(case.spots)))
                else:
                    heard = case.listen(seed, 400, wrong)
                looks = {n: case.tests(*heard, n) for n in range(step, 401, step)}
                once.append(any(map(winner, looks[SPOTS])))
                ever.append(any(winner(test) for tests in looks.values() for test in tests))
            yield from (share(once), share(ever))

    def rows():
        for name, (_, systems) in SETS.items():
            yield [name, 2, 20, *rates([case_of(name, large_pairs(name)[0])], 20)]
            count = 2 if name == "earnings21" else 10
            deals = [dealt(case_of(name, systems), deal) for deal in range(count)]
            yield [name, len(systems), 100, *rates(deals, 100)]

    def by_speaker():
        for name in SETS:
            two = case_of(name, large_pairs(name)[-1])
            groups = two.grouping.numbers
            by = two.spots.rows if groups is None else groups[two.spots.rows]
            tests = [two.tests(*flipped(two, seed, SPOTS, 0.0, by))[0] for seed in seeds]
            real = [test for test in tests if test["better"]]
            claimed = sum(not test["only_for"] for test in real)
            yield [name, len(set(by)), len(real) / len(tests), claimed / len(tests)]

    columns = ["data", "systems", "a look every", "at 100 spots", "at any look up to 400"]
    columns += ["1 in 10 wrong: at 100", "at any look"]
    table("Any pair of equal systems gets a winner", columns, rows())
    columns = [
        "data",
        "speakers or calls",
        "a winner on these recordings",
        "said to hold for others",
    ]
    table("Two systems that are dealt out by speaker or call", columns, by_speaker())


def minutes(seeds):
    def pace(name):
        """Seconds a word. LibriSpeech's is that of 150 of its clips."""
        timed = rows_of(name)
        if "duration" not in timed[0]:
            timed = read_jsonl(SHARED / "data/librispeech/manifest.jsonl")
        return sum(r["duration"] for r in timed) / sum(len(r["text"].split()) for r in timed)

    def clips(case):
        """The gap in each clip."""
        if case.spots.words.mean() < 2 * CLIP_WORDS:
            return np.bincount(case.spots.rows, case.gaps, len(case.rows))
        starts = np.cumsum([0, *case.spots.words])
        places = [starts[p.row] + p.spans[case.systems[0]].start for p in case.spots.places]
        return np.bincount(np.array(places, int) // CLIP_WORDS, case.gaps)

    def power(gaps, count):
        """Of one paired t-test on so many random clips, transcribed without a mistake."""
        drawn = np.random.default_rng(count).choice(gaps, (len(seeds), count))
        bar = t_critical(count - 1) * drawn.std(axis=1, ddof=1) / count**0.5
        return share(-drawn.mean(axis=1) > bar)

    def rows():
        for name in SETS:
            for pair in large_pairs(name):
                case, seconds = case_of(name, pair), pace(name)
                drawn = [Draw(case.spots, seed).order.units[:SPOTS] for seed in seeds]
                said = np.array([len(truth.split()) for truth in case.truths])
                typed = [t not in case.readings(n) for n, t in enumerate(case.truths)] * said
                played = (said + 2 * excerpts.WORDS) * seconds + 2 * excerpts.MARGIN
                heard, gaps = played[drawn].sum(axis=1).mean(), clips(case)
                words = case.spots.words.sum() / len(gaps)
                counts = (round(5 * 1.05**step) for step in range(200))
                needed = next(count for count in counts if power(gaps, count) >= 0.9)
                yield [
                    name,
                    " over ".join(pair),
                    f"{heard / 60:.1f}",
                    round(typed[drawn].sum(axis=1).mean()),
                    power(gaps, round(heard / seconds / words)),
                    f"{needed * words * seconds / 60:.1f}",
                    f"{needed * words:,.0f}",
                ]

    columns = ["data", "pair", "100 spots: minutes played", "words typed"]
    columns += ["clips of those minutes name it", "clips for 90%: minutes", "words typed"]
    table("Audio to hear once, beside transcribing random clips", columns, rows())


def main():
    parts = {part.__name__: part for part in (winners, coverage, equal, minutes)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=500)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    print(f"{args.seeds} seeds. WER with the references:")
    for name in SETS:
        print(name, json.dumps({system: round(100 * wer, 2) for system, wer in full(name).items()}))
    for name in args.only:
        parts[name](range(args.seeds))


if __name__ == "__main__":
    main()
