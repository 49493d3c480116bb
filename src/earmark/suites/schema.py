"""What a suite file may say. docs/reference/suite-files.md describes each key."""

import re
import tomllib
from collections.abc import Collection, Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from earmark.audio.effects.conditions import WHITE, uses_noise
from earmark.data.readers.encoding import read_text
from earmark.errors import InputError, suggest
from earmark.protocols import PROTOCOLS
from earmark.settings import Key, read
from earmark.suites.overlays import expand_shorthands
from earmark.tasks.registry import kinds
from earmark.text.language import canonical


@dataclass(frozen=True)
class Filter:
    """A filter on one column, beyond a list of allowed values."""

    not_: list[str | float | bool] = field(default_factory=list)
    min: float | None = None
    max: float | None = None


Where = dict[str, list[str | float | bool] | Filter]
Count = Annotated[int, Meta(ge=1, description="1 or more")]
Size = Count | Literal["all"]


@dataclass(frozen=True)
class DeriveStep:
    """Makes `column` from others: `pattern` first, then `map`, `as` and `strip`."""

    column: str
    from_: list[str] = field(default_factory=list)
    pattern: str | None = None
    map: dict[str, Any] | None = None
    as_: Literal["json", "list", "tier"] | None = None
    strip: str | None = None
    otherwise: Any = None


@dataclass(frozen=True)
class Join:
    """Adds the columns of the row of `source` whose column `to` equals this row's `on`."""

    source: str
    on: str
    to: str


@dataclass(frozen=True)
class Archive:
    """A tar `file` of recordings, and the `table` beside it whose `column` names them."""

    file: str
    table: str
    column: str


@dataclass(frozen=True)
class Chunks:
    """Rows with the same `of` are one recording, whose chunks `order` numbers."""

    of: str
    order: str


@dataclass(frozen=True)
class Source:
    hub: str | None = None
    path: str | None = None
    needs: str | None = None
    """For data that only the user can supply: how to get it."""
    config: list[str] = field(default_factory=list)
    split: list[str] = field(default_factory=list)
    revision: str | None = None
    files: list[str] = field(default_factory=list)
    archive: Archive | None = None
    audio: list[str] = field(default_factory=list)
    audio_in: dict[str, str] = field(default_factory=dict)
    """Columns of file names, each with the source that holds those files."""
    columns: dict[str, str] = field(default_factory=dict)
    language: str | None = None
    channel: str | int | None = None
    chunks: Chunks | None = None
    join: Join | None = None
    derive: list[DeriveStep] = field(default_factory=list)
    where: Where = field(default_factory=dict)
    unique: str | None = None
    first: Count | None = None
    size: Count | None = None


@dataclass(frozen=True)
class Conditions:
    names: list[str] = field(default_factory=list)
    snr: list[float] = field(default_factory=list)
    noise: list[str] = field(default_factory=list)
    telephone: bool = False
    reverb: list[float] = field(default_factory=list)
    packet_loss: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Contribution:
    """What a part gives to a mean, where that is not the mean's own metric as it stands."""

    metric: str | None = None
    factor: Annotated[float, Meta(gt=0, le=1e6, description="a number above 0")] = 1.0


@dataclass(frozen=True)
class PartSpec:
    """One part of a suite, before any data is read."""

    task: str
    sources: list[str] | dict[str, str]
    """Names to pool or, with `stimuli`, a name for each role."""
    axis: str | None = None
    default: bool = True
    graded: bool = False
    """It is left out, with a note, until a grader is given."""
    stimuli: dict[str, Any] | None = None
    where: Where = field(default_factory=dict)
    size: Size = "all"
    strata: list[str] = field(default_factory=list)
    equal: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    keywords: str | list[str] | None = None
    """A file beside the suite, or the terms themselves. The same holds for `replacements`."""
    replacements: str | dict[str, str] | None = None
    conditions: Conditions = Conditions()
    by: list[str] = field(default_factory=list)
    cluster: str | None = None
    published: dict[str, dict[str, float]] = field(default_factory=dict)
    cite: str = ""
    published_under: list[str] = field(default_factory=lambda: ["default"])
    """The protocols under which a run compares with `published`."""
    gives: Contribution = Contribution()
    notes: list[str] = field(default_factory=list)

    @property
    def source_names(self) -> list[str]:
        return list(self.sources.values()) if isinstance(self.sources, dict) else self.sources


@dataclass(frozen=True)
class Mean:
    """An unweighted mean of parts or, with `over`, of their slices by that column."""

    parts: list[str] = field(default_factory=list)
    metric: str | None = None
    over: str | None = None
    published: dict[str, float] = field(default_factory=dict)
    cite: str = ""


@dataclass(frozen=True)
class Tier:
    parts: list[str] = field(default_factory=list)
    where: Where = field(default_factory=dict)
    size: Size | None = None
    row_groups: Count | None = None
    """Samples come from only so many row groups of a part's Parquet files, to download less."""


@dataclass(frozen=True)
class DecisionTable:
    """The `[decision]` table, with the flags' names. A limit may be text such as "5%"."""

    metric: str | None = None
    max: dict[str, float | str] = field(default_factory=dict)
    min: dict[str, float | str] = field(default_factory=dict)
    volume: float | None = None
    price: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class RunTable:
    """The `[run]` table, with the flags' names."""

    seed: int | None = None
    budget: float | None = None
    concurrency: Count | None = None
    timeout: float | None = None
    repeats: Count | None = None
    missing: Literal["skip", "worst"] | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Suite:
    sources: dict[str, Source]
    parts: dict[str, PartSpec]
    summary: str = ""
    tiers: dict[str, Tier] = field(default_factory=dict)
    title: str | None = None
    systems: list[str] | dict[str, str | dict[str, Any]] = field(default_factory=list)
    """What to compare: a list as for `-s`, or names, each for a system or a table of settings."""
    decision: DecisionTable = DecisionTable()
    run: RunTable = RunTable()
    means: dict[str, Mean] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The names of the parts and of their axes."""
        found = (name for part, spec in self.parts.items() for name in (spec.axis, part) if name)
        return list(dict.fromkeys(found))

    def named(self, names: Collection[str]) -> dict[str, PartSpec]:
        """The parts that these names of parts and axes mean. No name means the default ones."""
        return {
            part: spec
            for part, spec in self.parts.items()
            if part in names or (spec.default and (spec.axis in names or not names))
        }


def read_suite(path: Path, protocol: str = "default") -> Suite:
    """Read and check a suite file. A mistake under any protocol is refused under all."""
    suites = _parse(read_text(path), str(path))
    if protocol not in suites:
        raise Key(str(path)).fault(
            f"there is no protocol {protocol!r}. {suggest(protocol, suites)}"
        )
    return deepcopy(suites[protocol])


@lru_cache(maxsize=4)
def _parse(text: str, file: str) -> dict[str, Suite]:
    """The suite under each protocol. Several steps of one command read the same file."""
    key = Key(file)
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise key.fault(f"this is not valid TOML: {error}.") from error
    suites: dict[str, Suite] = {}
    for name, rules in PROTOCOLS.items():
        place = Key(f"{file} (under `{rules.suite_table}`)") if rules.suite_table else key
        suites[name] = read(Suite, expand_shorthands(document, rules, key), place)
        _check(suites[name], place)
    return suites


def _check(suite: Suite, key: Key) -> None:
    if not suite.parts:
        raise key.fault("a suite needs at least one part.")
    for name, source in suite.sources.items():
        _check_source(source, suite, key / "sources" / name)
        _check_loops(suite, (name,), key / "sources" / name)
    tasks = kinds()  # It searches the installed packages, and a suite may have a hundred parts.
    for name, spec in suite.parts.items():
        _known([spec.task], tasks, "task", key / "parts" / name / "task")
        _check_part(spec, suite, key / "parts" / name)
    for name, tier in suite.tiers.items():
        _known(tier.parts, suite.parts, "part", key / "tiers" / name / "parts")
    for name, mean in suite.means.items():
        _known(mean.parts, suite.names, "part", key / "means" / name / "parts")
        if name in suite.parts:
            raise (key / "means" / name).fault("a part has that name too.")


def _check_source(source: Source, suite: Suite, key: Key) -> None:
    if [source.hub, source.path, source.needs].count(None) != 2:
        raise key.fault("give exactly one of `hub`, `path` and `needs`.")
    if source.language and canonical(source.language) is None:
        raise (key / "language").fault(
            f"{source.language!r} is not a language, such as en or pt-BR."
        )
    if source.channel is not None and (source.hub or source.audio_in or len(source.audio) > 1):
        raise key.fault("`channel` goes with a manifest or a folder that has one clip to a row.")
    if source.revision and not source.hub:
        raise key.fault("`revision` goes with `hub`.")
    if source.archive and (source.files or source.config or source.split):
        raise key.fault("`archive` takes the place of `files`, `config` and `split`.")
    if source.files and (source.config or source.split):
        raise key.fault("`files` takes the place of `config` and `split`: give one or the other.")
    _known(source.audio_in.values(), suite.sources, "source", key / "audio_in")
    _known([source.join.source] if source.join else [], suite.sources, "source", key / "join")
    for index, step in enumerate(source.derive):
        place = key / "derive" / index
        if not step.from_ and step.otherwise is None:
            raise place.fault("give `from`, or `otherwise` for a constant.")
        if len(step.from_) > 1 and (step.as_ != "list" or step.pattern or step.map):
            raise place.fault('several columns in `from` need as = "list", and nothing else.')
        for name, pattern in (("pattern", step.pattern), ("strip", step.strip)):
            try:
                re.compile(pattern or "")
            except re.error as error:
                raise (place / name).fault(f"this is no regular expression: {error}.") from error


def _check_loops(suite: Suite, chain: tuple[str, ...], key: Key) -> None:
    if (source := suite.sources.get(chain[-1])) is None:
        return
    for name in [*source.audio_in.values(), *([source.join.source] if source.join else [])]:
        if name in chain:
            raise key.fault(f"sources refer to each other in a loop: {', '.join((*chain, name))}.")
        _check_loops(suite, (*chain, name), key)


def _check_part(spec: PartSpec, suite: Suite, key: Key) -> None:
    _known(spec.source_names, suite.sources, "source", key / "sources")
    _known(spec.published_under, PROTOCOLS, "protocol", key / "published_under")
    _known(spec.conditions.noise, [*suite.sources, WHITE], "source", key / "conditions" / "noise")
    try:
        noisy = uses_noise(spec.conditions.names) or spec.conditions.snr
    except InputError as error:
        raise (key / "conditions" / "names").fault(str(error)) from error
    if spec.conditions.noise and not noisy:
        raise (key / "conditions").fault("`noise` needs `snr`, the levels to add it at.")
    if not spec.sources or len(set(spec.sources)) < len(spec.sources):
        raise (key / "sources").fault("name at least one source, and each only once.")
    if isinstance(spec.sources, dict) != (spec.stimuli is not None):
        raise (key / "sources").fault("must be a table of roles with `stimuli`, and else a list.")
    if spec.stimuli is not None and not isinstance(spec.stimuli.get("kind"), str):
        raise (key / "stimuli").fault("the key 'kind' is missing.")


def _known(names: Iterable[str], known: Collection[str], noun: str, key: Key) -> None:
    for name in names:
        if name not in known:
            raise key.fault(f"there is no {noun} {name!r}. {suggest(name, known)}")
