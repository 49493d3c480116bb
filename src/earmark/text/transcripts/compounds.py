"""Alignments in which "white paper" and "whitepaper" are the same, as the leaderboard's are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import numpy as np

from earmark.text.align import Change, editops

Compound = tuple[int, int, int, int]
"""A compound's start and end in the reference and in the reply. One side is a single word."""

_EDIT = 1 << 40
"""A cell holds its edits above this bit, and below it the number of its path's last compound."""


def merged(reference: list[str], reply: list[str]) -> tuple[list[str], list[Change]]:
    """The reply with its compounds as the reference writes them, and the edits that are left.

    They are the fewest possible, where neighbouring words match a word that they spell together.
    """
    hyp_tokens: list[str] = []
    changes: list[Change] = []
    at = reply_at = 0
    last = (len(reference), len(reference), len(reply), len(reply))
    for start, end, reply_start, reply_end in [*_best(reference, reply), last]:
        between = reply[reply_at:reply_start]
        found = editops(reference[at:start], between)
        changes += [(tag, at + ref_at, len(hyp_tokens) + hyp_at) for tag, ref_at, hyp_at in found]
        hyp_tokens += between + reference[start:end]
        at, reply_at = end, reply_end
    return hyp_tokens, changes


def joined(reference: list[str], reply: list[str]) -> tuple[list[str], list[str]]:
    """Both sides, with each stretch that differs only in its spaces made one word."""
    ref_tokens: list[str] = []
    hyp_tokens: list[str] = []
    for tag, start, end, reply_start, reply_end in SequenceMatcher(
        None, reference, reply
    ).get_opcodes():
        ref_run, hyp_run = reference[start:end], reply[reply_start:reply_end]
        if tag == "replace" and "".join(ref_run) == "".join(hyp_run):
            ref_run = hyp_run = ["".join(ref_run)]
        ref_tokens += ref_run
        hyp_tokens += hyp_run
    return ref_tokens, hyp_tokens


def _best(reference: list[str], reply: list[str]) -> list[Compound]:
    """The compounds on a cheapest path, by edit distance with one row in memory."""
    starting: dict[int, list[tuple[int, int, list[int]]]] = defaultdict(list)
    for start, words, reply_words, places in _candidates(reference, reply):
        starting[start].append((words, reply_words, places))
    if not starting:
        return []
    numbers = {word: number for number, word in enumerate(reply)}
    hyp_ids = np.array([numbers[word] for word in reply])
    # Each cell is kept less its column's number, so that insertions are a running minimum.
    row = np.zeros(len(reply) + 1, np.int64)
    landing: dict[int, list[tuple[int, Compound]]] = defaultdict(list)
    paths: list[tuple[int, Compound]] = [(0, (0, 0, 0, 0))]
    for at, word in enumerate(reference):
        for words, reply_words, places in starting.pop(at, ()):
            landing[at + words] += [
                (cell - reply_words * _EDIT, (at, at + words, place, place + reply_words))
                for place, cell in zip(places, row[places].tolist(), strict=True)
            ]
        diagonal = row[:-1] - _EDIT * (hyp_ids == numbers.get(word, -1))
        row += _EDIT
        np.minimum(row[1:], diagonal, out=row[1:])
        for cell, compound in landing.pop(at + 1, ()):
            edits, before = divmod(cell, _EDIT)
            if edits < row[compound[3]] // _EDIT:
                row[compound[3]] = edits * _EDIT + len(paths)
                paths.append((before, compound))
        np.minimum.accumulate(row, out=row)
    found, number = [], int(row[-1] % _EDIT)
    while number:
        number, compound = paths[number]
        found.append(compound)
    return found[::-1]


def _candidates(
    reference: list[str], reply: list[str]
) -> Iterator[tuple[int, int, int, list[int]]]:
    """A start in the reference, the words on each side, and the starts in the reply."""
    ref_places, hyp_places = _places(reference), _places(reply)
    for start, words, whole in _runs(reference, hyp_places):
        yield start, words, 1, hyp_places[whole]
    split: dict[tuple[str, int], list[int]] = defaultdict(list)
    for start, words, whole in _runs(reply, ref_places):
        split[whole, words].append(start)
    for (whole, words), starts in split.items():
        yield from ((start, 1, words, starts) for start in ref_places[whole])


def _places(words: Sequence[str]) -> dict[str, list[int]]:
    places = defaultdict(list)
    for place, word in enumerate(words):
        places[word].append(place)
    return places


def _runs(words: list[str], others: dict[str, list[int]]) -> Iterator[tuple[int, int, str]]:
    """The start and length of each run of two words or more that spells one of `others`."""
    longest = max(map(len, others), default=0)
    for start, text in enumerate(words):
        for end in range(start + 1, len(words)):
            if len(text := text + words[end]) > longest:
                break
            if text in others:
                yield start, end + 1 - start, text
