"""Compare a reference in cues or segments with replies that are cut elsewhere, or not at all.

Pairing cues by time would count a word near an edge as a deletion and an insertion. So the whole
texts are aligned, and cut only between two words that every reply has right. The errors add up to
those of the whole text, and there are still many samples to draw an interval from.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein

from earmark.data.table import Row
from earmark.text.scripts import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}][^\s{UNSPACED}]*+")


def recut(
    rows: list[Row], column: str, replies: Mapping[str, str | None], paired: Sequence[str]
) -> dict[int, Row]:
    """One recording's rows, merged where needed, each by the index of its first.

    Each of `replies`, a whole text, becomes a column that is cut to match. `paired` are columns of
    replies that have a text for each row already.
    """
    cues = [_keys(str(row.get(column) or "")) for row in rows]
    words = [word for cue in cues for word in cue]
    firm = {name: _safe_cuts(words, text) for name, text in replies.items() if text is not None}
    edges = [0, *accumulate(map(len, cues))]
    cuts = [n for n in range(1, len(cues)) if cues[n] and all(edges[n] in f for f in firm.values())]
    groups = pairwise([0, *cuts, len(cues)])
    merged = {a: _merge(rows[a:b], column, paired) | dict.fromkeys(replies) for a, b in groups}
    for name, places in firm.items():
        spans = pairwise([0, *(places[edges[n]] for n in cuts), None])
        for row, (start, end) in zip(merged.values(), spans, strict=True):
            row[name] = (replies[name] or "")[start:end].strip()
    return merged


def _keys(text: str) -> list[str]:
    return ["".join(filter(str.isalnum, word.casefold())) or word for word in _WORD.findall(text)]


def _safe_cuts(words: list[str], reply: str) -> dict[int, int]:
    """For each reference word that is right, like the one before it: where the reply is cut."""
    spans = [match.span() for match in _WORD.finditer(reply)]
    places = {}
    for block in Levenshtein.opcodes(words, _keys(reply)):
        if block.tag == "equal":
            for step in range(1, block.src_end - block.src_start):
                start = spans[block.dest_start + step][0]
                # An opening quote or dash stays with its word.
                space = reply.rfind(" ", spans[block.dest_start + step - 1][1], start)
                places[block.src_start + step] = start if space < 0 else space
    return places


def _merge(rows: list[Row], column: str, paired: Sequence[str]) -> Row:
    merged = rows[0] | {column: " ".join(str(row.get(column) or "") for row in rows).strip()}
    for name in paired:
        texts = [row.get(name) for row in rows]
        merged[name] = None if None in texts else " ".join(map(str, texts))
    if "end" in rows[-1]:
        merged["end"] = rows[-1]["end"]
    return merged
