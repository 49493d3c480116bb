"""NIST's marks for speech that can be written in several ways, as sclite scores them.

`{ um / uh / @ }` offers alternatives, of which `@` is no word. On request, a word in round brackets
may be left out, and a fragment such as `th-` matches a word that starts so.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from earmark.errors import InputError

MOST_PAIRS = 4_000_000
"""The limit on the product of the two texts' lengths, since each word is compared with each."""

_ALTERNATION = re.compile(r"\{([^{}/\":]*+)/[^{}\":]*+\}")
_MARK = re.compile(r"([{}/])")
_SPECIAL = re.compile(r"(?<!\S)(\([^()\s]++\)|-\w\S*+|\S*\w-)(?!\S)")
_NO_WORD = re.compile(r"(?<!\S)@(?!\S)")
_ERROR = 10_000
"""An error's cost. A substitution costs one more, so that ties fall as they do in sclite."""
_DEEPEST = 20

Split = Callable[[str], list[str]]


class NistOptions(NamedTuple):
    optional_words: bool = False
    fragments: bool = False


class Choice(NamedTuple):
    """The two texts that are closest to each other."""

    reference: str
    reply: str
    omitted: int
    """Optional words that were left out. They count as right."""


class _Arc(NamedTuple):
    """One step through a text, to the node that holds it."""

    source: int
    token: str | None = None
    written: str = ""
    """What the step adds to the chosen text."""
    optional: bool = False
    fragment: bool = False


def has_alternation(text: str) -> bool:
    return "{" in text and _ALTERNATION.search(text) is not None


def first_forms(text: str) -> str:
    """The text with each alternation replaced by its first form."""
    while has_alternation(text):
        text = _ALTERNATION.sub(lambda found: _NO_WORD.sub("", found[1]), text)
    return text


def is_marked(text: str, rules: NistOptions) -> bool:
    if has_alternation(text):
        return True
    return any(rules) and _SPECIAL.search(text) is not None


def choose(reference: str, reply: str, split: Split, rules: NistOptions) -> Choice:
    """The alternatives of both sides that give the fewest errors."""
    ref_nodes, hyp_nodes = (_Lattice(text, split, rules).nodes for text in (reference, reply))
    if len(ref_nodes) * len(hyp_nodes) > MOST_PAIRS:
        raise InputError(
            f"a text with alternations may have about {MOST_PAIRS**0.5:,.0f} words at most. "
            "Score it in segments, as an STM file has them."
        )
    costs = [[0] * len(hyp_nodes) for _ in ref_nodes]
    for i, row in enumerate(costs):
        for j in range(not i, len(hyp_nodes)):
            row[j] = min(cost for cost, _, _ in _steps(costs, ref_nodes[i], hyp_nodes[j], i, j))
    ref_pieces, hyp_pieces, omitted = [], [], 0
    i, j = len(ref_nodes) - 1, len(hyp_nodes) - 1
    while i or j:
        _, a, b = min(_steps(costs, ref_nodes[i], hyp_nodes[j], i, j), key=lambda step: step[0])
        if a and b:  # A fragment that fits is written as the word that it fits.
            same = (b if a.fragment else a).token if a.token != b.token and _fits(a, b) else None
            ref_pieces.append(same if same and a.fragment else a.written)
            hyp_pieces.append(same if same and not a.fragment else b.written)
        elif a:
            ref_pieces.append("" if a.optional else a.written)
            omitted += a.optional
        elif b and not b.optional:
            hyp_pieces.append(b.written)
        i, j = a.source if a else i, b.source if b else j
    return Choice(
        " ".join(filter(None, ref_pieces[::-1])), " ".join(filter(None, hyp_pieces[::-1])), omitted
    )


def _steps(
    costs: list[list[int]], ref_arcs: list[_Arc], hyp_arcs: list[_Arc], i: int, j: int
) -> Iterator[tuple[int, _Arc | None, _Arc | None]]:
    """Each way to reach a pair of nodes, with its cost."""
    for a in ref_arcs:
        for b in hyp_arcs:
            if a.token and b.token:
                yield costs[a.source][b.source] + (0 if _fits(a, b) else _ERROR + 1), a, b
        yield costs[a.source][j] + _left_out(a), a, None
    for b in hyp_arcs:
        yield costs[i][b.source] + _left_out(b), None, b


def _left_out(arc: _Arc) -> int:
    return 0 if not arc.token else 1 if arc.optional else _ERROR


def _fits(a: _Arc, b: _Arc) -> bool:
    if not (a.fragment or b.fragment) or a.token == b.token:
        return a.token == b.token
    fragment, word = (a, b.token or "") if a.fragment else (b, a.token or "")
    stem = (fragment.token or "").strip("-")
    return word.endswith(stem) if fragment.written[0] == "-" else word.startswith(stem)


class _Lattice:
    """All the ways through a text. Each node lists the arcs that end in it."""

    def __init__(self, text: str, split: Split, rules: NistOptions) -> None:
        self._split, self._rules = split, rules
        self.nodes: list[list[_Arc]] = [[]]
        # The start of each alternation that is open, and the ends of its branches so far.
        opened: list[tuple[int, list[int]]] = []
        at = 0
        for piece in _MARK.split(text) if _is_balanced(text) else [text]:
            if piece == "{":
                opened.append((at, []))
            elif piece in ("/", "}") and opened:
                start, ends = opened.pop() if piece == "}" else opened[-1]
                ends.append(at)
                at = self._node(*map(_Arc, ends)) if piece == "}" else start
            else:
                at = self._words(_NO_WORD.sub("", piece) if opened else piece, at)

    def _node(self, *arcs: _Arc) -> int:
        self.nodes.append(list(arcs))
        return len(self.nodes) - 1

    def _words(self, text: str, at: int) -> int:
        for index, run in enumerate(_SPECIAL.split(text) if any(self._rules) else [text]):
            optional = index % 2 == 1 and self._rules.optional_words and run[0] == "("
            written = run[1:-1] if optional else run.strip()
            tokens = self._split(written)
            fragment = self._rules.fragments and "-" in (written[:1], written[-1:])
            if index % 2 and len(tokens) == 1:
                at = self._node(_Arc(at, tokens[0], written, optional, fragment))
            elif written:
                at = self._node(_Arc(at, None, written))
                for token in tokens:
                    at = self._node(_Arc(at, token))
        return at


def _is_balanced(text: str) -> bool:
    depth = 0
    for mark in re.findall("[{}]", text):
        depth += 1 if mark == "{" else -1
        if not 0 <= depth <= _DEEPEST:
            return False
    return not depth and _ALTERNATION.search(text) is not None
