"""The stretches of each recording that are scored, from a UEM file or a folder of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from earmark.audio.folders import walk
from earmark.data.readers.encoding import read_text
from earmark.data.readers.transcripts.nist import read_uem
from earmark.data.sample import Sample
from earmark.data.table import brief, suffix_of
from earmark.errors import InputError

Regions = dict[str, list[list[float]]]
_BEYOND = 20
"""Regions that run this many times as far as the reference's speech have another unit."""
_EARLIEST = 1000
"""A region that ends sooner is in seconds, however little of it is speech."""


def read_regions(
    path: Path,
    notes: list[str],
    encoding: str | None,
    samples: Sequence[Sample] = (),
    assumed: str | None = None,
) -> Regions:
    """Each recording's id, with the start and the end in seconds of each of its stretches.

    The turns of `samples` show if a file is in milliseconds. `assumed` is the user's word on that.
    """
    files = [file for file in walk(path) if suffix_of(file) == ".uem"] if path.is_dir() else [path]
    if not files or not path.exists():
        raise InputError(f"uem={path}: no such file, and no folder of .uem files.")
    regions: Regions = {}
    lengths = {sample.id: _last_time(sample) for sample in samples}
    for file in files:
        found = read_uem(file, read_text(file, notes, encoding))
        unit = 1
        if assumed != "seconds" and (sign := _sign_of_ms(found, lengths)):
            if assumed != "ms":
                raise InputError(
                    f"{file}: its times look like milliseconds, since {sign}. Give `score` or "
                    "`run` --assume times=ms if they are, or times=seconds if they are not."
                )
            notes.append(f"{file}: its times were read as milliseconds.")
            unit = 1000
        for name, own in found.items():
            regions.setdefault(name, []).extend([start / unit, end / unit] for start, end in own)
    return regions


def _last_time(sample: Sample) -> float:
    turns = sample.fields.get("turns")
    ends = (t.get("end") for t in turns if isinstance(t, dict)) if isinstance(turns, list) else ()
    return max((end for end in ends if isinstance(end, int | float)), default=0)


def _sign_of_ms(regions: Regions, lengths: Mapping[str, float]) -> str | None:
    """A file has one unit, so it goes by most of its recordings."""
    ends = {name: max(end for _, end in own) for name, own in regions.items() if lengths.get(name)}
    far = [name for name, end in ends.items() if end > max(_BEYOND * lengths[name], _EARLIEST)]
    if len(far) <= len(ends) / 2:
        return None
    return (
        f"they run to {ends[far[0]]:,.0f} s in {brief(far[0])}, whose speech ends at "
        f"{lengths[far[0]]:,.0f} s"
    )
