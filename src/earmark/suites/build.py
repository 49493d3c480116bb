"""From a suite to the parts that the runner takes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from earmark.audio.clip import Clip, Condition
from earmark.audio.effects.conditions import (
    WHITE,
    make_conditions,
    noise_pool,
    uses_noise,
    with_noise,
)
from earmark.audio.effects.noise import NoisePool, WhiteNoise
from earmark.data.hub.clip import HubClip
from earmark.data.hub.remote import Remote
from earmark.data.regions import read_regions
from earmark.data.sampling import take
from earmark.data.terms import read_replacements, read_terms
from earmark.errors import InputError, suggest
from earmark.settings import Key
from earmark.suites.catalog import locate
from earmark.suites.columns import find, keep
from earmark.suites.means import check_directions, mean_shares
from earmark.suites.renames import Renames
from earmark.suites.row_groups import within_row_groups
from earmark.suites.schema import PartSpec, Suite, Tier, Where, read_suite
from earmark.suites.sources import Pool, Sources, merge
from earmark.tasks.base import Task
from earmark.tasks.part import Part, PublishedBasis
from earmark.tasks.registry import check_protocol, make_task, task_class


def build(
    name_or_path: str | Path,
    *,
    limit: int | None = None,
    seed: int = 42,
    protocol: str = "default",
    tier: str | None = None,
    sources: Mapping[str, str] = {},
    columns: Mapping[str, str] = {},
    settings: Mapping[str, Any] = {},
    conditions: tuple[Condition, ...] | None = None,
    noise: Sequence[Clip] | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
) -> list[Part]:
    """Read the sources that the chosen parts use, and draw their samples.

    `limit` replaces each part's size, `conditions` its conditions, and `noise` its noise.
    Each of `settings` goes to the parts whose task or stimuli have a setting of that name.
    Audio is fetched only for stimuli that depend on it, and with `dry_run` never.
    """
    path, chosen = locate(name_or_path)
    suite, key = read_suite(path, protocol), Key(str(path))
    if tier is not None and tier not in suite.tiers:
        hint = suggest(tier, suite.tiers) if suite.tiers else "It has none."
        raise InputError(f"{path.stem} has no tier {tier!r}. {hint}")
    level = suite.tiers[tier] if tier else Tier()
    specs = _choose(suite, path.stem, chosen, level)
    check_protocol(protocol, [spec.task for spec in specs.values()])
    known = {name for spec in specs.values() for name in _settings(spec)}
    for name in settings.keys() - known:
        raise InputError(
            f"No part of {name_or_path} has a setting {name!r}. {suggest(name, sorted(known))}"
        )

    specs = {n: _with_lists(p, path.parent, encoding, key / "parts" / n) for n, p in specs.items()}
    truths = [p.settings.get("target", task_class(p.task).target) for p in specs.values()]
    target = settings.get("target")
    renames = Renames(columns, target if isinstance(target, str) else None, truths)
    data = Sources(suite, path, sources, seed, encoding, dry_run, renames)
    builder = _Builder(suite, data, level, limit, seed, protocol, settings, conditions, noise)
    parts, lacking = [], {}
    for name, spec in specs.items():
        try:
            parts.append(builder.part(name, spec, key / "parts" / name))
        except _NoDataError as need:
            lacking[name] = str(need)
    if noise and parts and not uses_noise(c.name for p in parts for c in p.conditions):
        raise InputError("--noise needs --snr, which says how loud it is: --snr 20,10,5,0.")
    if not parts:
        under = f"with --tier {tier}" if tier else "yet"
        raise InputError(f"{name_or_path} cannot run {under}. {next(iter(lacking.values()))}")
    renames.check_used()
    check_directions(parts, key / "means")
    parts[-1].notes += tuple(f"{path.stem}/{n} was not run. {need}" for n, need in lacking.items())
    return parts


class _NoDataError(Exception):
    """One part has no data to run on. The others can run without it."""


def _choose(suite: Suite, name: str, chosen: list[str], tier: Tier) -> dict[str, PartSpec]:
    for word in chosen:
        if word not in suite.names:
            raise InputError(f"{name} has no part {word!r}. {suggest(word, suite.names)}")
    specs = {n: spec for n, spec in suite.named(chosen).items() if n in (tier.parts or suite.parts)}
    if not specs:
        names = ", ".join(f"{name}/{part}" for part in tier.parts or suite.parts)
        raise InputError(f"That leaves no part of {name} to run. Choose from: {names}.")
    return specs


def _with_lists(spec: PartSpec, folder: Path, encoding: str | None, key: Key) -> PartSpec:
    """The part with its word lists read, and among its settings."""
    settings, notes = dict(spec.settings), list(spec.notes)
    for name, reader in (("keywords", read_terms), ("replacements", read_replacements)):
        if (given := getattr(spec, name)) is None:
            continue
        if name in settings:
            raise (key / name).fault("it is in `settings` too. Give it once.")
        if name not in _task_settings(spec):
            raise (key / name).fault(f"the task {spec.task} takes none.")
        if isinstance(given, str):
            if not (path := folder / Path(given).expanduser()).is_file():
                raise (key / name).fault(f"there is no file {path}.")
            given = reader(path, notes, encoding)
        settings[name] = given
    if isinstance(uem := settings.get("uem"), str):
        settings["uem"] = read_regions(folder / Path(uem).expanduser(), notes, encoding)
    return replace(spec, settings=settings, notes=notes)


def _task_settings(spec: PartSpec) -> list[str]:
    return [field.name for field in fields(task_class(spec.task)) if field.init]


def _settings(spec: PartSpec) -> set[str]:
    return {*_task_settings(spec), *(spec.stimuli or ())} - {"kind"}


def _check_metrics(published: dict[str, dict[str, float]], task: Task, key: Key) -> None:
    metrics = [metric.name for metric in task.metrics]
    for name, figures in published.items():
        for metric in figures.keys() - set(metrics):
            raise (key / name / metric).fault(
                f"there is no such metric. {suggest(metric, metrics)}"
            )


def _no_cluster_note(name: str, cluster: str, suite: Suite, spec: PartSpec) -> str:
    steps = (step for source in spec.source_names for step in suite.sources[source].derive)
    inputs = [repr(column) for step in steps if step.column == cluster for column in step.from_]
    return (
        f"{name}: no {cluster!r} could be read from {inputs[0] if inputs else 'the data'}, so "
        "clips were resampled one by one, and the intervals may be too narrow."
    )


def _filtered(pool: Pool, where: Where, key: Key) -> Pool:
    skipped = [name for name in where if pool.own and not find(pool.samples, name, key, own=True)]
    notes = [
        f"{pool.samples[0].file} has no column {n!r}, so no row was left out by it."
        for n in skipped
    ]
    return Pool(keep(pool.samples, where, key, pool.own), pool.notes + notes, pool.own)


@dataclass
class _Builder:
    suite: Suite
    sources: Sources
    tier: Tier
    limit: int | None
    seed: int
    protocol: str
    settings: Mapping[str, Any]
    conditions: tuple[Condition, ...] | None
    noise: Sequence[Clip] | None

    def part(self, name: str, spec: PartSpec, key: Key) -> Part:
        if spec.graded and not (spec.settings | dict(self.settings)).get("grader"):
            raise _NoDataError("It needs a model to grade the replies: --grader SYSTEM.")
        noises = [] if self.noise else [name for name in spec.conditions.noise if name != WHITE]
        for need in filter(None, map(self.sources.lacking, [*spec.source_names, *noises])):
            raise _NoDataError(need)
        pool = self._pool(spec, key)
        task = self._task(spec, pool, key)
        rows, dropped = task.kept(pool.samples)
        pool = Pool(list(rows), [*pool.notes, *(f"{name}: {note}" for note in dropped)], pool.own)
        supplied = any(map(self.sources.supplied, spec.source_names))

        def present(columns: str, entry: str) -> str | None:
            found = [find(pool.samples, c, key / entry, supplied) for c in columns.split("+")]
            return "+".join(filter(None, found)) if all(found) else None

        strata = [c for name in spec.strata if (c := present(name, "strata"))]
        cluster = present(spec.cluster, "cluster") if spec.cluster else None
        if supplied and cluster and any(s.fields.get(cluster) is None for s in pool.samples):
            cluster = None
        if cluster and all(s.fields.get(cluster) is None for s in pool.samples):
            pool.notes.append(_no_cluster_note(name, cluster, self.suite, spec))
            cluster = None
        if not (samples := keep(pool.samples, self.tier.where, Key(key.file, "tiers"), own=False)):
            raise _NoDataError("None of its rows is in that tier.")
        size = (self.tier.size or spec.size) if self.limit is None else self.limit
        samples, row_group_notes = within_row_groups(samples, self.tier.row_groups, self.seed)
        samples = take(samples, None if size == "all" else size, self.seed, strata, spec.equal)
        # Published figures do not apply to a user's own data, a filtered tier or later rules.
        later_rules = task.transcription and task.rules.leaderboard_scorer
        later_rules &= self.protocol not in spec.published_under
        comparable = not (pool.own or self.tier.where or later_rules)
        published = spec.published if comparable else {}
        if not self.settings:  # A user's setting may take a metric away.
            _check_metrics(published, task, key / "published")
        conditions, noise_notes = self._conditions(spec, key / "conditions")
        notes = [*([] if pool.own else spec.notes), *pool.notes, *noise_notes, *row_group_notes]
        means = mean_shares(
            self.suite, name, task, pool, key, comparable=comparable, strict=not self.settings
        )
        return Part(
            name,
            task,
            samples,
            conditions,
            by=tuple(c for name in spec.by if (c := present(name, "by"))),
            cluster=cluster,
            published=published,
            notes=tuple(dict.fromkeys(notes)),
            cite=spec.cite,
            means=tuple(means),
            basis=self._basis(spec, task, len(pool.samples), len(samples)),
        )

    def _basis(self, spec: PartSpec, task: Task, rows: int, drawn: int) -> PublishedBasis:
        usual = rows if spec.size == "all" else min(rows, spec.size)
        resized = self.limit is not None or self.tier.size or self.tier.row_groups
        return PublishedBasis(
            usual if resized and drawn != usual else None,
            spec.published_under,
            {
                name: spec.settings.get(name, getattr(type(task), name, None))
                for name in self.settings
                if name in task.settings()
            },
            self.sources.flags(spec.source_names),
        )

    def _pool(self, spec: PartSpec, key: Key) -> Pool:
        if isinstance(spec.sources, dict):
            pools = {"": self._stimuli(spec.sources, spec.stimuli or {})}
        else:
            pools = {name: self.sources.read(name, spec.where) for name in spec.sources}
        pool = merge(
            {n: _filtered(p, spec.where, key / "where") for n, p in pools.items()}, len(pools) > 1
        )
        if not pool.samples and pool.own:
            raise _NoDataError("No row of the data that was given passes the part's filters.")
        if not pool.samples:
            raise key.fault("its sources and filters leave no samples.")
        return pool

    def _stimuli(self, roles: dict[str, str], recipe: dict[str, Any]) -> Pool:
        from earmark.suites.stimuli import UnsuitedError, make

        pools = {role: self.sources.read(name) for role, name in roles.items()}
        settings = {n: self.settings.get(n, value) for n, value in recipe.items() if n != "kind"}
        material = {role: pool.samples for role, pool in pools.items()}
        try:
            samples = make(recipe["kind"], material, settings, self.seed)
        except UnsuitedError as error:
            raise _NoDataError(str(error)) from error
        return replace(merge(pools), samples=samples)

    def _task(self, spec: PartSpec, pool: Pool, key: Key) -> Task:
        """The task, prepared on all the rows, so that its prompts do not change with the sample."""
        known = _task_settings(spec)
        for name in spec.settings.keys() - set(known):
            raise (key / "settings" / name).fault(
                f"the task {spec.task} has no such setting. {suggest(name, known)}"
            )
        shared = {"protocol": self.protocol, "seed": self.seed}
        settings = {
            n: v for n, v in (shared | spec.settings | dict(self.settings)).items() if n in known
        }
        # A user's synonyms reach every part, and must not take away those of its own classes.
        tables = [given.get("synonyms") for given in (spec.settings, self.settings)]
        if isinstance(tables[0], dict) and isinstance(tables[1], dict):
            settings["synonyms"] = tables[0] | tables[1]
        if (target := settings.get("target", task_class(spec.task).target)) and type(target) is str:
            found = find(pool.samples, target, key, own=True)
            if pool.own and all(s.fields.get(found or target) is None for s in pool.samples):
                raise _NoDataError(
                    f"{pool.samples[0].file} has no column {target!r} to score against. If the "
                    "truth is in another, name it: --set target=COLUMN."
                )
            settings["target"] = found or target
        try:
            task = make_task(spec.task, **settings)
        except InputError as error:
            raise (key / "settings").fault(str(error)) from error
        task.prepare(pool.samples)
        return task

    def _conditions(self, spec: PartSpec, key: Key) -> tuple[tuple[Condition, ...], list[str]]:
        """The user's conditions, or else the part's. Either way, its noise is the default."""
        conditions = self.conditions
        if conditions is None:
            try:
                wanted: dict[str, Any] = asdict(spec.conditions) | {"noise": self.noise}
                wanted["conditions"] = wanted.pop("names")
                conditions = make_conditions(**wanted, seed=self.seed, protocol=self.protocol)
            except InputError as error:
                raise key.fault(str(error)) from error
        noisy = uses_noise(condition.name for condition in conditions)
        if self.noise is not None or not (noisy and spec.conditions.noise):
            return conditions, []
        found = [self.sources.read(name) for name in spec.conditions.noise if name != WHITE]
        clips = [clip for source in found for sample in source.samples for clip in sample.clips]
        clips += [WhiteNoise()] if WHITE in spec.conditions.noise else []
        # The check reads all of the noise. Of the hub's, `announce` first says the size.
        from_hub = any(isinstance(c, HubClip) and isinstance(c.repo, Remote) for c in clips)
        pool = NoisePool(tuple(clips)) if from_hub else noise_pool(clips)
        conditions = tuple(with_noise(condition, pool) for condition in conditions)
        return conditions, [note for source in found for note in source.notes]
