"""IFEval's 25 instructions, each checked by rule. Their names and arguments are its own.

The checks keep IFEval's readings, odd ones included, so that figures compare: a keyword counts
inside a longer word, and a line of dashes is a bullet. Sentences and capitalised words are split
by simple rules here, and by NLTK there.
"""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

import regex

from earmark.extras import require

Relation = Literal["less than", "at least"]

# The stop of an abbreviation, an initial or an ellipsis, or a number's before a small letter.
_NO_END = regex.compile(
    r"(?<=(?:^|[\s(\"*])(?i:mrs?|ms|dr|prof|st|jr|sr|vs|inc|ltd|co|corp|[ap]\.m|u\.[sk]|[a-z])|\.)\."
    r"|(?<=\d)\.\s+\p{Ll}"
)
_SENTENCE_END = re.compile(r"[.?!](?:[\"'”’)\]}]*+(?=\s)|(?=[\"'”)\]}*:;(\[{@]))")


def _compare(count: int, relation: Relation, bound: int) -> bool:
    return count < bound if relation == "less than" else count >= bound


def _times(word: str, text: str) -> int:
    return len(re.findall(re.escape(word), text, re.I))


def _between(text: str, divider: str) -> list[str]:
    """The passages between dividers. There are none if two dividers have nothing between them."""
    passages = [passage.strip() for passage in text.split(divider)]
    return list(filter(None, passages)) if all(passages[1:-1]) else []


@cache
def detector() -> Any:
    """langdetect samples a text at random. IFEval leaves it unseeded, and this does not."""
    langdetect = require("langdetect", "follow", "Checking a reply's language")
    factory = langdetect.DetectorFactory()
    factory.load_profile(langdetect.detector_factory.PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory


def _language(text: str, language: str) -> bool:
    """As in IFEval, a text with no letters to go by is in any language."""
    guess = detector().create()
    guess.append(text)
    try:
        return bool(guess.detect() == language)
    except require("langdetect", "follow", "").LangDetectException:
        return True


def _keywords(text: str, keywords: list[str]) -> bool:
    return all(_times(word, text) for word in keywords)


def _keyword_count(text: str, keyword: str, frequency: int, relation: Relation) -> bool:
    return _compare(_times(keyword.strip(), text), relation, frequency)


def _forbidden(text: str, forbidden_words: list[str]) -> bool:
    return not any(re.search(rf"\b{re.escape(word)}\b", text, re.I) for word in forbidden_words)


def _letter_count(text: str, letter: str, let_frequency: int, let_relation: Relation) -> bool:
    return _compare(text.lower().count(letter.strip().lower()), let_relation, let_frequency)


def _sentences(text: str, num_sentences: int, relation: Relation) -> bool:
    count, start = 0, 0
    for end in _SENTENCE_END.finditer(text):
        if not _NO_END.match(text, end.start()):
            count, start = count + 1, end.end()
    return _compare(count + bool(text[start:].strip("\"'”’)]} \n")), relation, num_sentences)


def _paragraphs(text: str, num_paragraphs: int) -> bool:
    return len(_between(text, "***")) == num_paragraphs


def _words(text: str, num_words: int, relation: Relation) -> bool:
    return _compare(len(re.findall(r"\w+", text)), relation, num_words)


def _first_word(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    paragraphs = [paragraph.split() for paragraph in text.split("\n\n")]
    if not 0 < nth_paragraph <= sum(map(bool, paragraphs)) == num_paragraphs:
        return False
    word = "".join(paragraphs[nth_paragraph - 1][:1]).lstrip("'").lstrip('"')
    return re.split(r"[.,?!'\"]", word)[0].lower() == first_word.lower()


def _placeholders(text: str, num_placeholders: int) -> bool:
    return len(re.findall(r"\[[^\[\]\n]*\]", text)) >= num_placeholders


def _postscript(text: str, postscript_marker: str) -> bool:
    """A space may follow each stop: "P. S."."""
    pattern = re.escape(postscript_marker.strip()).replace(r"\.", r"\.\s?")
    return bool(re.search(pattern, text, re.I))


def _bullets(text: str, num_bullets: int) -> bool:
    return len(re.findall(r"^[^\S\n]*(?:-|\*(?=[^*]))", text, re.M)) == num_bullets


def _fixed_answer(text: str) -> bool:
    return bool(re.search(r"My answer is (?:yes|no|maybe)\.", text))


def _highlights(text: str, num_highlights: int) -> bool:
    marked = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    return sum(bool(words.strip()) for words in marked) >= num_highlights


def _sections(text: str, section_spliter: str, num_sections: int) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d", text)) >= num_sections


def _json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?:json|Json|JSON)?|```\Z", "", text.strip()).strip())
    except (ValueError, RecursionError):
        return False
    return True


def _title(text: str) -> bool:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(title.lstrip("<").rstrip(">").strip() for title in titles)


def _two_replies(text: str) -> bool:
    replies = _between(text, "******")
    return len(replies) == len(set(replies)) == 2


def _repeats(text: str, prompt_to_repeat: str) -> bool:
    return text.strip().lower().startswith(prompt_to_repeat.strip().lower())


def _ends(text: str, end_phrase: str) -> bool:
    return text.strip().strip('"').lower().endswith(end_phrase.strip().lower())


def _quoted(text: str) -> bool:
    return bool(re.fullmatch(r'".*"', text.strip(), re.S))


def _capital_words(text: str, capital_frequency: int, capital_relation: Relation) -> bool:
    words = re.findall(r"\w+(?:[-./]\w+)*", text)
    return _compare(sum(map(str.isupper, words)), capital_relation, capital_frequency)


def _capitals(text: str) -> bool:
    return text.isupper() and _language(text, "en")


def _lower_case(text: str) -> bool:
    return text.islower() and _language(text, "en")


def _no_comma(text: str) -> bool:
    return "," not in text


CHECKS: dict[str, Callable[..., bool]] = {
    "change_case:capital_word_frequency": _capital_words,
    "change_case:english_capital": _capitals,
    "change_case:english_lowercase": _lower_case,
    "combination:repeat_prompt": _repeats,
    "combination:two_responses": _two_replies,
    "detectable_content:number_placeholders": _placeholders,
    "detectable_content:postscript": _postscript,
    "detectable_format:constrained_response": _fixed_answer,
    "detectable_format:json_format": _json,
    "detectable_format:multiple_sections": _sections,
    "detectable_format:number_bullet_lists": _bullets,
    "detectable_format:number_highlighted_sections": _highlights,
    "detectable_format:title": _title,
    "keywords:existence": _keywords,
    "keywords:forbidden_words": _forbidden,
    "keywords:frequency": _keyword_count,
    "keywords:letter_frequency": _letter_count,
    "language:response_language": _language,
    "length_constraints:nth_paragraph_first_word": _first_word,
    "length_constraints:number_paragraphs": _paragraphs,
    "length_constraints:number_sentences": _sentences,
    "length_constraints:number_words": _words,
    "punctuation:no_comma": _no_comma,
    "startend:end_checker": _ends,
    "startend:quotation": _quoted,
}
"""Each takes the reply, and then the instruction's arguments by name."""
NEED_DETECTOR = frozenset(
    name for name, check in CHECKS.items() if check in (_capitals, _lower_case, _language)
)


def loosened(text: str) -> list[str]:
    """The reply without its first line, its last, or both, each with and without asterisks."""
    lines = text.split("\n")
    cuts = ["\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1])]
    forms = [*cuts, *(form.replace("*", "") for form in (text, *cuts))]
    return [form for form in dict.fromkeys(forms) if form.strip() and form != text]
