"""Rewrites parts of a reply in the reference's form, where both write the same speech.

No one normal form can equal every way to write a number or an acronym. So a rule proposes rewrites
where the two sides differ, and those that lower the count of errors are made. The reference never
changes, so all systems are scored over the same units.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain

from earmark.text.align import distance, opcodes

Rewrite = tuple[int, int, list[str]]
"""The start and end of some of the reply's tokens, and the tokens to put in their place."""
Rule = Callable[[list[str], list[str]], Iterable[Rewrite]]
"""Takes a stretch of the reference and of the reply."""
Readings = Callable[[str], Collection[str]]
"""The ways to say a token, each without spaces."""

LONGEST = 24
"""The most tokens in one number or code."""
_CONTEXT = 2
_LONGEST_STRETCH = 120


def rewrite(reference: list[str], reply: list[str], rule: Rule) -> list[str]:
    """The reply after the rule's rewrites."""
    out: list[str] = []
    done = 0
    for ref_span, hyp_span in _stretches(reference, reply):
        out += reply[done : hyp_span.start]
        out += _rewritten(reference[ref_span], reply[hyp_span], rule)
        done = hyp_span.stop
    return out + reply[done:]


def same_speech(
    reference: list[str], reply: list[str], starts: Callable[[str], bool], readings: Readings
) -> Iterator[tuple[slice, slice]]:
    """The spans of both sides that can be said alike, and of which one `starts` so."""
    ref_starts, hyp_starts = (list(map(starts, side)) for side in (reference, reply))
    marked = [at for at, start in enumerate(hyp_starts) if start]
    initials, reply_initials = (
        [{reading[:1] for reading in readings(token)} for token in side]
        for side in (reference, reply)
    )
    for at, token in enumerate(reference):
        for reply_at in range(len(reply)) if ref_starts[at] else marked:
            if token != reply[reply_at] and not initials[at].isdisjoint(reply_initials[reply_at]):
                sides = reference[at : at + LONGEST], reply[reply_at : reply_at + LONGEST]
                for lengths in _said_alike(sides, readings):
                    yield slice(at, at + lengths[0]), slice(reply_at, reply_at + lengths[1])


def _said_alike(
    sides: tuple[list[str], list[str]], readings: Readings
) -> Iterator[tuple[int, int]]:
    """How many tokens of each side it takes until both have said the same letters."""
    # Each state is the tokens used, the side that is behind, and the letters that it lacks.
    states = [((1, 0), 1, reading) for reading in readings(sides[0][0])]
    seen = set(states)
    for used, behind, lacking in states:
        if used[behind] == len(sides[behind]):
            continue
        now = (used[0] + 1 - behind, used[1] + behind)
        for reading in readings(sides[behind][used[behind]]):
            if reading == lacking:
                yield now
                continue
            if lacking.startswith(reading):
                state = now, behind, lacking[len(reading) :]
            elif reading.startswith(lacking):
                state = now, 1 - behind, reading[len(lacking) :]
            else:
                continue
            if state not in seen:
                seen.add(state)
                states.append(state)


def _stretches(reference: list[str], reply: list[str]) -> Iterator[tuple[slice, slice]]:
    """Where the sides differ, with a little context. None is long, so that time stays linear."""
    start: tuple[int, int] | None = None
    for block in opcodes(reference, reply):
        at, reply_at, length = block.src_start, block.dest_start, block.src_end - block.src_start
        if block.tag != "equal":
            start = start or (max(0, at - _CONTEXT), max(0, reply_at - _CONTEXT))
        elif start and length >= 2 * _CONTEXT:
            yield from _parts(start, (at + _CONTEXT, reply_at + _CONTEXT))
            start = None
    if start:
        yield from _parts(start, (len(reference), len(reply)))


def _parts(start: tuple[int, int], end: tuple[int, int]) -> Iterator[tuple[slice, slice]]:
    lengths = end[0] - start[0], end[1] - start[1]
    count = 1 + max(lengths) // _LONGEST_STRETCH
    for part in range(count):
        ref_span, hyp_span = (
            slice(first + length * part // count, first + length * (part + 1) // count)
            for first, length in zip(start, lengths, strict=True)
        )
        yield ref_span, hyp_span


def _rewritten(reference: list[str], reply: list[str], rule: Rule) -> list[str]:
    """Make the rule's rewrites, the one that saves most errors first."""

    def errors_after(found: Rewrite) -> int:
        start, end, tokens = found
        return distance(reference, [*reply[:start], *tokens, *reply[end:]])

    if not (proposed := sorted(rule(reference, reply), key=errors_after)):
        return reply
    places, errors = [[token] for token in reply], distance(reference, reply)
    taken: set[int] = set()
    for start, end, tokens in proposed:
        if taken.isdisjoint(range(start, end)):
            trial = [*places[:start], tokens, *[[]] * (end - start - 1), *places[end:]]
            if (fewer := distance(reference, list(chain.from_iterable(trial)))) < errors:
                places, errors = trial, fewer
                taken.update(range(start, end))
    return list(chain.from_iterable(places))
