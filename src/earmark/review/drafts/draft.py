"""Makes drafts: from the systems' consensus, or from a reference that they agree against."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

import numpy as np

from earmark.data.columns.spans import stated_duration
from earmark.data.sample import Sample
from earmark.report.document import Suspect
from earmark.review.drafts.consensus import (
    DraftPiece,
    Edit,
    TextComparer,
    consensus,
    edits_for_spans,
    marked,
    marked_against,
    written_words,
)
from earmark.systems.base import Reply
from earmark.tasks.base import AlignedTask
from earmark.text.transcripts.timing import SegmentPlacement

_CONTEXT = 10
"""The words that are shown on each side of a suspect span."""
_MARGIN = 1.0


@dataclass(frozen=True, slots=True)
class TranscriptDraft:
    """A text to correct. Nothing in it says which system wrote what."""

    sample: str
    """The sample's id."""
    kind: Literal["consensus", "suspect"]
    """The systems' consensus on a clip with no reference, or a reference that may be wrong."""
    pieces: tuple[DraftPiece, ...]
    span: tuple[int, int] | None = None
    """For a part of a long reference, its first character and the one after its last."""
    start: float | None = None
    end: float | None = None
    """For such a part, the seconds of the clip in which it is said. None for the whole clip."""
    estimated: bool = False
    """No system gave times, so all times here assume an even pace of speech."""

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces).strip()


def from_replies(
    task: AlignedTask, sample: Sample, replies: Sequence[Reply], seed: int
) -> TranscriptDraft:
    """The systems' consensus on one sample, with times where they can be found."""
    comparer = TextComparer(task, sample)
    pieces = consensus(list(map(task.transcript, replies)), comparer, (seed, sample.id))
    times, estimated = _times([piece.text for piece in pieces], comparer, sample, replies)
    return TranscriptDraft(sample.id, "consensus", _timed(pieces, times), estimated=estimated)


def from_suspects(
    task: AlignedTask, sample: Sample, replies: Sequence[Reply], suspects: Sequence[Suspect]
) -> Iterator[TranscriptDraft]:
    """One draft for a whole reference, or one for each suspect span with the words around it."""
    comparer, reference = TextComparer(task, sample), str(task.truth(sample))
    if "span" not in suspects[0]:
        pieces = marked_against(reference, task.transcript(Reply(suspects[0]["agreed"])), comparer)
        times, estimated = _times([piece.text for piece in pieces], comparer, sample, replies)
        yield TranscriptDraft(sample.id, "suspect", _timed(pieces, times), estimated=estimated)
        return
    words = written_words(reference)
    places = list(accumulate(map(len, words), initial=len(reference) - len(reference.lstrip())))
    times, estimated = _times(words, comparer, sample, replies)
    spans = [(s["span"][0], s["span"][1], s["agreed"]) for s in suspects]
    for edits in _close_together(edits_for_spans(words, spans, comparer)):
        low, high = max(edits[0].start - _CONTEXT, 0), min(edits[-1].stop + _CONTEXT, len(words))
        shown = [*words[low : high - 1], words[high - 1].strip() + " "]
        pieces = marked(shown, [Edit(e.start - low, e.stop - low, e.words) for e in edits])
        span = places[low], places[high - 1] + len(words[high - 1].strip())
        draft = TranscriptDraft(sample.id, "suspect", tuple(pieces), span, estimated=estimated)
        if times:
            firsts = accumulate((len(written_words(piece.text)) for piece in pieces), initial=low)
            draft = replace(
                draft,
                pieces=_timed(pieces, [times[first] for first in firsts]),
                start=max(times[low] - _MARGIN, 0.0),
                end=times[high] + _MARGIN,
            )
        yield draft


def _close_together(edits: Sequence[Edit]) -> list[list[Edit]]:
    """Edits whose surroundings would overlap share a draft, so that no word is in two."""
    groups: list[list[Edit]] = []
    for edit in edits:
        if groups and edit.start - groups[-1][-1].stop <= 2 * _CONTEXT:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _times(
    texts: Sequence[str], comparer: TextComparer, sample: Sample, replies: Sequence[Reply]
) -> tuple[list[float], bool]:
    """When each text starts and the last one ends, and whether that is only an estimate."""
    parts = [" ".join(comparer.keys(written_words(text))).split() for text in texts]
    if not (tokens := [token for part in parts for token in part]):
        return [], False
    firsts = list(accumulate(map(len, parts), initial=0))
    finest = sorted((reply.segments for reply in replies), key=len, reverse=True)
    for segments in filter(None, finest):
        if (times := SegmentPlacement(tokens, segments, comparer.tokens).times()) is not None:
            end = max(float(times[-1]), segments[-1].end or 0.0)
            return np.append(times, end)[firsts].round(2).tolist(), False
    seconds = max((reply.seconds for reply in replies), default=0.0) or stated_duration(
        sample.fields
    )
    return [round(first * seconds / len(tokens), 2) for first in firsts if seconds], bool(seconds)


def _timed(pieces: Sequence[DraftPiece], times: Sequence[float]) -> tuple[DraftPiece, ...]:
    return tuple(replace(p, start=times[n]) if times else p for n, p in enumerate(pieces))
