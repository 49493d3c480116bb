"""The assistants' own figures: the first judge's verdicts, and how the replies were made."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import combinations, compress
from typing import Any

import numpy as np

from earmark.data.sample import Sample
from earmark.data.storage.spool import Spool
from earmark.hashing import digest
from earmark.judge import standings
from earmark.judge.pairing import prompt_of
from earmark.judge.speak import WIN_RATES, Speak, judge_signature
from earmark.judge.standings import Duel, Match
from earmark.judge.task import Agreement, Verdicts
from earmark.report.analysis.entries import as_figure, round_up_estimate
from earmark.report.analysis.part import Analysis
from earmark.report.analysis.slices import Slice, is_whole
from earmark.report.document import Comparison, Result
from earmark.runner.record import Trial
from earmark.runner.scoring import OUTCOMES, Sheet, Sheets
from earmark.stats.metric import Ints, Metric
from earmark.systems.roles import Profile
from earmark.tasks.part import Part

_CLEAN = "clean"
_SIDES = ("first", "second")


def assistants_of(
    judged: Sequence[Analysis], spoken: Analysis | None
) -> list["AssistantsAnalysis"]:
    """An analysis of the assistants for each part that has pairs.

    Call it before computing the judges' figures. It tells each judge of the pairs that silence
    decided, which that judge's own ranking needs.
    """
    pairwise = [analysis for analysis in judged if isinstance(analysis.task, Agreement)]
    if spoken is not None:
        return [_with_repeats("assistants", next(iter(pairwise), None), spoken)]
    names = (
        f"assistants of {a.part.name}" if len(pairwise) > 1 else "assistants" for a in pairwise
    )
    return [_with_repeats(name, a, None) for name, a in zip(names, pairwise, strict=True)]


def _with_repeats(
    name: str, judged: Analysis | None, spoken: Analysis | None
) -> "AssistantsAnalysis":
    whole = AssistantsAnalysis(name, judged, spoken)
    verdicts, replies = ({a.part.repeat: a for a in s.each} if s else {} for s in (judged, spoken))
    if len(numbers := replies or verdicts) > 1:
        whole.repeats = [AssistantsAnalysis(name, verdicts.get(n), replies.get(n)) for n in numbers]
    return whole


class AssistantsAnalysis(Analysis):
    """The assistants as the systems of a trial whose samples are the prompts.

    So their intervals, slices, costs and gate are those of any system. Only the tests of the win
    rates differ: they are the head-to-head ones, which the verdict rests on.
    """

    def __init__(self, name: str, judged: Analysis | None, spoken: Analysis | None) -> None:
        source = judged or spoken
        assert source is not None
        self.judge = next(iter(judged.under(_CLEAN)), None) if judged else None
        forfeits = [m for asking in spoken.each for m in _forfeits(asking)] if spoken else []
        self.tournament = _verdicts(judged, forfeits, source.seed).tournament
        self._pairs = [p for asking in judged.each for p in asking.part.samples] if judged else []
        by = judged.part.by if judged else ()
        prompts = list(spoken.part.samples) if spoken else _prompts(self._pairs, by)
        self._places = {prompt.id: index for index, prompt in enumerate(prompts)}

        task = source.task
        if judged and self.judge:
            task = Speak(judging=judge_signature(self.judge, judged.task))
        kept = tuple(entry for entry in by if _has_columns(prompts, entry))
        part = Part(name, task, prompts, by=kept, cluster="prompt_id")
        sheets = self._sheets(part, spoken)
        trial = Trial(part, {}, {system: Profile() for system, _ in sheets})
        super().__init__(trial, source.seed, source.missing, sheets)

    def _sheets(self, part: Part, spoken: Analysis | None) -> Sheets:
        sheets, self._soundless = {}, Counter[str]()
        for name, made in spoken.under(_CLEAN).items() if spoken else ():
            sheets[name] = sheet = copy(made)
            sheet.counts = copy(made.counts)
            sheet.counts.values = made.counts.values.copy()
        for asking in spoken.each if spoken else ():
            for name, made in asking.under(_CLEAN).items():
                answered = made.scored & (made.outcomes != OUTCOMES.index("error"))
                self._soundless[name] += sum(x is None for x in compress(made.parsed, answered))
        for name, rows in self._on_file(part.samples, spoken).items():
            sheets[name] = sheet = Sheet(part.task, [None] * len(part.samples), Spool())
            sheet.asked[rows] = sheet.scored[rows] = True
            sheet.outcomes[rows] = OUTCOMES.index("ok")
        for question, standing in self.tournament.standings.items():
            for match in standing.matches:
                counts = {f"{question}_points": match.points}
                if question == "overall":
                    counts |= {"pairs": 1, "rated": match.rated}
                    counts["acceptable"] = match.acceptable * match.rated
                for column, count in counts.items():
                    sheets[match.own].counts.column(column)[self._place(match)] += count
        return {(name, _CLEAN): sheet for name, sheet in sheets.items()}

    def _on_file(self, prompts: Sequence[Sample], spoken: Analysis | None) -> dict[str, list[int]]:
        """For each assistant whose replies came from files, the prompts that it answered."""
        rows = defaultdict(list)
        for index, prompt in enumerate(prompts) if spoken else ():
            for name in prompt.fields["recorded"]:
                rows[name].append(index)
        for pair in () if spoken else self._pairs:
            if pair.fields["first_system"] != pair.fields["second_system"]:
                for side in _SIDES:
                    rows[pair.fields[f"{side}_system"]].append(self._places[prompt_of(pair)])
        return rows

    def _place(self, match: Match) -> int:
        return self._places[prompt_of(match.sample)]

    def _results(
        self, condition: str, piece: Slice, tested: Sequence[Comparison]
    ) -> Iterator[Result]:
        """A prompt counts as scored once it has a verdict, which a reply alone does not give it."""
        values, rows = piece
        overall = self.tournament.standings["overall"]
        beaten = Counter(behind for _, behind in overall.leads)
        for result in super()._results(condition, piece, tested):
            name = result["system"]
            pairs = self.sheets[name, condition].counts.column("pairs")[rows]
            result["scored"] = int(np.count_nonzero(pairs))
            result["coverage"] = result["scored"] / result["samples"] if result["samples"] else 0.0
            if not values:
                placed = overall.ranked is not None and name in overall.names
                result["rank"] = 1 + beaten[name] if placed else None
                result["metrics"]["strength"] = as_figure(overall.strength(name))
                if soundless := self._soundless[name]:
                    result["soundless"] = soundless
                if replies := self._replies(name):
                    result["replies"] = replies
            yield result

    def _replies(self, name: str) -> str | None:
        hashes = {
            pair.fields.get(f"{side}_hash")
            for pair in self._pairs
            for side in _SIDES
            if pair.fields[f"{side}_system"] == name
        }
        return digest(sorted(filter(None, hashes)))[:16] if any(hashes) else None

    def _comparisons(
        self, condition: str, family: Sequence[Slice], metrics: Sequence[Metric] | None = None
    ) -> list[Comparison]:
        whole = is_whole(family)
        tests = []
        for metric, question in list(WIN_RATES.items())[: None if whole else 1]:
            standing = self.tournament.standings[question]
            if whole:
                found = [standing.duels]
            else:
                slices = [self._within(standing.matches, rows) for _, rows in family]
                found = standings.duels(slices, self.seed)
            for (values, _), duels in zip(family, found, strict=True):
                tests += [self._comparison(metric, values, duel) for duel in duels]
        timed = [metric for metric in self.metrics if metric.level] if whole else []
        return tests + super()._comparisons(condition, family, timed)

    def _add_variation(self, results: Sequence[Result], tests: Sequence[Comparison]) -> None:
        """Only between two assistants is a head-to-head lead the gap in their win rates."""
        super()._add_variation(results, tests if len(self.sheets) == 2 else ())

    def _within(self, matches: Sequence[Match], rows: Ints) -> list[Match]:
        wanted = set(rows.tolist())
        return [match for match in matches if self._place(match) in wanted]

    def _comparison(self, metric: str, values: dict[str, Any], duel: Duel) -> Comparison:
        lead = duel.lead
        return Comparison(
            a=duel.ahead,
            b=duel.behind,
            part=self.part.name,
            task=self.task.kind,
            condition=_CLEAN,
            slice=values,
            metric=metric,
            difference=lead.difference,
            low=lead.low,
            high=lead.high,
            p=lead.p,
            better="a" if lead.real else None,
            samples=duel.pairs,
            resampled="prompt_id",
            groups=lead.groups,
            only_for=None,
            enough=lead.enough,
            samples_needed=round_up_estimate(duel.pairs * lead.growth) if lead.growth else None,
        )


def _forfeits(spoken: Analysis) -> list[Match]:
    """The pairs in which a reply has no sound. Under `--missing worst`, a failed one counts."""
    found, sheets = [], spoken.under(_CLEAN)
    for index, prompt in enumerate(spoken.part.samples):
        spoke = dict.fromkeys(prompt.fields["recorded"], True)
        spoke |= {n: s.parsed[index] is not None for n, s in sheets.items() if s.scored[index]}
        for first, second in combinations(spoke, 2):
            if not (spoke[first] and spoke[second]):
                fields = {"first_system": first, "second_system": second}
                fields["prompt_id"] = prompt.fields["prompt_id"]
                pair = Sample(f"{prompt.id}/{first}/{second}", (), fields)
                found += standings.forfeit(pair, spoke[first], spoke[second])
    return found


def _verdicts(judged: Analysis | None, forfeits: Sequence[Match], seed: int) -> Verdicts:
    """Tell each judge of the forfeits, and give the first one's verdicts."""
    gathered = [sheet.details for sheet in judged.under(_CLEAN).values()] if judged else []
    first = next(iter(gathered), None) or Verdicts(Agreement.rule, seed)
    for verdicts in (first, *gathered):
        if isinstance(verdicts, Verdicts):
            verdicts.forfeits = forfeits
    assert isinstance(first, Verdicts)
    return first


def _prompts(pairs: Sequence[Sample], by: Sequence[str]) -> list[Sample]:
    """A sample for each prompt, with those columns of `by` on which all its pairs agree."""
    columns = {"language", *by, *(column for entry in by for column in entry.split("+"))}
    firsts: dict[str, Sample] = {}
    for pair in pairs:
        own = firsts.setdefault(prompt_of(pair), pair).fields
        columns = {column for column in columns if own.get(column) == pair.fields.get(column)}
    columns |= {"prompt_id", "prompt_hash"}
    return [
        replace(pair, id=name, fields={c: pair.fields[c] for c in columns & pair.fields.keys()})
        for name, pair in firsts.items()
    ]


def _has_columns(prompts: Sequence[Sample], entry: str) -> bool:
    known = {column for prompt in prompts for column in prompt.fields}
    return entry in known or known.issuperset(entry.split("+"))
