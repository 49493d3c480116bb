"""Walks through the samples, and has every system answer each one side by side."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from earmark.audio.clip import Cached
from earmark.data.sample import Sample
from earmark.data.samples import ids
from earmark.data.storage.spool import Spooled
from earmark.errors import UnreadableAudioError
from earmark.hashing import digest, draw
from earmark.runner.dispatch.dispatcher import Dispatcher
from earmark.runner.dispatch.empty_replies import with_may_be_empty
from earmark.runner.dispatch.keys import KeyedRequest
from earmark.runner.dispatch.limits import Budget, BudgetReachedError
from earmark.runner.dispatch.memory import Lease, Memory, fits, without_traceback
from earmark.runner.event_loop import run_to_completion
from earmark.runner.plan import check_prices, plan
from earmark.runner.record import Answer, Exchange, Failure, Record, Trial
from earmark.runner.scoring import Scorer, Sheets
from earmark.runner.settings import Settings
from earmark.runner.stopping import unsettled
from earmark.runner.store import Store
from earmark.stats.metric import Ints
from earmark.stats.sequential import looks
from earmark.systems.base import AnySystem, CallError, Reply, System
from earmark.systems.composites.cascade import leaves, listens
from earmark.systems.registry import resolve
from earmark.systems.roles import Role
from earmark.tasks.base import Task
from earmark.tasks.part import Part

_CHUNK = 32
"""Samples hashed in one trip to a thread."""
_WINDOW = 256
"""The fewest samples under way at once: enough to batch by length and to ride out a retry."""
_PATIENCE = 5.0
"""Seconds without a finished sample, after which systems stop waiting for each other."""
_REORDERED = (
    "Replies that were stored under another order of the key terms were reused. If a system takes "
    "only the first terms of a long list, give --fresh to send it the new order."
)

Versions = dict[str, Sample] | Failure
"""A sample under each condition."""
_Openings = dict[tuple[str, str | None], KeyedRequest | None]
"""A sample's first question under each condition and prompt, which systems share."""


class _PendingAnswer(NamedTuple):
    """One system's unfinished answer to one sample, with its turns so far."""

    system: str
    condition: str
    sample: Sample
    turns: list[Exchange]

    @property
    def replies(self) -> list[Reply]:
        return [turn.reply for turn in self.turns]


def execute(
    parts: Sequence[Part], systems: Mapping[str, AnySystem], settings: Settings
) -> tuple[Record, list[Sheets]]:
    """Get and score every answer that the parts call for. A dry run scores none."""
    trials = plan(parts, systems)
    helpers = {spec: resolve(spec) for part in parts for spec in part.task.helpers()}
    used = {name: systems[name] for trial in trials for name in trial.systems}
    check_prices(used | helpers, settings, any(part.task.spoken for part in parts))
    for trial in trials:
        for name, reason in trial.not_applicable.items():
            settings.progress.say(f"{name} is not applicable to {trial.part.name}: {reason}")
        for name, _ in trial.answers:
            settings.progress.expect(name, len(trial.part.samples))
    scorers = [Scorer(trial, settings.missing) for trial in trials]
    record = run_to_completion(_execute(trials, scorers, used, helpers, settings))
    return record, [] if settings.dry_run else [scorer.finish() for scorer in scorers]


async def _execute(
    trials: list[Trial],
    scorers: list[Scorer],
    systems: Mapping[str, AnySystem],
    helpers: Mapping[str, AnySystem],
    settings: Settings,
) -> Record:
    with Store(settings.store, create=not settings.dry_run) as store:
        async with Dispatcher(store, settings) as dispatcher:
            for trial, scorer in zip(trials, scorers, strict=True):
                tasks = trial.tasks()
                await Scheduler(trial, tasks, scorer, dispatcher, systems, helpers, settings).fill()
    lanes, notes = dispatcher.lanes, [_REORDERED] * dispatcher.reordered
    notes += [f"{lane.label}: {words}" for lane in lanes for words in lane.health.warnings()]
    if notes:
        trials[0].part = replace(trials[0].part, notes=(*trials[0].part.notes, *notes))
    made = sum(lane.made for lane in lanes)
    calls: dict[str, Any] = {"made": made, "reused": sum(lane.reused for lane in lanes)}
    if lost := sum(lane.lost for lane in lanes):
        calls["lost"] = lost
    if not settings.dry_run:
        return Record(trials, calls)
    # A lane's label leaves settings out, and systems that ask the same model share a lane.
    called = {name: s for name, s in systems.items() if isinstance(s, System) and s.stored}
    owners = {name: dispatcher.lane(system) for name, system in called.items()}
    rows = [
        {
            "system": ", ".join(name for name in owners if owners[name] is lane) or lane.label,
            "calls": lane.made,
            "reused": lane.reused,
            "cost": lane.cost,
        }
        for lane in lanes
    ]
    return Record(trials, calls | {"made": 0, "planned": made}, rows)


@dataclass(frozen=True, slots=True)
class Scheduler:
    """Fills in the answers of one trial."""

    trial: Trial
    tasks: Mapping[str, Task]
    scorer: Scorer
    dispatcher: Dispatcher
    systems: Mapping[str, AnySystem]
    helpers: Mapping[str, AnySystem]
    settings: Settings
    scoring: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def fill(self) -> None:
        """Answer the trial's samples: all of them, or until the ranking is settled."""
        trial, settings, size = self.trial, self.settings, len(self.trial.part.samples)
        if any(listens(self.systems[name]) for name in trial.systems):
            trial.expect_audio()
        trial.sequential = (
            settings.until_decided and not settings.dry_run and len(trial.systems) > 1
        ) and trial.part.task.ranks
        order = np.arange(size)
        if trial.sequential or settings.budget is not None:
            # A run that may stop early must have seen a fair sample by then.
            lots = (draw(settings.seed, name) for name in ids(trial.part.samples))
            order = np.argsort(np.fromiter(lots, np.uint64, size), kind="stable")
        done = dict.fromkeys(trial.systems, 0)
        asking = set(done)
        sizes = iter(looks(size) if trial.sequential else ())
        while any(done[name] < size for name in asking):
            look = next(sizes, size)
            # A system that had stopped catches up if its rank is in doubt again.
            for start in sorted({done[name] for name in asking}):
                behind = {name for name in asking if done[name] == start}
                await self._sweep(order[start:look], behind)
            done |= dict.fromkeys(asking, look)
            if min(done.values()) < size:
                asking = unsettled(trial, settings.seed, settings.missing)
        for name, _ in trial.answers:
            settings.progress.expect(name, done[name] - size)

    @property
    def _answers(self) -> Mapping[tuple[str, str], Spooled[Answer]]:
        return cast(Mapping[tuple[str, str], Spooled[Answer]], self.trial.answers)

    async def _sweep(self, indices: Ints, names: set[str]) -> None:
        """The systems go through the samples together, so that each clip is decoded once."""
        widest = max(leaf.concurrency for name in names for leaf in leaves(self.systems[name]))
        wanted = 2 * (self.settings.concurrency or widest) * (8 if self.settings.ray else 1)
        memory, budget = self.dispatcher.memory(), self.dispatcher.budget
        window, step = _Window(max(_WINDOW, wanted), budget), 1 if budget else _CHUNK
        async with asyncio.TaskGroup() as group:
            for at in range(0, len(indices), step):
                while window.full and (oldest := await window.stuck_on()) is not None:
                    late = self._waiting_for(oldest)
                    # Under a budget they stay together, or one would spend the others' share.
                    if names & late and names - late and not budget:
                        group.create_task(self._sweep(indices[at:], names - late))
                        names = names & late
                chunk = indices[at : at + step].tolist()
                window.add(await self._start(chunk, names, memory, group))
                await self._score_landed()

    def _waiting_for(self, index: int) -> set[str]:
        return {name for (name, _), answers in self._answers.items() if not answers.has(index)}

    async def _score_landed(self) -> None:
        """Off the event loop, where a long transcript would add to the latency of other calls."""
        if self.trial.part.task.live_mode:
            return  # Even a thread would make the chunks late, so all is scored at the end.
        async with self.scoring:
            end, most = (
                self.scorer.done,
                min(self.scorer.done + _WINDOW, len(self.trial.part.samples)),
            )
            while end < most and not self._waiting_for(end):
                end += 1
            if end >= self.scorer.done + _CHUNK and not self.settings.dry_run:
                await asyncio.to_thread(self.scorer.advance, end)

    async def _start(
        self, indices: Sequence[int], names: set[str], memory: Memory, group: asyncio.TaskGroup
    ) -> dict[int, asyncio.Task[None]]:
        """A job for each of the samples that the store cannot answer. It alone holds the audio."""
        prepared = await memory.aside(lambda: [_prepare(self.trial, index) for index in indices])
        with self.dispatcher.store.snapshot():
            return {
                index: group.create_task(self._answer(index, cells, memory))
                for index, versions in zip(indices, prepared, strict=True)
                if (cells := self._recall(index, versions, names))
            }

    def _recall(self, index: int, versions: Versions, names: set[str]) -> list[_PendingAnswer]:
        """Fill in the stored answers, which is quicker without asyncio. Returns the rest."""
        wanting = []
        openings: _Openings = {}
        for (name, condition), answers in self._answers.items():
            if name not in names:
                continue
            if isinstance(versions, Failure):
                answers[index] = versions
            else:
                cell = _PendingAnswer(name, condition, versions[condition], [])
                if not self._is_stored(cell, openings):
                    wanting.append(cell)
                    continue
                answers[index] = tuple(cell.turns)
            self.settings.progress.advance(name, False)
        return wanting

    def _is_stored(self, cell: _PendingAnswer, openings: _Openings) -> bool:
        """Gather the cell's stored replies, and say whether they are all that the task wants."""
        try:
            if (opening := (cell.condition, self.tasks[cell.system].prompt)) not in openings:
                openings[opening] = self._next_question(cell)
            question = openings[opening]
            while question:
                system, role = self._asked(cell, question)
                if (found := self.dispatcher.recall(system, question)) is None:
                    return False
                cell.turns.append(found._replace(role=role))
                question = self._next_question(cell)
        except (CallError, UnreadableAudioError):
            return False
        return True

    async def _answer(self, index: int, cells: list[_PendingAnswer], memory: Memory) -> None:
        """A long clip takes its conditions in turn, so that one version is held at a time."""
        copies = len(self.trial.audio)
        if copies > 1 and not await memory.aside(lambda: fits(cells[0].sample.clips, copies)):
            while cells:
                turn = [cell for cell in cells if cell.condition == cells[0].condition]
                cells[:] = [cell for cell in cells if cell.condition != turn[0].condition]
                await self._side_by_side(index, turn, Lease(memory, 2))
        else:
            await self._side_by_side(index, cells, Lease(memory, len(self.trial.part.conditions)))

    async def _side_by_side(self, index: int, cells: list[_PendingAnswer], lease: Lease) -> None:
        async def fill(cell: _PendingAnswer) -> None:
            self._answers[cell.system, cell.condition][index] = await self._converse(cell, lease)
            self.settings.progress.advance(cell.system, lease.called)

        try:
            async with asyncio.TaskGroup() as group:
                for cell in cells[1:]:
                    group.create_task(fill(cell))
                await fill(cells[0])
        finally:
            lease.end()

    async def _converse(self, cell: _PendingAnswer, lease: Lease) -> Answer:
        grader = None
        try:
            while question := self._next_question(cell):
                (system, role), grader = self._asked(cell, question), question.request.helper
                if cell.turns and not grader and isinstance(system, System) and not system.stored:
                    break  # A column holds one reply, and cannot be asked a second question.
                turn = await self.dispatcher.call(system, question.request, lease)
                name = turn.system if turn.id else grader or cell.system
                cell.turns.append(turn._replace(system=name, role=role))
        except UnreadableAudioError as error:
            return Failure("unreadable", self.dispatcher.keys.redact(str(without_traceback(error))))
        except CallError as error:
            cause = self.dispatcher.keys.redact(str(without_traceback(error)))
            if grader:
                return Failure("error", f"the grader {grader} failed: {cause}")
            return Failure("error", cause, not isinstance(error, BudgetReachedError))
        return tuple(cell.turns)

    def _asked(self, cell: _PendingAnswer, question: KeyedRequest) -> tuple[AnySystem, Role]:
        if helper := question.request.helper:
            return self.helpers[helper], "grader"
        return self.systems[cell.system], self.trial.systems[cell.system].role

    def _next_question(self, cell: _PendingAnswer) -> KeyedRequest | None:
        task, repeat = self.tasks[cell.system], self.trial.part.repeat
        if (request := task.ask(cell.sample, cell.replies)) and repeat > 1:
            request = replace(request, repeat=repeat)
        spoken = cell.sample.fields.get(task.target if task.transcription else "text")
        return KeyedRequest(with_may_be_empty(request, spoken, cell.condition)) if request else None


class _Window:
    """The samples under way."""

    def __init__(self, width: int, budget: Budget | None) -> None:
        self._width, self._budget = width, budget
        self._indices: dict[int, None] = {}
        self._freed = asyncio.Event()

    @property
    def full(self) -> bool:
        affordable = self._budget.affords() if self._budget else self._width
        return len(self._indices) >= max(1, min(self._width, affordable))

    def add(self, jobs: Mapping[int, asyncio.Task[None]]) -> None:
        for index, job in jobs.items():
            self._indices[index] = None
            job.add_done_callback(partial(self._leave, index))

    async def stuck_on(self) -> int | None:
        """Wait for a sample to end. If none does in good time, give the oldest."""
        self._freed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                await self._freed.wait()
        return next(iter(self._indices)) if self.full else None

    def _leave(self, index: int, _: object) -> None:
        del self._indices[index]
        if self._budget:
            self._budget.samples += 1
        self._freed.set()


def _prepare(trial: Trial, index: int) -> Versions:
    """The sample under each condition, with its audio hashed and set to be decoded only once."""
    sample, conditions = trial.part.samples[index], trial.part.conditions
    if not trial.audio:
        return {condition.name: sample for condition in conditions}
    try:
        originals = [Cached(clip) for clip in sample.clips]
        versions = {}
        for condition in conditions:
            changed = (condition.apply(clip, sample.id) for clip in originals)
            clips = tuple(clip if isinstance(clip, Cached) else Cached(clip) for clip in changed)
            trial.audio[condition.name][index] = digest([clip.digest() for clip in clips])
            versions[condition.name] = Sample(
                sample.id, clips, sample.fields, sample.file, sample.row
            )
    except UnreadableAudioError as error:
        return Failure("unreadable", str(error))
    return versions
