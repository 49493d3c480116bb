"""Reads the number that an English reply ends on, among those that its working names."""

import re
from decimal import Decimal

from earmark.text.normalizers import english
from earmark.text.replies.decision import answer_parts
from earmark.text.replies.outcome import is_refusal, visible

Numbers = list[Decimal | None]
"""None is a number that cannot be an answer as it stands, such as a fraction."""

_VALUE = re.compile(r"\d+(?:\.\d+)?")
_EXACT = re.compile(r"[-−+]?[$€£]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.))(?:\.\d+)?%?")
_SENTENCE = re.compile(r"(?<=[.!?])[*\"”]*[ \t]+|\n")
_ITEM = re.compile(r"[ \t]*+(?:\d{1,3}[.)]|[-*•]|step \d{1,3}[.:])[ \t]+(?=\S)")
_NOT_A_COUNT = re.compile(
    r"\bone (?:by one|at a time|of\b|another)|\b(?:each|every|no|this|that|which|the|any) one\b"
)
_DECLARED = re.compile(r"\banswer(?: \w+){0,4}? (?:is|would be)\b|\banswer\**[ \t]?[:=]|^####|^a:")
_CONCLUDES = re.compile(
    r"\b(?:so|therefore|thus|hence|total|altogether|in all|overall|finally|gives?|makes|equals"
    r"|result|sum|actually)\b|=|\*\*"
)
_RESULT = re.compile(r"=|\b(?:equals|total(?: of| is|:)|gives(?: us| you)?|(?:sum|result) is)\b")
_EQUAL_TO = re.compile(r" ?-?[$€£]?\d[\d,.]*+ [a-z]")
"""After an equals sign, a number with its unit: "= 115 miles in two days"."""
_GOES_ON = re.compile(r"\b(?:or|and|to|but|plus|minus|times|x)\b|[+*/×÷]| [-–] ")
_BOLD = re.compile(r"\*\*([^*]{1,80})\*\*")
_REASON = re.compile(r"[(;:]|\b(?:because|since|which|including|namely)\b")
_FRACTIONS = re.compile(r"half|halves|(?:third|quarter|fourth|fifth|sixth|eighth|tenth)s?|dozen")


def exact_number(text: str) -> Decimal | None:
    """A text that is one number and nothing else. A comma may only group thousands."""
    if _EXACT.fullmatch(text):
        return Decimal(re.sub(r"[$€£,%]", "", text).replace("−", "-"))
    return _only(_numbers(text)) if len(english.tokens(text)) == 1 and text.isalpha() else None


def read_final_number(reply: str, *, finished: bool = True) -> Decimal | None:
    """None where a reply names no number, or several with no sign of which is its answer.

    In a reply that is not `finished`, only a number that is declared to be the answer counts.
    """
    text = visible(reply)
    parts = answer_parts(text)
    marked = len(parts) != 1 or len(parts[0]) < len(text) / 2
    return _only([_settle(part.lower(), finished or marked) for part in parts[:2]])


def _settle(text: str, finished: bool) -> Decimal | None:
    sentences = _sentences(text)
    for at in reversed(range(len(sentences))):
        if cues := list(_DECLARED.finditer(sentence := sentences[at][0])):
            rest = sentence[cues[-1].end() :]
            if not re.search(r"\w", rest) and at + 1 < len(sentences):
                rest = sentences[at + 1][0]
            if _numbers(rest):
                return _stated(rest)
    numbered = [(sentence, item) for sentence, item in sentences if _numbers(sentence)]
    if not numbered or not finished or is_refusal(text):
        return None
    (first, _), (last, in_list) = numbered[0], numbered[-1]
    if len(numbered) == 1:
        return _stated(first)
    if _CONCLUDES.search(last) and (not in_list or "total" in last):
        return _stated(last)
    # A reply may give its answer first, and then list what it counted.
    opening = _stated(first) if not numbered[0][1] else None
    if in_list:
        return opening if all(item for _, item in numbered[1:]) else None
    closing = _only(_numbers(last))
    after_working = numbered[-2][1] or "=" in numbered[-2][0]
    return closing if opening == closing or after_working else None


def _sentences(text: str) -> list[tuple[str, bool]]:
    """Each sentence, and whether it is in an item of a list. An item's own number is dropped."""
    found = []
    for line in text.splitlines():
        item = _ITEM.match(line)
        pieces = _SENTENCE.split(line[item.end() :] if item else line)
        found += [(piece.strip(), bool(item)) for piece in pieces if piece.strip()]
    return found


def _stated(sentence: str) -> Decimal | None:
    """The one number that a sentence stresses, arrives at, or gives before its reasons."""
    if (bold := _only(_numbers(" ; ".join(_BOLD.findall(sentence))))) is not None:
        return bold
    result = _RESULT.split(sentence)[-1]
    if "=" in sentence and _EQUAL_TO.match(result) and not _GOES_ON.search(result):
        return _only(_numbers(result)[:1])
    for text in (result,) if "=" in sentence else (result, sentence):
        if numbers := _numbers(_REASON.split(text)[0]) or _numbers(text):
            return _only(numbers)
    return None


def _numbers(text: str) -> Numbers:
    """The numbers in a text, without those that it denies, as in "not 7"."""
    words = ["", *english.tokens(_NOT_A_COUNT.sub(" ", text)), ""]
    found: Numbers = []
    for at, word in enumerate(words):
        if not _VALUE.fullmatch(word):
            continue
        negative = words[at - 1] == "minus"
        before = words[at - 1 - negative]
        if _FRACTIONS.fullmatch(words[at + 1]) or before in ("least", "most", "than"):
            found.append(None)
        elif before != "not":
            found.append(Decimal(f"-{word}" if negative else word))
    return found


def _only(numbers: Numbers) -> Decimal | None:
    return numbers[0] if len(set(numbers)) == 1 else None
