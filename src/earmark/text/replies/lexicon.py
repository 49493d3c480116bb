"""Finds the places where a reply names one of a known set of answers."""

import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import regex

Answers = frozenset[int]
Key = tuple[str, ...]

# Korean has spaces, but its particles join the word before them.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
MARKS = frozenset(".,:?¶()/")
"""All punctuation is reduced to these. `¶` is a line break, and a dash is a colon."""

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
_TOKEN = regex.compile(
    rf"(?:(?<![\w-])-)?\d++(?:[.,:]\d++)*+(?!{_LETTER})"
    r"|\b(?i:[a-z]{3,5}ty[- ](?:one|two|three|four|five|six|seven|eight|nine))\b"
    rf"|{_LETTER}++(?:['’]{_LETTER}++|(?<=\b[A-G])[#♯♭])?|[{UNSPACED}\p{{So}}]"
    r"|->|(?<=\S )-++(?= )|[\n.!;。।?؟,、،:=→–—|()\[\]【】/&]",
    regex.V1,
)
_MARK = {
    written: mark
    for mark, forms in {
        "¶": "\n",
        ".": ".!;。।",
        "?": "?؟",
        ",": ",、،",
        ":": [*":=→–—|", "->"],
        "(": "([【",
        ")": ")]】",
        "/": "/",
    }.items()
    for written in forms
}
_CLITICS = {"s": "is", "m": "am", "re": "are", "d": "would", "ll": "will", "ve": "have"}
_IRREGULAR = {
    "cannot": "can not",
    "can't": "can not",
    "won't": "will not",
    "isnt": "is not",
    "&": "and",
}
_ARTICLES = ("a", "an", "the")
_LINKS = frozenset({*",:()", "and"})
_NOT_COUNTING = frozenset("the this that which no only with choose pick least".split())
# As answers these stand alone; before another word they are only grammar.
_GRAMMAR = frozenset(
    {"no", "none", "not", "other", "both", "neither", "all", "on", "in", "a", "i", "it"}
)
_AFTER_ANSWER = MARKS | {"or", "and", "nor", "because"}
_LEAD = regex.compile(
    r"^\s*(?:\(?[A-J][.)] *|(?i:an?|the) (?!major|minor|sharp|flat|and |or |\w\b))+"
)
_GLOSS = regex.compile(r"(?<=\p{L}{2})(?:: | \(| [-–—](?: \S+){3}).*")
# The stemmer would join "position" to "positive", but not "angry" to "anger".
_OTHER_SENSE = ("ly", "ition", "ics", "eer", "ism", "ist")
_SAME_SENSE = {
    "angry": "anger", "afraid": "fear", "scared": "fear", "anxious": "anxiety", "boredom": "bored",
    "sarcastic": "sarcasm", "contemptuous": "contempt", "proud": "pride", "relieved": "relief",
    "curious": "curiosity", "joyous": "joy", "happy": "joy", "happiness": "joy", "non": "not",
    "angrily": "anger", "happily": "joy", "joyfully": "joy", "sadly": "sad", "fearfully": "fear",
    "neutrally": "neutral", "spoke": "speak", "spoken": "speak", "wept": "weep",
    "broke": "break", "broken": "break",
}  # fmt: skip
# These look like forms of a commoner word, and are not: "a low hum" is no lowing of cattle.
_OWN_STEM = {
    "lowing": "lowing", "fired": "fired", "firing": "fired", "training": "training",
    "winding": "winding", "conversational": "conversational",
}  # fmt: skip
# Here a word that may be an answer is part of an everyday phrase. It stands between < and >.
_IDIOM = regex.compile(
    r"<types?> of\b|\bin <(?:general|passing)>|<sadly> (?:,|i\b)"
    r"|<still> (?:(?!during)\w+ing|an?|be|is|not|quite|very|(?:seem|sound|get|move|come|goe)s)\b"
    r"|(?:the|this|your|provided) <audio> (?!scenario|label|categor|class|domain|intent|setting)"
    r"|<audio> (?:clip|file|recording)"
)


class Wording:
    """A text as case-folded words and marks, each with its place. Markup leaves no trace."""

    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFKC", text)
        self.words: list[str] = []
        self.spans: list[tuple[int, int]] = []
        for match in _TOKEN.finditer(self.text):
            for word in self._split(match[0]):
                if word not in MARKS or self.words[-1:] != [word]:
                    self.words.append(word)
                    self.spans.append(match.span())

    def _split(self, token: str) -> list[str]:
        if mark := _MARK.get(token) or (not token.strip("-") and ":"):
            return [mark]
        word = token.replace("İ", "i").casefold().replace("’", "'")
        if word in _IRREGULAR:
            return _IRREGULAR[word].split()
        if word.endswith("n't"):
            return [word[:-3], "not"]
        head, apostrophe, tail = word.partition("'")
        if apostrophe:
            return [head, _CLITICS.get(tail, tail)]
        if word == "one" and not _NOT_COUNTING.isdisjoint(self.words[-2:]):
            return [word]
        return _in_digits(word)

    def word(self, at: int) -> str:
        """The word at an index. Beyond either end lies a line break."""
        return self.words[at] if 0 <= at < len(self.words) else "¶"

    def written(self, start: int, end: int) -> str:
        return self.text[self.spans[start][0] : self.spans[end - 1][1]]


@dataclass(slots=True)
class Mention:
    """The words `start` to `end` name an answer, or one of several that are worded alike."""

    start: int
    end: int
    answers: Answers
    lettered: bool = False
    """Whether it starts with an option's letter."""


class Lexicon:
    """The phrases that name each answer, in any form: "barks" names "barking"."""

    def __init__(self, phrases: Iterable[tuple[str, int]]) -> None:
        self._exact: dict[str, set[int]] = defaultdict(set)
        whole: dict[Key, set[int]] = defaultdict(set)
        shortened: dict[Key, set[int]] = defaultdict(set)
        for text, answer in phrases:
            phrase = Wording(text)
            for form in (phrase.text.strip(), " ".join(phrase.words)):
                self._exact[form].add(answer)
            whole[_key(phrase)].add(answer)
            for variant in _variants(phrase.text) - {phrase.text}:
                shortened[_key(Wording(variant))].add(answer)
        self._answers = {key: frozenset(found) for key, found in (shortened | whole).items() if key}
        self._lengths: dict[str, list[int]] = defaultdict(list)
        for first, length in sorted({(key[0], -len(key)) for key in self._answers}):
            self._lengths[first].append(-length)

    def exactly(self, text: str) -> Answers:
        """The answers that are written just so: "C++" beside "C", or a change of stress."""
        text = unicodedata.normalize("NFKC", text).strip()
        forms = (text, text.strip("*`\"'“”. "), f"{text}.")
        return frozenset(next(filter(None, map(self._exact.get, filter(None, forms))), ()))

    def find(self, wording: Wording) -> list[Mention]:
        """Each mention in order. The longest phrase wins: "car horn" is not also "car"."""
        stems = _stems(wording)
        places, keys = list(stems), list(stems.values())
        found: list[Mention] = []
        for at, word in enumerate(wording.words):
            if found and at < found[-1].end:
                continue
            rest = bisect_right(places, at)
            for length in self._lengths.get(first := _stem(word), ()):
                if word in _GRAMMAR and length == 1 and wording.word(at + 1) not in _AFTER_ANSWER:
                    continue
                if length == 1 and _is_idiom(wording, at):
                    continue
                key = (first, *keys[rest : rest + length - 1])
                if len(key) == length and (answers := self._answers.get(key)):
                    end = 1 + (places[rest + length - 2] if length > 1 else at)
                    found.append(Mention(at, end, self._closest(answers, wording, at, end)))
                    break
        return found

    def _closest(self, answers: Answers, wording: Wording, start: int, end: int) -> Answers:
        """Of answers that are worded alike, those that are written as the reply has it."""
        for text in (wording.written(start, end), " ".join(wording.words[start:end])):
            if same := answers & self.exactly(text):
                return same
        return answers


def _is_idiom(wording: Wording, at: int) -> bool:
    return bool(
        _IDIOM.search(f"{wording.word(at - 1)} <{wording.word(at)}> {wording.word(at + 1)}")
    )


def _stems(wording: Wording) -> dict[int, str]:
    """The words by their places, less the grammar that a sentence adds inside a phrase."""
    stems: dict[int, str] = {}
    for at, word in enumerate(wording.words):
        following = wording.word(at + 1)
        if word in _LINKS or (word == "to" and following[0].isdigit()):
            if not (following in _LINKS or following in ("then", "but") or following[0].isdigit()):
                stems[at] = ","
        elif word in ("is", "are") and following.endswith("ing"):
            continue  # "A dog is barking" names "a dog barking".
        elif wording.written(at, at + 1) not in _ARTICLES or following in MARKS:
            stems[at] = _stem(word)
    return stems


def _key(phrase: Wording) -> Key:
    kept = [at for at, word in enumerate(phrase.words) if word not in MARKS]
    rest = (stem for at, stem in _stems(phrase).items() if kept and kept[0] < at <= kept[-1])
    return (_stem(phrase.words[kept[0]]), *rest) if kept else ()


def _variants(text: str) -> set[str]:
    """Shorter ways to name a phrase: without its letter, article or gloss, or by its gloss."""
    bare = _LEAD.sub("", text)
    apart = regex.sub(r"(?<=\p{Ll})(?=\p{Lu})|[,:()]", " ", bare)
    gloss = bare.partition(": ")[2]
    return {bare, _GLOSS.sub("", bare), apart, gloss if gloss.count(" ") > 2 else bare}


@lru_cache(maxsize=2**14)
def _stem(word: str) -> str:
    from snowballstemmer import stemmer

    word = _SAME_SENSE.get(word, word)
    if word in _OWN_STEM or word.endswith(_OTHER_SENSE) or len(word) > 30:
        return _OWN_STEM.get(word, word)
    return str(stemmer("english").stemWord(word))


@lru_cache(maxsize=2**14)
def _in_digits(word: str) -> list[str]:
    from text_to_num import text2num

    with suppress(ValueError):
        return [str(text2num(word, "en")) if len(word) > 2 else word]
    return regex.split("(?<=ty)[- ]", word)
