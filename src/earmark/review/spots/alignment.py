"""Where several transcripts of one recording differ. None of them serves as the reference."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from earmark.text.align import opcodes

Region = tuple[range, ...]
"""The same stretch of speech in each transcript, as places of its words."""

LONGEST = 40
"""The most words that a person is asked about at once."""
_FIRM = 3
"""Two regions with fewer agreed words between them are joined, since those may be chance."""
_JOINED = 12
"""The most words of a region that is made by joining two."""


def differences(texts: Sequence[Sequence[str]]) -> list[Region]:
    """The regions where the texts differ, in order. Outside them all have the same words.

    The order of `texts` does not change the regions, and nor does giving a text twice.
    """
    distinct = sorted(set(map(tuple, texts)))
    if len(distinct) < 2:
        return []
    found = (piece for region in _joined(_unanchored(distinct)) for piece in _cut(distinct, region))
    places = [distinct.index(tuple(text)) for text in texts]
    return [tuple(region[place] for place in places) for region in found]


def guide(readings: Sequence[Sequence[str]]) -> int:
    """The place of the reading with the most distinct words, which is therefore never a loop."""
    return max(range(len(readings)), key=lambda n: (len(set(readings[n])), tuple(readings[n])))


def _unanchored(texts: Sequence[Sequence[str]]) -> Iterator[Region]:
    """The regions between anchors. An anchor is a word that every pair's alignment matches."""
    pairs = list(combinations(range(len(texts)), 2))
    partners = {(a, b): _partners(texts[a], texts[b]) for a, b in pairs}
    anchors = np.stack([np.arange(len(texts[0])), *(partners[0, b] for b in range(1, len(texts)))])
    anchors = anchors[:, (anchors >= 0).all(axis=0)]
    for a, b in pairs:
        anchors = anchors[:, partners[a, b][anchors[a]] == anchors[b]]
    edges = np.column_stack([[-1] * len(texts), anchors, list(map(len, texts))])
    for at in np.flatnonzero((np.diff(edges) > 1).any(axis=0)):
        region = tuple(range(start + 1, stop) for start, stop in edges[:, at : at + 2].tolist())
        if any(region := _trimmed(texts, region)):
            yield region


def _partners(text: Sequence[str], other: Sequence[str]) -> NDArray[np.intp]:
    """For each word, the place of its match in the other text, or -1."""
    partners = np.full(len(text), -1)
    for block in opcodes(text, other).as_matching_blocks():
        partners[block.a : block.a + block.size] = range(block.b, block.b + block.size)
    return partners


def _trimmed(texts: Sequence[Sequence[str]], region: Region) -> Region:
    """Without agreed words at its ends, which pairs can match in two ways where one is repeated."""
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(region) and len({t[r[end]] for t, r in zip(texts, region, strict=True)}) == 1:
            region = tuple(places[rest] for places in region)
    return region


def _joined(regions: Iterator[Region]) -> list[Region]:
    joined: list[Region] = []
    for region in regions:
        if joined and region[0].start - joined[-1][0].stop < _FIRM:
            both = tuple(range(a.start, b.stop) for a, b in zip(joined[-1], region, strict=True))
            if max(map(len, both)) <= _JOINED:
                joined[-1] = both
                continue
        joined.append(region)
    return joined


def _cut(texts: Sequence[Sequence[str]], region: Region) -> Iterator[Region]:
    """A long region in pieces, as where one system left out minutes of speech."""
    readings = [text[r.start : r.stop] for text, r in zip(texts, region, strict=True)]
    leading = readings[guide(readings)]
    if len(leading) <= LONGEST:
        yield region
        return
    # Where each reading stands at each of the guide's words, and how many have that word.
    stands = np.zeros((len(readings), len(leading)), np.intp)
    support = np.zeros(len(leading))
    for row, reading in zip(stands, readings, strict=True):
        for block in opcodes(leading, reading):
            steps = np.arange(block.src_end - block.src_start) * (block.tag != "delete")
            row[block.src_start : block.src_end] = block.dest_start + steps
            support[block.src_start : block.src_end] += block.tag == "equal"
    cuts = [0]
    while len(leading) - cuts[-1] > LONGEST:
        first = cuts[-1] + LONGEST // 3
        near = support[first - 1 : first + LONGEST // 3]
        cuts.append(first + int((near[:-1] + near[1:]).argmax()))
    edges = [[0] * len(readings), *stands[:, cuts[1:]].T.tolist(), list(map(len, readings))]
    for starts, stops in pairwise(edges):
        piece = tuple(r[a:b] for r, a, b in zip(region, starts, stops, strict=True))
        if any(piece := _trimmed(texts, piece)):
            yield piece
