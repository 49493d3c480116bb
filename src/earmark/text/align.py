"""The fewest edits that turn a reference into a reply."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple, cast

from rapidfuzz.distance import Levenshtein

Op = Literal["equal", "substitute", "delete", "insert"]
Change = tuple[str, int, int]
"""An edit ("replace", "delete" or "insert") with its place on both sides."""

_OPS: dict[str, Op] = {
    "equal": "equal",
    "replace": "substitute",
    "delete": "delete",
    "insert": "insert",
}
# Past this length it pays to search a band around the diagonal, widened until it is exact.
_BANDED = 20_000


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
    for block in Levenshtein.opcodes(reference, reply):
        said, heard = (
            reference[block.src_start : block.src_end],
            reply[block.dest_start : block.dest_end],
        )
        steps += [Step(_OPS[block.tag], *pair) for pair in zip_longest(said, heard, fillvalue="")]
    return steps


def editops(reference: Sequence[str], reply: Sequence[str]) -> list[Change]:
    return cast("list[Change]", Levenshtein.editops(reference, reply).as_list())


def matches(reference: Sequence[str], reply: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The places, on both sides, of the tokens that are aligned and equal."""
    for block in Levenshtein.editops(reference, reply).as_matching_blocks():
        yield from enumerate(range(block.b, block.b + block.size), block.a)


def distance(reference: Sequence[str], reply: Sequence[str]) -> int:
    """The number of edits, between two lists of tokens or two strings."""
    if len(reference) < _BANDED:
        return Levenshtein.distance(reference, reply)
    return Levenshtein.distance(reference, reply, score_hint=len(reference) // 16)
