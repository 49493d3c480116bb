"""The stretches of each recording that are scored, from a UEM file or a folder of them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from earmark.audio.folders import walk
from earmark.data.conversations import times
from earmark.data.readers.encoding import read_text
from earmark.data.readers.transcripts.nist import read_uem
from earmark.data.sample import Sample
from earmark.data.table import suffix_of
from earmark.errors import InputError

Regions = dict[str, list[list[float]]]


def read_regions(
    path: Path,
    notes: list[str],
    encoding: str | None,
    samples: Sequence[Sample] = (),
    assumed: str | None = None,
) -> Regions:
    """Each recording's id, with the start and the end in seconds of each of its stretches.

    The turns of `samples` show whether a file is in milliseconds, and `assumed` is the user's
    answer to that. Raises `InputError` for a file that is absent, malformed or in doubt.
    """
    files = [file for file in walk(path) if suffix_of(file) == ".uem"] if path.is_dir() else [path]
    if not files or not path.exists():
        raise InputError(f"uem={path}: no such file, and no folder of .uem files.")
    regions: Regions = {}
    lengths = {sample.id: _last_time(sample) for sample in samples}
    for file in files:
        found = read_uem(file, read_text(file, notes, encoding))
        unit, sign = 1, times.sign_in_regions(found, lengths)
        if times.is_in_ms(sign, assumed, partial(_file_error, file)):
            notes.append(f"{file}: its times were read as milliseconds.")
            unit = 1000
        for name, own in found.items():
            regions.setdefault(name, []).extend([start / unit, end / unit] for start, end in own)
    return regions


def _file_error(file: Path, cause: str) -> InputError:
    return InputError(f"{file}: {cause}")


def _last_time(sample: Sample) -> float:
    turns = sample.fields.get("turns")
    ends = (t.get("end") for t in turns if isinstance(t, dict)) if isinstance(turns, list) else ()
    return max((end for end in ends if isinstance(end, int | float)), default=0)
