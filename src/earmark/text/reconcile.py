"""English that only the other side can settle.

"He's" is "he is" or "he has", and `4620` is said in many groupings. No one normal form can equal
them all without making them equal each other. So a reply takes the reference's form wherever both
are ways to write the same speech. The reference never changes, so all systems share its units.
"""

from earmark.text.align import editops
from earmark.text.english import Short
from earmark.text.grammar import is_perfect, is_possessive
from earmark.text.letters import is_spelled, spelled_out
from earmark.text.numbers import Number
from earmark.text.regroup import regroup
from earmark.text.rewrite import rewrite

_MONTHS = frozenset(
    "january february march april may june july august september october november december".split()
) | {"jan", "feb", "apr", "aug", "sep", "sept", "oct", "nov", "dec"}


def reconcile(reference: list[str], reply: list[str]) -> list[str]:
    """The reply's tokens, in the reference's form where they say the same."""
    settled = reply.copy()
    said_number = heard_number = spelled = False
    for tag, at, reply_at in reversed(editops(reference, reply)):
        said = "" if tag == "insert" else reference[at]
        heard = "" if tag == "delete" else reply[reply_at]
        if type(said) is str and type(heard) is str and len(said) != 1 != len(heard):
            continue
        said_number |= isinstance(said, Number)
        heard_number |= isinstance(heard, Number)
        spelled = spelled or is_spelled(reference, at) or is_spelled(reply, reply_at)
        if tag == "replace" and reply_at < len(settled):
            _settle(reference, at, settled, reply_at)
    if spelled:
        settled = rewrite(reference, settled, spelled_out)
    return regroup(reference, settled) if said_number and heard_number else settled


def _settle(reference: list[str], at: int, reply: list[str], reply_at: int) -> None:
    """Undo a substitution that is only a short form on one side and its long form on the other."""
    said, heard = reference[at], reply[reply_at]
    if type(said) is Short and (span := _long_form(said, reply, reply_at)):
        possessive = is_possessive(said, reference[at + 1 : at + 3])
        if not possessive and _may_shorten(reply[span][-1], reference, at + 1):
            reply[span] = [said]
    elif type(heard) is Short and (span := _long_form(heard, reference, at)):
        if _may_shorten(reference[span][-1], reference, span.stop):
            reply[reply_at : reply_at + 1] = reference[span]
    elif (_is_day(said, heard) or _is_day(heard, said)) and _is_date(reference, at):
        reply[reply_at] = said


def _long_form(short: Short, words: list[str], near: int) -> slice | None:
    """Where one of the readings of `short` covers the word at `near`."""
    for reading in short.readings:
        for start in range(max(near + 1 - len(reading), 0), near + 1):
            if words[start : start + len(reading)] == reading:
                return slice(start, start + len(reading))
    return None


def _may_shorten(word: str, reference: list[str], after: int) -> bool:
    """Only as an auxiliary is "has" shortened: "she's a baby" is not "she has a baby"."""
    return word not in ("has", "had") or is_perfect(reference[after : after + 4])


def _is_date(words: list[str], at: int) -> bool:
    return not _MONTHS.isdisjoint(words[max(at - 1, 0) : at + 2])


def _is_day(digits: str, ordinal: str) -> bool:
    """Whether these are one day of the month, since "May 5" is read as "May fifth"."""
    if type(digits) is not Number or len(digits) > 2:
        return False
    return digits == ("2" if ordinal == "second" else ordinal[:-2]) and ordinal[-1].isalpha()
