"""Strings of digits, which are said and written in many groupings: "four sixty two" is `462`."""

from collections import Counter
from itertools import groupby, pairwise

from earmark.text.align import distance, editops, matches
from earmark.text.normalizers.numbers import Number, Spelled

_RUN = " "
# The digits of a telephone or account number, whose grouping means nothing.
_CODE = 7


def regroup(reference: list[str], reply: list[str]) -> list[str]:
    """The reply, with each string of digits cut where the reference's is cut."""
    if not (_has_run(reference) or _has_run(reply)):
        return reply
    ref_runs, hyp_runs = _runs(reference), _runs(reply)
    # Runs are matched by the words around them, whatever their digits.
    outlines = [
        [_RUN if _is_digits(run[0]) else run[0] for run in side] for side in (ref_runs, hyp_runs)
    ]
    for at, reply_at in matches(*outlines):
        if ref_runs[at] != hyp_runs[reply_at] and _are_strings(ref_runs[at], hyp_runs[reply_at]):
            hyp_runs[reply_at] = _cut_alike(ref_runs[at], hyp_runs[reply_at])
    regrouped = [token for run in hyp_runs for token in run]
    if regrouped == reply:
        return reply
    return min(reply, regrouped, key=lambda tokens: distance(reference, tokens))


def _is_digits(token: str) -> bool:
    """Its last part may have a point: "one oh four point three" is `1 0 4.3`."""
    return isinstance(token, Number) and token.replace(".", "", 1).isdigit()


def _has_run(tokens: list[str]) -> bool:
    places = [at for at, token in enumerate(tokens) if type(token) is not str]
    return any(
        b == a + 1 and _is_digits(tokens[a]) and _is_digits(tokens[b]) for a, b in pairwise(places)
    )


def _runs(tokens: list[str]) -> list[list[str]]:
    """Each run of whole numbers as one list, and each other token as a list of its own."""
    runs: list[list[str]] = []
    for digits, group in groupby(tokens, _is_digits):
        run = list(group)
        runs += [run] if digits else [[token] for token in run]
    return runs


def _are_strings(ref_run: list[str], hyp_run: list[str]) -> bool:
    """Whether both runs are strings of digits, and not quantities that another cut would change."""
    digits, kinds = "".join(ref_run).partition(".")[0], set(map(type, ref_run + hyp_run))
    if any("." in token for run in (ref_run, hyp_run) for token in run[:-1]):
        return False
    # "Two, three" is not 23, and two spelled forms that differ are different speech.
    if (len(digits) < 3 and digits[0] != "0") or kinds == {Spelled}:
        return False
    if _has_quantity(ref_run) or _has_quantity(hyp_run):
        return False
    # Where both sides are in digits the cut is meant: 10-15 is not 1015.
    return (
        Spelled in kinds or len(digits) >= _CODE or _is_dictated(ref_run) or _is_dictated(hyp_run)
    )


def _has_quantity(run: list[str]) -> bool:
    if len(run) == 1:
        # "One hundred thirty" is whole, but a year is said in halves.
        return type(run[0]) is Spelled and len(run[0]) != 4
    return any(len(token) > 4 and token.endswith("000") for token in run)


def _is_dictated(run: list[str]) -> bool:
    """Digit by digit, or with a part that is no number on its own: `4 6 2`, `12 000`."""
    return len(run) == len("".join(run)) or any(part[0] == "0" for part in run[1:])


def _cut_alike(ref_run: list[str], hyp_run: list[str]) -> list[str]:
    """Cut the reply's digits where the reference's are cut, if they are mostly the same digits."""
    digits, reply_digits = "".join(ref_run), "".join(hyp_run)
    changes = editops(digits, reply_digits)
    # Digits that the reply adds as words of their own stay insertions.
    added = (
        len(hyp_run) > len(ref_run)
        and len(reply_digits) > len(digits)
        and set(ref_run) <= set(hyp_run)
    )
    if added or len(changes) > len(digits) // 3:
        return hyp_run
    regrouped: list[str] = []
    shifts = Counter[int]()
    for tag, at, _ in changes:
        shifts[min(at, len(digits) - 1)] += {"insert": 1, "delete": -1, "replace": 0}[tag]
    at = reply_at = 0
    for token in ref_run:
        length = len(token) + sum(shifts[place] for place in range(at, at + len(token)))
        regrouped += [Number(reply_digits[reply_at : reply_at + length])] * (length > 0)
        at, reply_at = at + len(token), reply_at + length
    return min(hyp_run, regrouped, key=lambda tokens: distance(ref_run, tokens))
