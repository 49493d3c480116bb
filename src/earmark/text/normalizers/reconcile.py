"""Rewrites an English reply's ambiguous forms to match the reference.

"He's" is "he is" or "he has", and `4620` is said in many groupings. No one normal form can equal
them all without making them equal each other. So a reply takes the reference's form wherever both
are ways to write the same speech. The reference never changes, so all systems share its units.
"""

from earmark.text.align import editops
from earmark.text.normalizers.english import ShortForm
from earmark.text.normalizers.grammar import is_perfect, is_possessive
from earmark.text.normalizers.letters import is_spelled, spelled_out
from earmark.text.normalizers.numbers import Number
from earmark.text.normalizers.regroup import regroup
from earmark.text.normalizers.rewrite import rewrite

_MONTHS = frozenset(
    "january february march april may june july august september october november december".split()
) | {"jan", "feb", "apr", "aug", "sep", "sept", "oct", "nov", "dec"}


def reconcile(reference: list[str], reply: list[str]) -> list[str]:
    """The reply's tokens, in the reference's form where they say the same."""
    settled = reply.copy()
    ref_has_number = hyp_has_number = spelled = False
    for tag, at, reply_at in reversed(editops(reference, reply)):
        ref_word = "" if tag == "insert" else reference[at]
        hyp_word = "" if tag == "delete" else reply[reply_at]
        if type(ref_word) is str and type(hyp_word) is str and len(ref_word) != 1 != len(hyp_word):
            continue
        ref_has_number |= isinstance(ref_word, Number)
        hyp_has_number |= isinstance(hyp_word, Number)
        spelled = spelled or is_spelled(reference, at) or is_spelled(reply, reply_at)
        if tag == "replace" and reply_at < len(settled):
            _settle(reference, at, settled, reply_at)
    if spelled:
        settled = rewrite(reference, settled, spelled_out)
    return regroup(reference, settled) if ref_has_number and hyp_has_number else settled


def _settle(reference: list[str], at: int, reply: list[str], reply_at: int) -> None:
    """Undo a substitution that is only a short form on one side and its long form on the other."""
    ref_word, hyp_word = reference[at], reply[reply_at]
    if type(ref_word) is ShortForm and (span := _long_form(ref_word, reply, reply_at)):
        possessive = is_possessive(ref_word, reference[at + 1 : at + 3])
        if not possessive and _may_shorten(reply[span][-1], reference, at + 1):
            reply[span] = [ref_word]
    elif type(hyp_word) is ShortForm and (span := _long_form(hyp_word, reference, at)):
        if _may_shorten(reference[span][-1], reference, span.stop):
            reply[reply_at : reply_at + 1] = reference[span]
    elif (_is_day(ref_word, hyp_word) or _is_day(hyp_word, ref_word)) and _is_date(reference, at):
        reply[reply_at] = ref_word


def _long_form(short: ShortForm, words: list[str], near: int) -> slice | None:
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
