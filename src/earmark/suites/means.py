"""What each part of a suite gives to the suite's means."""

from collections.abc import Iterator, Sequence

from earmark.errors import suggest
from earmark.settings import Key
from earmark.suites.columns import find
from earmark.suites.schema import Suite
from earmark.suites.sources import Pool
from earmark.tasks.base import Task
from earmark.tasks.part import MeanShare, Part


def mean_shares(
    suite: Suite, name: str, task: Task, pool: Pool, key: Key, *, comparable: bool, strict: bool
) -> Iterator[MeanShare]:
    """The part's share of each mean that includes it.

    Published figures are kept only if the data is `comparable`. With `strict`, a metric that the
    task lacks is refused; without it, a user's setting may have removed that metric.
    """
    gives, known = suite.parts[name].gives, [m.name for m in task.metrics if not m.level]
    for title, mean in suite.means.items():
        if name not in (members := suite.named(mean.parts)):
            continue
        metric = gives.metric or mean.metric or task.metrics[0].name
        if metric not in known and strict:
            raise (key / "gives").fault(
                f"it has no metric {metric!r} for the mean {title}. {suggest(metric, known)}"
            )
        over = mean.over and find(pool.samples, mean.over, key, pool.own)
        slices = {str(sample.fields.get(over)) for sample in pool.samples} if over else {""}
        published = mean.published if comparable else {}
        yield MeanShare(
            title, metric, gives.factor, len(members), over, len(slices), published, mean.cite
        )


def check_directions(parts: Sequence[Part], key: Key) -> None:
    """Refuse a mean of metrics that do not compare, such as an error rate and an accuracy."""
    seen: dict[str, tuple[str, str]] = {}
    modes: dict[tuple[str, str], str | None] = {}
    for part in parts:
        for share in part.means:
            mode = part.task.live_mode
            if modes.setdefault((share.mean, part.task.kind), mode) != mode:
                raise (key / share.mean).fault(
                    "its parts must all have the same `live`: batch, native and forced results "
                    "are never ranked together."
                )
            for metric in (m for m in part.task.metrics if m.name == share.metric):
                first, better = seen.setdefault(share.mean, (metric.name, metric.better))
                if metric.better != better or better == "neither":
                    raise (key / share.mean).fault(
                        "its metrics must all be better higher, or all lower, and "
                        f"{first} and {metric.name} (of {part.name}) are not."
                    )
