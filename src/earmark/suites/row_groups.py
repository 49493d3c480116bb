"""A small tier's rows. Audio is downloaded a row group at a time, so they come from a few."""

from earmark.data.hub.parquet import row_group
from earmark.data.sample import Sample
from earmark.hashing import draw

_NOTE = (
    "To download less, this tier draws on a few row groups, spread evenly through the data. Rows "
    "of one group may be alike, so the figures can lie further from the whole set's than their "
    "intervals say."
)


def within_row_groups(
    samples: list[Sample], most: int | None, seed: int
) -> tuple[list[Sample], list[str]]:
    """The samples of `most` evenly spaced groups, from a seeded start, and a note if any are left.

    Sets are sorted by length or by speaker, so even steps cover them better than a random draw.
    """
    if most is None:
        return samples, []
    places = [row_group(sample.clips[0]) if sample.clips else None for sample in samples]
    groups = list(dict.fromkeys(places))
    if len(groups) <= most or None in groups:
        return samples, []
    start = draw(seed, "row groups") % len(groups)
    chosen = {groups[(start + step * len(groups)) // most] for step in range(most)}
    return [s for s, place in zip(samples, places, strict=True) if place in chosen], [_NOTE]
