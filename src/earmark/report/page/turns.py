"""A long recording, cut into turns that are short enough to compare side by side."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from earmark.data.columns.spans import stated_duration
from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.systems.base import Reply
from earmark.tasks.base import AlignedTask
from earmark.text.segment import Segment
from earmark.text.transcripts.timing import SegmentPlacement, sentences

LONG = 120
"""A reference with more words is shown turn by turn."""
_SHORTEST, _LONGEST = 15, 45


def turns(
    task: AlignedTask, sample: Sample, words: Sequence[str], replies: Sequence[Reply]
) -> tuple[list[dict[str, Any]], bool]:
    """Each turn's first word, speaker and time, and whether the times are only estimates.

    Times come from the reference's turns, or else a system's segments, or else the audio's length.
    """

    def placed(segments: Sequence[Segment]) -> SegmentPlacement:
        return SegmentPlacement(words, segments, lambda text: task.words(text, sample.language))

    own = placed(_segments(sample))
    speakers = {place: segment.speaker for place, segment in own.starts().items()}
    ends = placed(sentences(str(task.truth(sample)))).starts()
    changes = [b for a, b in pairwise(speakers) if speakers[a] != speakers[b]]
    starts = list(_cuts(len(words), changes, sorted({*speakers, *ends})))

    timed = (placed(reply.segments).times() for reply in replies if reply.segments)
    times = own.times()
    times = next((t for t in timed if t is not None), None) if times is None else times
    seconds = max((reply.seconds for reply in replies), default=0.0) or stated_duration(
        sample.fields
    )
    if estimated := times is None and seconds > 0:
        times = np.arange(len(words)) * seconds / len(words)

    found, places = [], list(speakers)
    written = _as_written(task, sample, words, starts)
    for (start, end), text in zip(pairwise([*starts, len(words)]), written, strict=True):
        turn: dict[str, Any] = {"from": start} | ({"written": text} if text else {})
        if places and (speaker := speakers[places[max(bisect_right(places, start) - 1, 0)]]):
            turn["speaker"] = speaker
        if times is not None:
            turn["time"] = [round(float(times[at]), 1) for at in (start, end - 1)]
        found.append(turn)
    return found, estimated


def packed(
    edits: Sequence[tuple[int, str, str]], starts: Sequence[int]
) -> tuple[list[str], list[str]]:
    """One system's edits as two texts for each turn, which a browser loads far faster than lists.

    The first has a letter for each edit, and a dot for each right word before it. The second has
    the words that the edits wrote.
    """
    steps, written, reached = [""] * len(starts), [list[str]() for _ in starts], list(starts)
    for place, kind, word in edits:
        turn = bisect_right(starts, place) - 1
        steps[turn] += "." * (place - reached[turn]) + kind
        reached[turn] = place + (kind != "i")
        written[turn] += [word] * (kind != "d")
    return steps, list(map(" ".join, written))


def _as_written(
    task: AlignedTask, sample: Sample, words: Sequence[str], starts: Sequence[int]
) -> list[str]:
    """The reference's own text for each turn. It is cut only at spaces."""
    pieces = [Segment(piece, at) for at, piece in enumerate(str(task.truth(sample)).split())]
    if len(pieces) * 2 < len(words):  # A script without spaces.
        return [""] * len(starts)
    found = SegmentPlacement(
        words, pieces, cache(lambda text: task.words(text, sample.language))
    ).starts()
    places = list(found)
    nearest = (
        places[at] if (at := bisect_left(places, start)) < len(places) else None
        for start in starts[1:]
    )
    cuts = [
        0,
        *(len(pieces) if at is None else int(found[at].start or 0) for at in nearest),
        len(pieces),
    ]
    return [" ".join(piece.text for piece in pieces[a:b]) for a, b in pairwise(cuts)]


def _segments(sample: Sample) -> Sequence[Segment]:
    try:
        return sample.segments
    except InputError:  # Scoring did not need the turns, so the page can do without them.
        return ()


def _cuts(size: int, changes: Sequence[int], pauses: Sequence[int]) -> Iterator[int]:
    """A turn starts at each change of speaker, and else at a sentence's start if there is one."""
    for start, end in pairwise([0, *(place for place in changes if place), size]):
        place = start
        yield place
        while end - place > _LONGEST:
            pause = pauses[at - 1] if (at := bisect_right(pauses, place + _LONGEST)) else 0
            place = pause if pause >= place + _SHORTEST else place + (_SHORTEST + _LONGEST) // 2
            yield place
