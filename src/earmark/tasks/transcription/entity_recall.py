"""Whether a reply has each number, amount, code, address and name exactly right."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from earmark.stats.metric import Metric, ratio
from earmark.text.align import Change
from earmark.text.scripts import has_digit
from earmark.text.transcripts.entities import CUES, KINDS, Entity, Kind, may_hold_names

_NEAR = 2
_COLUMNS = {kind: (f"{kind}_right", f"{kind}_said") for kind in (*KINDS, "entity")}


class EntityMatch(NamedTuple):
    kind: Kind
    words: str
    right: bool
    figure_right: bool
    """Its digits are right, whatever became of a currency."""


def kinds_in(
    references: Iterable[tuple[str, str | None]],
    find: Callable[[str, str | None], list[Entity]],
    *,
    numbers: bool,
) -> list[str]:
    """The kinds that the references hold. One is read only if it may add a kind.

    `numbers` says whether any of them holds a number.
    """
    possible = set(KINDS) if numbers else {"address", "name"}
    lacking = possible.copy()
    for text, language in references:
        lower = text.lower()
        if (
            "number" in lacking
            or any(CUES[kind].search(lower) for kind in CUES if kind in lacking)
            or ("name" in lacking and may_hold_names(text))
        ):
            lacking -= {entity.kind for entity in find(text, language)}
        if not lacking:
            break
    return [kind for kind in KINDS if kind in possible - lacking]


def columns(kinds: Sequence[str]) -> list[str]:
    named = [*kinds, "entity"] if kinds else []
    return [name for kind in named for name in _COLUMNS[kind]]


def counts(results: Iterable[EntityMatch]) -> dict[str, int]:
    """The values of `columns`, for one sample's entities."""
    found: dict[str, int] = {}
    for kind, _, right, _ in results:
        for right_column, total_column in _COLUMNS[kind], _COLUMNS["entity"]:
            found[right_column] = found.get(right_column, 0) + right
            found[total_column] = found.get(total_column, 0) + 1
    return found


def metrics(kinds: Sequence[str]) -> list[Metric]:
    """All the kinds together, and then each."""
    named = ["entity", *kinds] if kinds else []
    return [ratio(f"{kind}_recall", *_COLUMNS[kind], "higher") for kind in named]


def match_entities(
    found: Sequence[Entity],
    ref_tokens: Sequence[str],
    hyp_tokens: Sequence[str],
    changes: Sequence[Change],
    broken: set[int],
) -> list[EntityMatch]:
    """Whether the reply has each entity exactly, and in its place.

    `broken` holds the places of the reference's tokens that were changed, or gained a digit.
    """
    gaps = {at for tag, at, _ in changes if tag == "insert"}
    results = []
    for kind, span in found:
        words = ref_tokens[span.start : span.stop]
        right = broken.isdisjoint(span) and gaps.isdisjoint(span[1:])
        if not right and kind == "name":
            right = _displaced(words, span, hyp_tokens, changes)
        figure = right or not any(has_digit(ref_tokens[at]) for at in broken.intersection(span))
        results.append(EntityMatch(kind, " ".join(words), right, figure))
    return results


def _displaced(
    words: Sequence[str], span: range, hyp_tokens: Sequence[str], changes: Sequence[Change]
) -> bool:
    """Among other errors, an alignment that is as good as any may pass a right word by."""
    low = bisect_left(changes, span.start - _NEAR, key=itemgetter(1))
    high = bisect_left(changes, span.stop + _NEAR, key=itemgetter(1))
    spare = {reply_at for tag, _, reply_at in changes[low:high] if tag != "delete"}
    return any(hyp_tokens[at : at + len(words)] == words for at in spare)
