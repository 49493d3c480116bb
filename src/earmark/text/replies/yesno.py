"""Reads a yes or a no."""

import re
from functools import cache
from typing import Literal

from earmark.text.replies import cues
from earmark.text.replies.decision import decide
from earmark.text.replies.lexicon import MARKS, Lexicon, Mention, Wording

_YES, _NO = 0, 1
# These answer wherever they stand.
_PLAIN = {"yes": _YES, "yeah": _YES, "yep": _YES, "yup": _YES, "nope": _NO, "nah": _NO}
# These have other uses, so they answer only as a clause of their own.
_ALONE = {
    _YES: "true, affirmative, sí, si, sì, sim, oui, ja, да, tak, evet, نعم, हाँ, हां, "
    "是, 是的, 对, 有, はい, 네, 예, ใช่",
    _NO: "false, negative, absolutely not, definitely not, certainly not, probably not, "
    "not at all, not really, not true, non, não, nein, nee, нет, nie, hayır, لا, नहीं, "
    "不, 不是, 否, 没有, 沒有, いいえ, 아니요, 아니오, ไม่, ไม่ใช่",
}
# As a whole reply these answer; "Certainly! I will listen" does not.
_WHOLE = {_YES: "y, 1, correct, absolutely, definitely, indeed", _NO: "n, 0, incorrect"}
_QUOTES = ("says", "said", "saying", "word", "shouts", "answers", "replies", "if")
_AFTER_NO = frozenset(
    {"it", "there", "i", "the", "this", "that", "they", "he", "she", "because", "since", "but"}
    | {"or", "and", "is", "wait"}
)
# After these the word is about the model, not the question: "no, I don't know", "yes, I can help".
_ABOUT_ITSELF = re.compile(
    r"(?:[,.:] )?(?:sorry (?:, )?)?(?:i )?(?:"
    r"(?:do not (?:\w+ly )?know|have no idea|am not sure"
    r"|(?:can not|am unable to|am not able to) (?:\w+ly )?(?:tell|say|determine|decide|answer))"
    r"(?: that| this)?(?: [.¶]| , sorry| if| whether| from| without|$)"
    r"|(?:can not|am unable to|am not able to) "
    r"(?:listen|process|access|analy[sz]e|help|hear (?:the )?audio(?! of))"
    r"|can (?:help|assist|do that)|would be (?:happy|glad) to)"
)


def read_yesno(reply: str) -> Literal["yes", "no"] | None:
    """The reply's yes or no. None for "no idea", for both, and for one that is only implied."""
    answers = decide(
        reply, _find, lambda text: _whole_replies().exactly(text.strip("! \n").lower())
    )
    return "yes" if answers == {_YES} else "no" if answers == {_NO} else None


# A lexicon loads the stemmer and the rules for numbers, so each is built when it is first needed.
@cache
def _whole_replies() -> Lexicon:
    return Lexicon(_phrases(_WHOLE))


@cache
def _answer_words() -> Lexicon:
    return Lexicon([*_PLAIN.items(), *_phrases(_ALONE)])


def _phrases(lists: dict[int, str]) -> list[tuple[str, int]]:
    return [(phrase, answer) for answer, text in lists.items() for phrase in text.split(", ")]


def _find(wording: Wording) -> list[Mention]:
    found = [
        mention
        for mention in _answer_words().find(wording)
        if wording.word(mention.start) in _PLAIN or _stands_alone(wording, mention)
    ]
    covered = {at for mention in found for at in range(mention.start, mention.end)}
    # Before a noun, "no" is a determiner: "no idea", "no dog".
    found += [
        Mention(at, at + 1, frozenset({_NO}))
        for at, word in enumerate(wording.words)
        if word == "no"
        and at not in covered
        and (wording.word(at + 1) in MARKS or wording.word(at + 1) in _AFTER_NO)
        and not (wording.word(at + 1) == "." and wording.word(at + 2).isdigit())
    ]
    found = sorted((m for m in found if _is_answer(wording, m)), key=lambda m: m.start)
    # Which half of "yes, there is a sound, but no, not a dog" counts depends on the question.
    if len(found) == 2 and found[0].start == 0 and wording.word(found[1].start - 1) == "but":
        return [Mention(0, found[1].end, found[0].answers | found[1].answers)]
    return found


def _is_answer(wording: Wording, mention: Mention) -> bool:
    after = " ".join(wording.words[mention.end : mention.end + 12])
    return wording.word(mention.start - 1) not in _QUOTES and not _ABOUT_ITSELF.match(after)


def _stands_alone(wording: Wording, mention: Mention) -> bool:
    before = " ".join(wording.words[max(mention.start - 8, 0) : mention.start])
    opens = wording.word(mention.start - 1) in MARKS or cues.DECLARATION.search(f"{before} ")
    judged = wording.word(mention.end - 1) in ("true", "false") and before.endswith((" is", " or"))
    closes = wording.word(mention.end) in MARKS or wording.word(mention.end) == "or"
    return bool(opens or judged) and closes
