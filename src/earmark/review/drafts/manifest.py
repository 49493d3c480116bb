"""A run's samples as a manifest, with the references that people have corrected."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from earmark.audio.clip import Clip
from earmark.audio.files import FileClip
from earmark.data.columns.names import DURATIONS, PLACES, TEXTS, fold
from earmark.data.sample import Sample
from earmark.filenames import escape_bytes
from earmark.tasks.transcription.live_figures import SPAN

_NOT_COPIED = (PLACES - DURATIONS - {"channels", "turns"}) | {"offset", fold(SPAN)}
"""The columns that locate audio. The clip gives those, and a copy could contradict it."""


def row(
    sample: Sample, target: str, changes: Mapping[str, Any], clip: Clip | None, folder: Path
) -> dict[str, Any]:
    """The sample as a manifest's row, with `changes` applied and its audio relative to `folder`."""
    fields, old = {"id": sample.id} | sample.fields, sample.fields.get(target)
    if isinstance(clip, FileClip):
        path = Path(os.path.relpath(clip.path.resolve(), folder.resolve())).as_posix()
        span = {"start": clip.start, "end": clip.end, "channel": clip.channel}
        place = {name: value for name, value in span.items() if value is not None}
        others = {name: value for name, value in fields.items() if fold(name) not in _NOT_COPIED}
        fields = {"id": sample.id, "audio": escape_bytes(path)} | place | others
    if changes and old is not None:  # The reader copied the reference from a column like these.
        fields |= {n: changes[target] for n, v in fields.items() if fold(n) in TEXTS and v == old}
    if changes and "turns" in fields:  # They hold the old words, which a channel would take.
        fields["original_turns"] = fields.pop("turns")
    return fields | {target: old} | dict(changes)
