"""What a suite file says beyond its data: the systems to compare, and how to decide."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from earmark.settings import Key, as_limit, read
from earmark.suites.catalog import locate
from earmark.suites.schema import Suite, read_suite
from earmark.systems.config import SystemDefinition, definitions


@dataclass(frozen=True, slots=True)
class ComparisonFile:
    systems: list[str] = field(default_factory=list)
    """Those to run where the command names none."""
    defined: dict[str, SystemDefinition] = field(default_factory=dict)
    folder: Path = Path()
    options: dict[str, Any] = field(default_factory=dict)
    """As `earmark.run` takes them."""


def read_comparison(data: str | Path) -> ComparisonFile:
    path = locate(data)[0]
    suite, key = read_suite(path), Key(str(path))
    options = _options(suite, key / "decision") | {"title": suite.title or path.stem}
    if isinstance(suite.systems, list):
        return ComparisonFile(suite.systems, {}, path.parent, options)
    tables = {n: {"system": t} if isinstance(t, str) else dict(t) for n, t in suite.systems.items()}
    chosen = [
        name
        for name, table in tables.items()
        if read(bool, table.pop("default", True), key / "systems" / name / "default")
    ]
    return ComparisonFile(chosen, definitions(tables, path), path.parent, options)


def _options(suite: Suite, key: Key) -> dict[str, Any]:
    decision = suite.decision
    found = asdict(suite.run) | {
        "metric": decision.metric,
        "maximum": _limits(decision.max, key / "max"),
        "minimum": _limits(decision.min, key / "min"),
        "volume": decision.volume,
        "prices": decision.price,
    }
    return {name: value for name, value in found.items() if value not in (None, {})}


def _limits(written: dict[str, float | str], key: Key) -> dict[str, float | str]:
    limits = {}
    for name, value in written.items():
        try:
            limits[name] = as_limit(str(value))
        except ValueError:
            raise (key / name).fault(
                f'must be a number with no unit, or a share such as "5%", not {value!r}.'
            ) from None
    return limits
