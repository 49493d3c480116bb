"""Who speaks when in a conversation, for the reference and for each system."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from earmark.data.sample import Sample
from earmark.systems.base import Reply
from earmark.tasks.conversation import Conversation
from earmark.tasks.conversation.regions import Regions
from earmark.text.align import matches
from earmark.text.segment import Segment
from earmark.text.transcripts.timing import SegmentPlacement

WINDOW = 60
"""The seconds that one card shows."""
_PAUSE, _LONGEST_TURN = 1.0, 15.0
_SECONDS_A_WORD = 0.4
"""Where no side has times, the words are laid out at this pace."""
_RIGHT, _WRONG, _MISPLACED = ".", "w", "s"


class _SpeakerTurn(NamedTuple):
    start: float
    end: float
    speaker: str | None
    text: str
    marks: str = ""
    """For a system's turn, a letter for each word."""


def add_timeline(
    task: Conversation, sample: Sample, replies: Sequence[Sequence[Reply]], row: dict[str, Any]
) -> None:
    """`replies` are those of the row's answers. A side without times is placed by its words."""
    timelines = [task.timeline(sample, own) for own in replies]
    reference = timelines[0].reference
    clock = next(filter(_is_timed, [reference, *(t.system for t in timelines)]), None)
    row["untimed"], row["estimated"] = clock is None, not _is_timed(reference)
    clock = clock or list(_paced(reference))
    sides = [reference_turns := _turns(reference, clock)]
    split = partial(task.words, language=sample.language)
    for answer, timeline in zip(row["answers"], timelines, strict=True):
        sides.append(
            turns := _marked(
                _turns(timeline.system, clock), reference_turns, timeline.mapping, split
            )
        )
        stretches: Sequence[tuple[float, float, str]] = timeline.stretches
        if row["estimated"] or not _is_timed(timeline.system):
            astray = (t for t in turns if 2 * t.marks.count(_MISPLACED) > len(t.marks))
            stretches = [(turn.start, turn.end, "confusion") for turn in astray]
        answer["turns"], answer["mapping"] = list(map(tuple, turns)), timeline.mapping
        answer["stretches"] = [(round(a, 2), round(b, 2), kind) for a, b, kind in stretches]
        if turns:
            answer["reply"] = ""
    windows = _windows([turn for side in sides for turn in side])
    row["timeline"], row["turns"] = (
        list(map(tuple, reference_turns)),
        [{"time": span} for span in windows],
    )
    row["unscored"] = _unscored(task.regions(sample), windows[-1][1])
    row["truth"], row["offset"] = "", sample.fields.get("start") or 0


def _windows(turns: Sequence[_SpeakerTurn]) -> list[tuple[float, float]]:
    """Those in which someone speaks."""
    length = max((turn.end for turn in turns), default=0.0)
    spans = {(int(turn.start // WINDOW), math.ceil(turn.end / WINDOW)) for turn in turns}
    numbers = {n for first, last in spans for n in range(first, max(last, first + 1))}
    starts = (number * WINDOW for number in sorted(numbers or {0}))
    return [(start, max(min(start + WINDOW, length), start + 1)) for start in starts]


def _unscored(regions: Regions, length: float) -> list[tuple[float, float]]:
    edges = np.unique(np.clip([0.0, length, *regions.edges], 0, length))
    held = regions.hold((edges[1:] + edges[:-1]) / 2)
    return [span for span, scored in zip(pairwise(edges.tolist()), held, strict=True) if not scored]


def _marked(
    turns: Sequence[_SpeakerTurn],
    reference_turns: Sequence[_SpeakerTurn],
    mapping: Mapping[str, str],
    split: Callable[[str], list[str]],
) -> list[_SpeakerTurn]:
    """The turns in normalised words, each marked as right, wrong, or another speaker's."""
    reference = [(turn.speaker, word) for turn in reference_turns for word in split(turn.text)]
    if not reference:
        return list(turns)
    words = [split(turn.text) for turn in turns]
    hypothesis = [
        (turn.speaker, word) for turn, own in zip(turns, words, strict=True) for word in own
    ]
    marks = [_WRONG] * len(hypothesis)
    for theirs, ours in matches([word for _, word in reference], [word for _, word in hypothesis]):
        speaker, true = hypothesis[ours][0], reference[theirs][0]
        marks[ours] = (
            _RIGHT if None in (speaker, true) or mapping.get(speaker or "") == true else _MISPLACED
        )
    # Overlapping speech has no single word order, so each speaker is also aligned alone.
    for speaker, true in mapping.items():
        places = [at for at, (name, _) in enumerate(hypothesis) if name == speaker]
        own = [word for name, word in reference if name == true]
        for _, at in matches(own, [hypothesis[place][1] for place in places]):
            marks[places[at]] = _RIGHT
    letters = iter(marks)
    return [
        turn._replace(text=" ".join(own), marks="".join(next(letters) for _ in own))
        for turn, own in zip(turns, words, strict=True)
    ]


def _is_timed(segments: Sequence[Segment]) -> bool:
    return bool(segments) and all(s.start is not None and s.end is not None for s in segments)


def _plain_words(text: str) -> list[str]:
    return [re.sub(r"\W", "", word) for word in text.casefold().split()]


def _paced(segments: Sequence[Segment]) -> Iterator[Segment]:
    time = 0.0
    for segment in segments:
        start, time = time, time + _SECONDS_A_WORD * len(segment.text.split())
        yield replace(segment, start=start, end=time)


def _placed(segments: Sequence[Segment], clock: Sequence[Segment]) -> list[Segment]:
    """Each word of the segments, at the time of its match in `clock`."""
    words = [replace(s, text=word) for s in segments for word in s.text.split()]
    times = SegmentPlacement(
        _plain_words(" ".join(w.text for w in words)), clock, _plain_words
    ).times()
    if times is None:
        return list(_paced(words))
    pairs = zip(words, times.tolist(), strict=True)
    return [replace(word, start=time, end=time + _SECONDS_A_WORD) for word, time in pairs]


def _turns(segments: Sequence[Segment], clock: Sequence[Segment]) -> list[_SpeakerTurn]:
    """One speaker's close segments are joined."""
    if not _is_timed(segments):
        # One text for each speaker, as of a stereo call's channels, says nothing of their order.
        apart = len({segment.speaker for segment in segments}) == len(segments)
        groups = [[segment] for segment in segments] if apart else [segments]
        segments = [word for group in groups for word in _placed(group, clock)]
    spoken: dict[str | None, list[_SpeakerTurn]] = defaultdict(list)
    for segment in segments:
        start, end = round(segment.start or 0.0, 2), round(segment.end or 0.0, 2)
        own = spoken[segment.speaker]
        # Without words, a pause is all that a segment has to show.
        pause = _PAUSE if segment.text else 0.0
        if own and start - own[-1].end <= pause and end - own[-1].start <= _LONGEST_TURN:
            text = f"{own[-1].text} {segment.text}".strip()
            own[-1] = own[-1]._replace(end=max(own[-1].end, end), text=text)
        else:
            own.append(_SpeakerTurn(start, end, segment.speaker, segment.text))
    return sorted((turn for own in spoken.values() for turn in own), key=lambda turn: turn.start)
