"""The fewest edits that turn a reference into a reply."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Literal, NamedTuple, cast

from rapidfuzz.distance import Editops, Levenshtein, Opcodes, Postfix, Prefix

Op = Literal["equal", "substitute", "delete", "insert"]
Change = tuple[str, int, int]
"""An edit ("replace", "delete" or "insert") with its place on both sides."""

_OPS: dict[str, Op] = {
    "equal": "equal",
    "replace": "substitute",
    "delete": "delete",
    "insert": "insert",
}
# Past this length it pays to search only a band round the diagonal that is sure to hold the best.
_BANDED = 20_000
# RapidFuzz cuts a banded alignment in two if its errors times its length reach this.
_HALVED = 2**21
_WINDOW = 1000
# So many matches in a row show that both sides have reached the same place in the speech.
_TOKENS_IN_STEP, _LETTERS_IN_STEP = 7, 35


class Edits(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int

    @property
    def errors(self) -> int:
        return sum(self)


class Step(NamedTuple):
    """One place in an alignment. The side that has no word there is the empty string."""

    op: Op
    reference: str
    reply: str


def edits(reference: Sequence[str], reply: Sequence[str]) -> Edits:
    """Count the edits by kind."""
    tags = [tag for tag, _, _ in editops(reference, reply)]
    return Edits(tags.count("replace"), tags.count("delete"), tags.count("insert"))


def align(reference: Sequence[str], reply: Sequence[str]) -> list[Step]:
    """Every token of both sides, in order, with the same edits that `edits` counts."""
    steps = []
    for block in opcodes(reference, reply):
        ref_tokens, hyp_tokens = (
            reference[block.src_start : block.src_end],
            reply[block.dest_start : block.dest_end],
        )
        steps += [
            Step(_OPS[block.tag], *pair)
            for pair in zip_longest(ref_tokens, hyp_tokens, fillvalue="")
        ]
    return steps


def editops(reference: Sequence[str], reply: Sequence[str]) -> list[Change]:
    return cast("list[Change]", _editops(reference, reply).as_list())


def opcodes(reference: Sequence[str], reply: Sequence[str]) -> Opcodes:
    """The alignment as runs of one kind: "equal", "replace", "delete" or "insert"."""
    return _editops(reference, reply).as_opcodes()


def matches(reference: Sequence[str], reply: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The places, on both sides, of the tokens that are aligned and equal."""
    for block in _editops(reference, reply).as_matching_blocks():
        yield from enumerate(range(block.b, block.b + block.size), block.a)


def distance(reference: Sequence[str], reply: Sequence[str]) -> int:
    """The number of edits, between two lists of tokens or two strings."""
    if len(reference) < _BANDED:
        return Levenshtein.distance(reference, reply)
    sides = _numbered(reference, reply)
    run = _LETTERS_IN_STEP if isinstance(reference, str) else _TOKENS_IN_STEP
    return Levenshtein.distance(*sides, score_hint=_upper_bound(*sides, run))


def _editops(reference: Sequence[str], reply: Sequence[str]) -> Editops:
    """Of several alignments that are equally good, the one that jiwer finds."""
    if len(reference) < _BANDED:
        return Levenshtein.editops(reference, reply)
    sides = _numbered(reference, reply)
    found = Levenshtein.editops(*sides, score_hint=_upper_bound(*sides, _TOKENS_IN_STEP))
    # A search without a band always cuts so long a text in two, and the cut decides between ties.
    differing = min(map(len, sides)) - Prefix.similarity(*sides) - Postfix.similarity(*sides)
    return found if len(found) * differing >= _HALVED else Levenshtein.editops(*sides)


def _numbered(reference: Sequence[str], reply: Sequence[str]) -> tuple[list[int], list[int]]:
    """Each token as its rank by frequency. RapidFuzz is twice as quick on numbers under 256."""
    ranked = Counter(chain(reference, reply)).most_common()
    rank = {token: number for number, (token, _) in enumerate(ranked)}.__getitem__
    return list(map(rank, reference)), list(map(rank, reply))


def _upper_bound(reference: list[int], reply: list[int], run: int) -> int:
    """The edits of an alignment that is made a window at a time: barely more than the fewest.

    Each window is kept up to its last `run` matches in a row, and is widened if it has none.
    """
    total = at = reply_at = 0
    width = _WINDOW
    while width < len(reference) // 4:
        sides = reference[at : at + width], reply[reply_at : reply_at + width]
        if min(map(len, sides)) < width:
            break
        found = Levenshtein.editops(*sides)
        if runs := [block for block in found.as_matching_blocks() if block.size >= run]:
            end = runs[-1].a + runs[-1].size
            total += sum(edit.src_pos < end for edit in found)
            at, reply_at, width = at + end, reply_at + runs[-1].b + runs[-1].size, _WINDOW
        else:
            width *= 2
    return total + max(len(reference) - at, len(reply) - reply_at)
