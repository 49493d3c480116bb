"""Reads which option of a multiple-choice question a reply picks."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from earmark.text.replies.decision import decide
from earmark.text.replies.label import Synonyms
from earmark.text.replies.lexicon import Answers, Lexicon, Mention, Wording

LETTERS = "ABCDEFGHIJ"

_NO_SUCH_OPTION = -1
_LONGEST_LINK = 8  # words
_INDEX = {letter: index for index, letter in enumerate(LETTERS.lower())}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_NAMES_OPTION = re.compile(r"option|answer|choice|letter")
_NAMES_OTHER_THING = re.compile(
    r".* (?:speaker|person|voice|clip|channel|part|plan|type|vitamin|note|key(?: of)?|grade|middle"
    r"|high|low|(?:play|sing|hum|hit|hold)\w* an?)"
)
_MUSICAL = re.compile(r"major|minor|sharp|flat|natural|note|chord|string")
_THING = r"(?:chord|note|key|root|tonic|pitch|string|grade|vitamin|speaker|plan)"
_THING_IS = re.compile(rf"\b{_THING} (?:\w\S* )*(?:is|was|be)(?: an?)?\Z")
_AS_THING = re.compile(
    rf"\b([A-J]) (?:{_MUSICAL.pattern})|\b(?i:{_THING}(?: is| was| of)?|an?) ([A-J])\b(?![#♯♭])"
)
_MARKS_LETTER = re.compile(r"\b(?:option|choice|letter)(?: is)?(?: :)?\Z")
_DECLARES = re.compile(r"(?:\banswer(?: is| would be)?(?: :)?|¶)\Z")
# These can follow the letter A, but not the article.
_FOLLOWS_A = re.compile(
    r"is|was|are|and|or|nor|but|because|since|as|for|so|if|in|with|than|then|though|due|given|based"
    r"|would|could|might|does|has|seems|sounds|appears|looks|fits|matches|describes|it|instead|here"
    r"|over|which|that|from|to|on|at|by|of|the|when|while|whose|unless|also|should|must|can|will"
)
_JOINED_BEFORE = re.compile(r"(?:[^\W_]['’]|\b[^\W_]\.|[^\W_]{2}-|[Nn]/|\\)\Z")
_JOINED_AFTER = re.compile(r"['’][^\W_]|\.[^\W_]\.|\+|-[^\W_]{2}|:(?:m[ai]|h?dim|aug|sus|\(?\d)")
# "A:" for "Answer:", after a question or before a letter.
_ANSWER_HEADING = re.compile(r"Q:|A: ?[B-J]\W{0,9}\Z")
_RUNS_ON = re.compile(r"[ \t]+[*_\"'“‘]*[A-Za-z0-9À-ž]")


def read_choice(
    reply: str, options: Sequence[str | None], synonyms: Synonyms | None = None
) -> int | None:
    """The index of the option that `reply` picks, by its letter or its words, or None.

    An option that is None has no words, but keeps its letter. `synonyms` is keyed by options.
    """
    others = (
        (word, options.index(text)) for text, words in (synonyms or {}).items() for word in words
    )
    reader = _reader(tuple(options), tuple(others))
    answers = decide(reply, reader.find, reader.exactly)
    # Options that have the same words are one answer.
    one = _NO_SUCH_OPTION not in answers and len({options[index] for index in answers}) == 1
    return min(answers) if one else None


class _Reader:
    def __init__(
        self, options: tuple[str | None, ...], synonyms: tuple[tuple[str, int], ...]
    ) -> None:
        self.count, self.synonyms = len(options), synonyms
        self.phrases = [(text, n) for n, text in enumerate(options) if text is not None]

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon([*self.phrases, *self.synonyms])

    @cached_property
    def counts(self) -> bool:
        return all("".join(Wording(text).words).isdigit() for text, _ in self.phrases)

    def exactly(self, text: str) -> Answers:
        # The prompt asks for a letter, so "B" is the second option even if the first reads "B".
        index = _INDEX.get(text.strip("*`\"'“”.() \n").lower(), self.count)
        return Answers({index}) if index < self.count else self.lexicon.exactly(text)

    def find(self, wording: Wording) -> list[Mention]:
        phrases = {mention.start: mention for mention in self.lexicon.find(wording)}
        found: list[Mention] = []
        for at, word in enumerate(wording.words):
            last = found[-1] if found else None
            if last and at < last.end:
                continue
            phrase = phrases.get(at)
            titles = phrase and last and last.lettered and at - last.end < 2
            if phrase and (
                word not in _INDEX
                or phrase.end > at + 1
                or (titles and last and last.answers <= phrase.answers)
            ):
                found.append(phrase)
            elif word in _INDEX and self._is_letter(wording, at, phrases.get(at + 1)):
                found.append(self._letter(wording, at, phrases))
            elif word.isdigit() and self.counts:  # Another number is another answer.
                found.append(Mention(at, at + 1, frozenset({_NO_SUCH_OPTION})))
            elif word.isdigit() and (counted := self._declared_count(wording, at)):
                found.append(Mention(at, at + 1, counted))
            elif wording.word(at + 1) == "option" and word in _ORDINALS[: self.count]:
                found.append(Mention(at, at + 2, frozenset({_ORDINALS.index(word)})))
        return self._in_turn(wording, found) if self.synonyms else found

    def _declared_count(self, wording: Wording, at: int) -> Answers:
        """The options that a declared number stands for: "the answer is 3" picks "three times"."""
        before, number = wording.words[max(at - 2, 0) : at], wording.words[at]
        if before not in (["answer", "is"], ["answer", ":"]) or wording.word(at + 1) not in ".¶":
            return Answers()
        return Answers(n for text, n in self.phrases if Wording(text).word(0) == number)

    def _in_turn(self, wording: Wording, mentions: list[Mention]) -> list[Mention]:
        """Join two options named in turn, if a third has the synonym "FIRST then SECOND"."""
        names = {Answers({n}): text.partition(":")[0].lower() for text, n in self.phrases}
        joined = mentions[:1]
        for mention in mentions[1:]:
            last = joined[-1]
            link = wording.words[last.end : mention.start]
            both = self.lexicon.exactly(
                f"{names.get(last.answers)} then {names.get(mention.answers)}"
            )
            if both and len(link) <= _LONGEST_LINK and {"then", "before"}.intersection(link):
                joined[-1] = Mention(last.start, mention.end, both)
            else:
                joined.append(mention)
        return joined

    def _letter(self, wording: Wording, at: int, phrases: dict[int, Mention]) -> Mention:
        index, phrase = _INDEX[wording.word(at)], phrases.get(at)
        if index >= self.count:
            return phrase or Mention(at, at + 1, frozenset({_NO_SUCH_OPTION}))
        letter = Mention(at, at + 1, frozenset({index}), lettered=True)
        if phrase is None or index in phrase.answers:
            return letter
        # It is one option's letter and another's text, as the chord D is among G, A#, D and E.
        before = " ".join(wording.words[max(at - _LONGEST_LINK, 0) : at])
        beside = (phrases.get(at + step) for step in (1, 2))
        if (
            wording.word(at + 1) == ")"
            or _MARKS_LETTER.search(before)
            or any(text and index in text.answers for text in beside)
        ):
            return letter
        either = Mention(at, at + 1, letter.answers | phrase.answers)
        if at and not _DECLARES.search(before):
            return phrase if _THING_IS.search(before) else either
        things = _letters_of_things(wording.text)
        if wording.word(at) not in things:
            return letter
        return (
            either if any(n == index and t.lower() in things for t, n in self.phrases) else phrase
        )

    def _is_letter(self, wording: Wording, at: int, following: Mention | None) -> bool:
        """Whether a lone letter is an option's, and not an article, a pronoun or an initial."""
        text, (start, end) = wording.text, wording.spans[at]
        word, before, after = wording.word(at), wording.word(at - 1), wording.word(at + 1)
        if end - start > 1 or _JOINED_BEFORE.search(text[max(start - 3, 0) : start]):
            return False
        if word == "a" and after == ":" and _ANSWER_HEADING.match(text):
            return False
        if text[start] in "aei":  # "(a)", or "it is a." A word in a list is neither.
            ends = after in (".", ",", "¶", "because") and not text.startswith("..", end)
            led = before in ("is", "not", ":") or _NAMES_OPTION.fullmatch(before)
            last = at + 2 >= len(wording.words) and (word != "a" or before in ",¶")
            return after == ")" or bool(ends and (led or last))
        if following is not None and _INDEX[word] in following.answers:
            return True
        named = _NAMES_OTHER_THING.fullmatch(f" {wording.word(at - 2)} {before}")
        if named or _JOINED_AFTER.match(text, end):
            return False
        if _NAMES_OPTION.fullmatch(before):
            return True
        if word == "i":
            return after in (".", ")", "¶", ":", "is", "or", "because") or text[end] in "*\"'"
        article = word == "a" and _RUNS_ON.match(text, end) and not _FOLLOWS_A.fullmatch(after)
        return not (article or _MUSICAL.fullmatch(after))


@lru_cache(maxsize=1)
def _letters_of_things(text: str) -> frozenset[str]:
    """The letters that a reply uses as the names of things: "D major", "the note is D"."""
    return frozenset((match[1] or match[2]).lower() for match in _AS_THING.finditer(text))


_reader = lru_cache(maxsize=256)(_Reader)
