"""Which assistant is better, from the verdicts on their pairs, and whether the lead is real."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from earmark.data.sample import Sample
from earmark.judge.agreement import SHARE, human_labels, prompt_groups, share_by_prompt
from earmark.judge.fusion import ACCEPTABLE, DIMENSIONS, question_key, swapped
from earmark.judge.reliability import JudgedPair
from earmark.stats import paired
from earmark.stats.family import corrected
from earmark.stats.groups import FEWEST_GROUPS
from earmark.stats.intervals import ALPHA, Estimate
from earmark.stats.ranking import Ranking, rank
from earmark.tasks.base import Table
from earmark.text.prose import listed

STRENGTH = (
    "Strength is Bradley-Terry log odds: a lead of 0.4 wins 60 pairs in 100, with ties halved. "
    "A reply is acceptable if it wins or both are good."
)


@dataclass(frozen=True, slots=True)
class Match:
    """A pair from one assistant's side, and the labels it was given. `1` is that assistant."""

    sample: Sample
    own: str
    other: str
    labels: Sequence[str]
    rated: bool = True
    """False for a win over silence, which does not show that the reply was acceptable."""

    @property
    def won(self) -> float:
        return self.labels.count("1") / len(self.labels)

    @property
    def lost(self) -> float:
        return self.labels.count("2") / len(self.labels)

    @property
    def points(self) -> float:
        """A tie is half a win."""
        return (1 + self.won - self.lost) / 2

    @property
    def acceptable(self) -> float:
        return sum(ACCEPTABLE[label][0] for label in self.labels) / len(self.labels)


@dataclass(frozen=True, slots=True)
class Duel:
    """All the matches between two assistants, from the side of the one that won more."""

    ahead: str
    behind: str
    pairs: int
    won: float
    lost: float
    lead: paired.Difference


class Standing:
    """The assistants' ranking and head-to-head tests on one question, each computed once."""

    def __init__(self, matches: Sequence[Match], seed: int) -> None:
        self.matches = matches
        self.names = sorted({match.own for match in matches})
        self._seed = seed

    @cached_property
    def ranked(self) -> Ranking | None:
        """In the order of `names`. None if some never met, even through others."""
        if not self.matches:
            return None
        groups = prompt_groups([match.sample for match in self.matches])
        wins = np.zeros((groups.max() + 1, len(self.names), len(self.names)))
        for group, match in zip(groups, self.matches, strict=True):
            wins[group, self.names.index(match.own), self.names.index(match.other)] += match.points
        return rank(wins, self._seed)

    @cached_property
    def duels(self) -> list[Duel]:
        return duels([self.matches], self._seed)[0]

    @cached_property
    def leads(self) -> list[tuple[str, str]]:
        """Each assistant with one that it is really better than."""
        met = self.duels
        # Where two met too seldom for any record to count, the evidence lies in the whole ranking.
        seldom = any(2 ** (duel.lead.groups - 1) * ALPHA <= len(met) for duel in met)
        if len(met) > 1 and seldom and self.ranked:
            return [(self.names[i], self.names[j]) for i, j in np.argwhere(self.ranked.ahead)]
        return [(duel.ahead, duel.behind) for duel in met if duel.lead.real]

    def strength(self, name: str) -> Estimate:
        if self.ranked is None or name not in self.names:
            return Estimate(None)
        ends = (self.ranked.strength, self.ranked.low, self.ranked.high)
        return Estimate(*(round(float(end[self.names.index(name)]), 3) + 0.0 for end in ends))

    def sentence(self) -> str:
        if len(self.duels) == 1:
            return _of_two(self.duels[0])
        if self.ranked is None:
            each = [f"{ahead} is better than {behind}" for ahead, behind in self.leads]
            return f"{'; '.join([*each, 'some assistants never met'])}."
        if not self.leads and not any(duel.lead.enough for duel in self.duels):
            return f"there are too few prompts to rank {len(self.names)} assistants."
        return _of_many(self.leads, [self.names[i] for i in np.argsort(-self.ranked.strength)])

    def table(self, title: str) -> Table:
        """The assistants by Bradley-Terry strength, each with its share of acceptable replies."""
        rows: list[list[Any]] = []
        for name in self.names:
            own = [match for match in self.matches if match.own == name]
            rows.append([name, len(own), *astuple(self.strength(name)), *astuple(_acceptable(own))])
        note = "Some of these assistants never met, even through others, so they cannot be ranked."
        if self.ranked:
            rows.sort(key=lambda row: -row[2])
            note = STRENGTH
        rates = ["acceptable", "at least", "at most"]
        columns = ["assistant", "pairs", "strength", "low", "high", *rates]
        return Table(title, columns, rows, rates, note)


class Tournament:
    """One judge's verdicts, and the pairs that were decided without it, question by question."""

    def __init__(self, judged: Sequence[JudgedPair], forfeits: Sequence[Match], seed: int) -> None:
        self._judged, self._seed = judged, seed
        self.standings = {
            question: Standing([*_by_judge(judged, question), *forfeits], seed)
            for question in ("overall", *DIMENSIONS)
        }

    def tables(self) -> dict[str, Table]:
        found = {}
        for question, standing in self.standings.items():
            words = question if question == "overall" else f"in {question.replace('_', ' ')}"
            if standing.matches:
                found[question_key("ranking", question)] = standing.table(f"Assistants {words}")
                title = f"Head to head {words}"
                found[question_key("head_to_head", question)] = _head_to_head(standing.duels, title)
        if "ranking" in found:
            found["ranking"].style = "headline"
        if matches := by_people([pair.sample for pair in self._judged]):
            title = "Assistants overall, by people"
            found["ranking_by_people"] = ranking(matches, title, self._seed)
        return found

    def findings(self) -> Iterator[str]:
        overall = self.standings["overall"]
        if not overall.matches:
            return
        yield f"Overall, {overall.sentence()}"
        level = []
        for name in DIMENSIONS:
            if self.standings[name].leads:
                yield f"In {name.replace('_', ' ')}, {self.standings[name].sentence()}"
            else:
                level.append(name.replace("_", " "))
        prompts = {match.sample.fields["prompt_id"] for match in overall.matches}
        if level and len(prompts) >= FEWEST_GROUPS:
            yield f"No lead is shown to be real in {listed(level, 'or')}."


def by_people(samples: Sequence[Sample]) -> list[Match]:
    return [m for sample in samples for m in _sides(sample, human_labels(sample, "overall"))]


def ranking(matches: Sequence[Match], title: str, seed: int) -> Table:
    return Standing(matches, seed).table(title)


def forfeit(pair: Sample, first_spoke: bool, second_spoke: bool) -> list[Match]:
    """The matches of a pair in which a reply has no sound. That reply loses without a judge."""
    label = "1" if first_spoke else "2" if second_spoke else "both_bad"
    return [replace(match, rated=not match.won) for match in _sides(pair, [label])]


def _acceptable(matches: Sequence[Match]) -> Estimate:
    if not (rated := [match for match in matches if match.rated]):
        return Estimate(None)
    return share_by_prompt([(m.acceptable, 1) for m in rated], [m.sample for m in rated])


def _by_judge(judged: Sequence[JudgedPair], question: str) -> list[Match]:
    return [match for pair in judged for match in _sides(pair.sample, pair.labels(question))]


def _sides(sample: Sample, labels: Sequence[str]) -> tuple[Match, ...]:
    first, second = sample.fields["first_system"], sample.fields["second_system"]
    if not labels or first == second:
        return ()
    turned = [swapped(label) for label in labels]
    return Match(sample, first, second, labels), Match(sample, second, first, turned)


def duels(slices: Sequence[Sequence[Match]], seed: int) -> list[list[Duel]]:
    """In each slice, each two assistants that met. All the tests are corrected together."""
    met = defaultdict(list)
    for place, matches in enumerate(slices):
        for match in matches:
            met[place, match.own, match.other].append(match)
    records, gaps = [], []
    for (place, own, other), played in sorted(met.items()):
        won, lost = np.array([[(m.won, 1), (m.lost, 1)] for m in played]).swapaxes(0, 1)
        wins, losses = float(won[:, 0].mean()), float(lost[:, 0].mean())
        groups = prompt_groups([match.sample for match in played])
        if (round(wins - losses, 9), other) > (0, own) and (
            gap := paired.gap(SHARE, won, lost, groups, seed)
        ):
            records.append((place, (own, other, len(played), wins, losses)))
            gaps.append(gap)
    found: list[list[Duel]] = [[] for _ in slices]
    for (place, record), lead in zip(records, corrected(gaps, seed), strict=True):
        found[place].append(Duel(*record, lead))
    return found


def _head_to_head(duels: Sequence[Duel], title: str) -> Table:
    rates = ["won", "lost", "lead", "low", "high"]
    rows = []
    for duel in duels:
        lead = duel.lead
        test = [lead.difference, lead.low, lead.high, lead.p, lead.real]
        rows.append([duel.ahead, duel.behind, duel.pairs, duel.won, duel.lost, *test])
    note = "Each row rests on the pairs of those two alone. The p-values are corrected together."
    return Table(title, ["assistant", "against", "pairs", *rates, "p", "real"], rows, rates, note)


def _of_two(duel: Duel) -> str:
    if not duel.won:
        return f"every verdict between {duel.ahead} and {duel.behind} is a tie."
    record = f"{duel.ahead} wins {duel.won:.0%} of the verdicts and {duel.behind} {duel.lost:.0%}"
    p = "p < 0.001" if duel.lead.p < 0.001 else f"p = {duel.lead.p:.3f}"
    if duel.lead.real:
        return f"{duel.ahead} is better than {duel.behind}: {record} ({p})."
    if not duel.lead.enough:
        return f"{record}, but there are too few prompts to call any lead real."
    return f"it is too close to call: {record} ({p})."


def _of_many(leads: Sequence[tuple[str, str]], ranked: Sequence[str]) -> str:
    if not leads:
        return "no assistant's lead over another is shown to be real."
    best, *others = ranked
    close = [name for name in others if (best, name) not in leads]
    if not close:
        return f"{best} is the best of the {len(ranked)}, and its lead over each is real."
    rest = " Its lead over the rest is real." if len(close) < len(others) else ""
    return f"{best} ranks first, but it is too close to call against {listed(close)}.{rest}"
