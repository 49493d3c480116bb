"""A simulated listener, who answers spots from the references and favours no system."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from earmark.review.spots.finder import SpotPlace, Spots
from earmark.text.align import distance, opcodes


def truths(spots: Spots, references: Mapping[str, str]) -> list[str]:
    """What was said at each spot, in the order of `spots.places`."""
    found = []
    for row, places in groupby(spots.places, lambda place: place.row):
        sample = spots.samples[row]
        said = spots.task.words(references[sample.id], sample.language)
        edges = _edges(said, list(places))
        spans = zip(edges[::2], edges[1::2], strict=True)
        found += [spots.task.text(said[start:stop], sample.language) for start, stop in spans]
    return found


def _edges(said: list[str], places: Sequence[SpotPlace]) -> list[int]:
    """Where each spot starts and stops in the reference.

    Cutting it by its alignment with one system would suit that system. So each system proposes
    cuts, and those are taken that leave the fewest errors to all the systems together.
    """
    words = places[0].words
    own = {
        s: [0, *(e for p in places for e in (p.spans[s].start, p.spans[s].stop)), len(words[s])]
        for s in words
    }
    proposed = zip(*(_proposals(said, words[s], own[s][1:-1]) for s in words), strict=True)
    paths: dict[int, tuple[int, tuple]] = {0: (0, ())}
    for step, cuts in enumerate([*proposed, [{len(said)}]]):
        heard = [words[s][own[s][step] : own[s][step + 1]] for s in words]
        # A tie gives the spot the words at its edge, as a listener who goes by the context would.
        lean = 1 if step % 2 else -1
        reached = {}
        for stop in set().union(*cuts):
            options = [
                (cost + sum(distance(said[start:stop], h) for h in heard), lean * start, path)
                for start, (cost, path) in paths.items()
                if start <= stop
            ]
            if options:
                cost, _, path = min(options, key=lambda option: option[:2])
                reached[stop] = cost, (stop, path)
        paths = reached
    edges, path = [], paths[len(said)][1][1]
    while path:
        edge, path = path
        edges.append(edge)
    return edges[::-1]


def _proposals(said: list[str], heard: list[str], edges: list[int]) -> Iterator[set[int]]:
    """For each edge in a transcript, the first and last place of the reference that it may be."""
    first, last = np.full(len(heard) + 1, len(said)), np.zeros(len(heard) + 1, int)
    for block in opcodes(said, heard):
        ours = np.arange(block.dest_start, block.dest_end + 1)
        theirs = block.src_start + (ours - block.dest_start) * (block.tag != "insert")
        first[ours] = np.minimum(first[ours], theirs)
        last[ours] = np.maximum(last[ours], block.src_end if block.tag == "delete" else theirs)
    return ({int(first[edge]), int(last[edge])} for edge in edges)
