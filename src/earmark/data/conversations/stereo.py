"""Reference turns for a stereo call that has none: each channel is taken for one speaker."""

from itertools import combinations

import numpy as np

from earmark.data.columns.ids import as_text
from earmark.data.columns.turns import SIDE_NAMES, channel_names, channel_text_column
from earmark.data.table import DataTable, Row, locate
from earmark.errors import UnreadableAudioError
from earmark.text.segment import Segment

_MOST_SHARED = 0.5
"""The share of a channel's speech that may lie within another's. Beyond it, both hear one voice."""
_STEP = 0.01


def turns_from_columns(row: Row) -> list[Segment]:
    """Each channel's whole text, from columns such as `text_left` or `agent_text`. No times."""
    sides = []
    for number, name in enumerate(channel_names(row) or SIDE_NAMES):
        if not (column := channel_text_column(row, number)) or row[column] is None:
            return []
        sides.append(Segment(as_text(row[column]).strip(), speaker=name))
    return sides


def turns_from_levels(table: DataTable, index: int) -> list[Segment]:
    """Where each channel is loud, as turns with no words. Raises `ValueError` with the cause."""
    from earmark.audio.analysis.pauses import sound_spans
    from earmark.audio.files import FileClip, channel_count

    row = table.rows[index]
    if not isinstance(audio := row.get("audio"), str) or "\0" in audio:
        raise ValueError("it names no stereo file to take them from.")
    path = locate(table.folder, audio)
    try:
        if (count := channel_count(path)) < 2:
            raise ValueError("its audio is mono, so no channel shows who speaks.")
        spans = [sound_spans(FileClip(path, channel=number).load()) for number in range(count)]
    except UnreadableAudioError as error:
        raise ValueError(f"its audio can't be read: {error}") from None
    _refuse_shared(spans)
    names = channel_names(row) or (SIDE_NAMES if count == 2 else [])
    return [
        Segment("", round(start, 2), round(end, 2), names[n] if n < len(names) else f"channel {n}")
        for n, own in enumerate(spans)
        for start, end in own
    ]


def _refuse_shared(spans: list[list[tuple[float, float]]]) -> None:
    if sum(map(bool, spans)) < 2:
        raise ValueError("fewer than two of its channels hold any sound.")
    frames = np.zeros((len(spans), round(max(own[-1][1] for own in spans if own) / _STEP)), bool)
    for loud, own in zip(frames, spans, strict=True):
        for start, end in own:
            loud[round(start / _STEP) : round(end / _STEP)] = True
    for one, other in combinations(frames, 2):
        if (one & other).sum() > _MOST_SHARED * max(one.sum(), other.sum()):
            raise ValueError("its channels sound at the same times, so they are not two speakers.")
