"""The text that several systems agree on, as they wrote it, with the places where they differ."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from earmark.data.sample import Sample
from earmark.hashing import draw
from earmark.report.analysis.disagreement import summed_distances
from earmark.systems.base import Reply
from earmark.tasks.base import AlignedTask
from earmark.text.align import distance, matches, opcodes
from earmark.text.scripts import UNSPACED, is_unspaced, join

_WORD = re.compile(rf"(?:[{UNSPACED}]|[^\s{UNSPACED}]+)\s*")
_LONGEST_PLACE = 8
"""In a longer place, the systems that stray furthest are set aside, so that the rest can vote."""
_APART = 3
"""Two edits with up to this many words between them may be one difference of format."""
_AROUND = 2
_STRAY_EDITS, _STRAY_RATIO = 20, 3
"""A stray has more edits than this, and this many times those of the median text."""


@dataclass(frozen=True, slots=True)
class DraftPiece:
    """A stretch of a draft. Joined with nothing between them, the pieces' texts are the draft."""

    text: str
    """With the space that follows it. It is empty where only some other reading has words."""
    others: tuple[str, ...] = ()
    """The other readings of this place, the commonest first. There are none where all agree."""
    start: float | None = None
    """Seconds into the clip, where that is known or estimated."""


class Edit(NamedTuple):
    """The words that one text has in place of `start` to `stop` of another."""

    start: int
    stop: int
    words: tuple[str, ...]


class TextComparer:
    """Compares texts as written, by what the run's normaliser makes of them."""

    def __init__(self, task: AlignedTask, sample: Sample) -> None:
        self._task, self._sample = task, sample
        self._key = cache(lambda word: " ".join(self.tokens(word)))

    def tokens(self, text: str) -> list[str]:
        return self._task.words(text, self._sample.language)

    def keys(self, words: Sequence[str]) -> list[str]:
        """One for each written word, whatever its case and punctuation."""
        return [self._key(word.strip()) for word in words]

    def same(self, first: Sequence[str], second: Sequence[str]) -> bool:
        """Whether two runs of written words differ in format alone."""
        a, b = self._task.compared(self._sample, Reply("".join(first)), Reply("".join(second)))
        return a == b

    def edits(self, words: Sequence[str], other: Sequence[str]) -> list[Edit]:
        """What `other` changes in `words`, less the differences of format."""
        blocks: list[list[int]] = []
        for run in opcodes(self.keys(words), self.keys(other)):
            if run.tag == "equal":
                continue
            if blocks and blocks[-1][1] == run.src_start:
                blocks[-1][1], blocks[-1][3] = run.src_end, run.dest_end
            else:
                blocks.append([run.src_start, run.src_end, run.dest_start, run.dest_end])

        def formatting(first: Sequence[int], last: Sequence[int]) -> bool:
            before, after = (
                words[max(first[0] - _AROUND, 0) : first[0]],
                words[last[1] : last[1] + _AROUND],
            )
            sides = words[first[0] : last[1]], other[first[2] : last[3]]
            return self.same(*([*before, *side, *after] for side in sides))

        found, at = [], 0
        while at < len(blocks):
            block, following = blocks[at], blocks[at + 1 : at + 2]
            near = following and following[0][0] - block[1] <= _APART
            if near and formatting(block, following[0]):  # "$2 million", "two million dollars".
                at += 1
            elif not formatting(block, block):
                found.append(Edit(block[0], block[1], tuple(other[block[2] : block[3]])))
            at += 1
        return found


def written_words(text: str) -> list[str]:
    """Each word with its punctuation and the space after it; in some scripts, each character."""
    return _WORD.findall(text)


def consensus(texts: Sequence[str], comparer: TextComparer, seed: object) -> list[DraftPiece]:
    """The texts merged into pieces. Each place gets the reading that is nearest to the others.

    A tie is settled at random for each place, so that a draft of two systems favours neither.
    """
    written = [written_words(_ended(_readable(text, comparer))) for text in sorted(texts)]
    return list(_pieces(_without_strays(written, comparer), comparer, seed)) if written else []


def marked_against(text: str, other: str, comparer: TextComparer) -> list[DraftPiece]:
    """`text` unchanged, with the places where `other` differs."""
    words = written_words(_ended(text))
    return marked(words, comparer.edits(words, written_words(_ended(_readable(other, comparer)))))


def marked(words: Sequence[str], edits: Sequence[Edit]) -> list[DraftPiece]:
    """The words as pieces, in which each edit is another reading of its place."""
    pieces, at = [], 0
    for start, stop, others in edits:
        pieces += [DraftPiece("".join(words[at:start]))] * (at < start)
        pieces.append(DraftPiece("".join(words[start:stop]), ("".join(others),)))
        at = stop
    return pieces + [DraftPiece("".join(words[at:]))] * (at < len(words))


def edits_for_spans(
    words: Sequence[str], spans: Sequence[tuple[int, int, str]], comparer: TextComparer
) -> list[Edit]:
    """Changes to spans of a text's normalised tokens, as edits of its written words."""
    tokens = comparer.tokens("".join(words))
    parts = [key.split() for key in comparer.keys(words)]
    owners = [(n, at) for n, part in enumerate(parts) for at in range(len(part))]
    opens, closes = {0: 0}, {len(tokens): len(words)}
    for place, theirs in matches(tokens, [token for part in parts for token in part]):
        word, at = owners[theirs]
        if at == 0:
            opens[place] = closes[place] = word
        if at == len(parts[word]) - 1:
            opens[place + 1] = closes[place + 1] = word + 1
    edits: list[Edit] = []
    for start, stop, hypothesis in sorted(spans):
        low = next(n for n in range(start, -1, -1) if n in opens)
        high = next(n for n in range(stop, len(tokens) + 1) if n in closes)
        if not edits or edits[-1].stop <= opens[low]:
            reading = _ended(join([*tokens[low:start], *hypothesis.split(), *tokens[stop:high]]))
            edits.append(Edit(opens[low], max(opens[low], closes[high]), (reading,)))
    return edits


def _without_strays(texts: list[list[str]], comparer: TextComparer) -> list[list[str]]:
    """The texts without any that is far from the rest, since it would mark nearly every word."""
    keys = [comparer.keys(words) for words in texts]
    apart = summed_distances(keys)
    middle = keys[apart.index(min(apart))]
    edits = [distance(middle, own) for own in keys]
    most = max(_STRAY_EDITS, _STRAY_RATIO * sorted(edits)[len(edits) // 2])
    return [words for words, count in zip(texts, edits, strict=True) if count <= most]


def _pieces(
    texts: Sequence[Sequence[str]], comparer: TextComparer, seed: object
) -> Iterator[DraftPiece]:
    apart = summed_distances([comparer.keys(words) for words in texts])
    # Only the format comes from this text, so it is the most readable of those near the middle.
    near = (own for own, edits in zip(texts, apart, strict=True) if edits <= 1.5 * min(apart))
    words = max(near, key=_marks)
    edits = [[] if other is words else comparer.edits(words, other) for other in texts]
    at = 0
    for start, stop, within in _places(edits):
        if at < start:
            yield DraftPiece("".join(words[at:start]))
        readings = [_applied(words, start, stop, own) for own in within]
        yield from _vote(readings, comparer, draw(seed, start))
        at = stop
    if at < len(words):
        yield DraftPiece("".join(words[at:]))


def _places(edits: Sequence[Sequence[Edit]]) -> list[tuple[int, int, list[list[Edit]]]]:
    """The spans in which edits overlap or touch, with each text's edits there."""
    places: list[tuple[int, int, list[list[Edit]]]] = []
    for edit, owner in sorted((edit, n) for n, own in enumerate(edits) for edit in own):
        if not places or edit.start > places[-1][1]:
            places.append((edit.start, edit.stop, [[] for _ in edits]))
        start, stop, within = places[-1]
        within[owner].append(edit)
        places[-1] = start, max(stop, edit.stop), within
    return places


def _applied(words: Sequence[str], start: int, stop: int, edits: Sequence[Edit]) -> list[str]:
    found: list[str] = []
    for edit in edits:
        found += [*words[start : edit.start], *edit.words]
        start = edit.stop
    return [*found, *words[start:stop]]


def _vote(readings: list[list[str]], comparer: TextComparer, seed: int) -> Iterator[DraftPiece]:
    normalized = [tuple(comparer.tokens("".join(reading))) for reading in readings]
    apart = summed_distances(normalized)
    order = sorted(range(len(normalized)), key=lambda n: (apart[n], draw(seed, normalized[n])))
    votes = Counter(normalized)
    spelled = {
        normalized[n]: "".join(readings[n])
        for n in sorted(order, key=lambda n: _marks(readings[n]))
    }
    best = normalized[order[0]]
    if len(best) > _LONGEST_PLACE and len(readings) > 2:
        yield from _pieces([readings[n] for n in order[:-1]], comparer, seed)
        return
    others = sorted(spelled.keys() - {best}, key=lambda key: (-votes[key], draw(seed, key)))
    yield DraftPiece(spelled[best], tuple(spelled[key] for key in others))


def _marks(words: Sequence[str]) -> int:
    """How many words have punctuation or a capital, as a measure of readability."""
    return sum(not word.strip().isalnum() or word.istitle() for word in words)


def _readable(text: str, comparer: TextComparer) -> str:
    """The text in lower case, if a model wrote all of it in capitals."""
    lower = text.lower()
    return lower if text.isupper() and comparer.tokens(lower) == comparer.tokens(text) else text


def _ended(text: str) -> str:
    """With a space at the end, so that any word can follow any other."""
    text = text.strip()
    return text if not text or is_unspaced(text[-1]) else text + " "
