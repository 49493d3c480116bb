"""A suite's rules about columns: making new ones, and keeping rows by their values."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any

from earmark.data.columns.ids import as_name
from earmark.data.sample import Sample
from earmark.data.samples import find_column
from earmark.errors import InputError, suggest
from earmark.settings import Key
from earmark.suites.schema import DeriveStep, Filter, Where
from earmark.text.language import primary

TIER_CUTS = (50 / 760, 597 / 760)
"""VoicePro-Bench's 760 clips are 50 easy, 547 medium and 163 hard."""


def find(samples: Sequence[Sample], name: str, key: Key, own: bool) -> str | None:
    """The key in `fields` for a column. In a user's `own` data, one that is absent is None."""
    if any(name in sample.fields for sample in samples):
        return name
    try:
        return find_column(samples, name)
    except InputError as error:
        if own:
            return None
        raise key.fault(str(error)) from error


def derive(samples: Sequence[Sample], steps: Sequence[DeriveStep], key: Key, own: bool) -> None:
    """Run the steps in order. Of several for one column, the first that gives a value wins."""
    present = {name for sample in samples for name in sample.fields}
    made: set[str] = set()
    for index, step in enumerate(steps):
        if own and step.column in present and step.column not in step.from_:
            continue
        inputs = [_input(samples, name, key / index / "from", own) for name in step.from_]
        if any(values is None for values in inputs):
            continue
        rows = list(zip(*filter(None, inputs), strict=True)) or [(None,)] * len(samples)
        for sample, found in zip(samples, _values(step, rows), strict=True):
            value = _stripped(_parsed(found, sample, step), step.strip)
            if step.column not in made or sample.fields[step.column] is None:
                sample.fields[step.column] = step.otherwise if value is None else value
        made.add(step.column)
    for index, step in enumerate(() if own else steps):
        if all(sample.fields.get(step.column) is None for sample in samples):
            _require_entries(samples, step, key / index / "from")


def _require_entries(samples: Sequence[Sample], step: DeriveStep, key: Key) -> None:
    """An entry that no row has is refused as a missing column is."""
    for outer, _, inner in (name.partition(".") for name in step.from_):
        tables = (sample.fields.get(outer) for sample in samples)
        known = {entry for table in tables if isinstance(table, dict) for entry in table}
        if inner and known and inner not in known:
            raise key.fault(
                f"the column {outer!r} has no entry {inner!r}. {suggest(inner, sorted(known))}"
            )


def _parsed(value: Any, sample: Sample, step: DeriveStep) -> Any:
    """A value that is no text was parsed by its file's reader."""
    if step.as_ != "json" or not isinstance(value, str):
        return value
    try:
        return json.loads(value) if value.strip() else None
    except (ValueError, RecursionError) as error:
        raise sample.fault(f"the column {step.from_[0]!r} is not JSON: {value!r:.60}.") from error


def _stripped(value: Any, pattern: str | None) -> Any:
    if pattern is None:
        return value
    if isinstance(value, list):
        return [_stripped(item, pattern) for item in value]
    return re.sub(pattern, "", value) if isinstance(value, str) else value


def _input(samples: Sequence[Sample], name: str, key: Key, own: bool) -> list[Any] | None:
    """A column's values. `a.b` is the entry `b` of the table in column `a`."""
    outer, _, inner = name.partition(".")
    if inner and any(isinstance(sample.fields.get(outer), dict) for sample in samples):
        tables = [sample.fields.get(outer) for sample in samples]
        return [table.get(inner) if isinstance(table, dict) else None for table in tables]
    found = find(samples, name, key, own)
    return None if found is None else [sample.fields.get(found) for sample in samples]


def _values(step: DeriveStep, rows: list[tuple[Any, ...]]) -> list[Any]:
    if step.as_ == "list":
        return [list(row) for row in rows]
    values = [row[0] for row in rows]
    if step.pattern is not None:
        matches = [None if v is None else re.search(step.pattern, str(v)) for v in values]
        values = [match and match[min(1, match.re.groups)] for match in matches]
    if step.map is not None:
        values = [None if v is None else step.map.get(as_name(v)) for v in values]
    return _tiers([str(v or "") for v in values]) if step.as_ == "tier" else values


def _tiers(texts: list[str]) -> list[str]:
    """How hard each transcript is among these: its letters, and ten more a number or a name."""
    scores = [
        sum(map(str.isalnum, text))
        + 10 * len(re.findall(r"\d+", text))
        + 10 * sum(word[0].isupper() for word in text.split()[1:] if len(word) > 1)
        for text in texts
    ]
    ranked = sorted(scores)
    places = [(bisect_left(ranked, s) + bisect_right(ranked, s)) / 2 / len(ranked) for s in scores]
    return [("easy", "medium", "hard")[bisect_right(TIER_CUTS, place)] for place in places]


def keep(samples: Sequence[Sample], where: Where, key: Key, own: bool) -> list[Sample]:
    """The samples that pass every filter."""
    kept = list(samples)
    for name, test in where.items():
        if kept and (found := find(samples, name, key / name, own)) is not None:
            kept = [s for s in kept if _passes(s.fields.get(found), test, found == "language")]
    return kept


def _passes(value: Any, test: list[str | float | bool] | Filter, language: bool) -> bool:
    """Values are compared as text. A language also answers to its code alone: `zh` for cmn-Hans."""
    words = {as_name(value), primary(str(value))} if language and value else {as_name(value)}
    if isinstance(test, list):
        return not words.isdisjoint(map(as_name, test))
    if not words.isdisjoint(map(as_name, test.not_)):
        return False
    if test.min is None and test.max is None:
        return True
    try:
        number = float(value)
    except (TypeError, ValueError):
        return False
    return (test.min is None or number >= test.min) and (test.max is None or number <= test.max)
