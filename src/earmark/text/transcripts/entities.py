"""Finds the numbers, amounts, codes, addresses and names of a reference, with no list of them.

Each is a span of the reference's normalised tokens, and no two overlap. Capitals and the spelling
of codes are lost in those tokens, so they are read from the text as it was written.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, get_args
from unicodedata import normalize

from earmark.text.align import matches
from earmark.text.language import primary
from earmark.text.normalizers.english import Address
from earmark.text.normalizers.numbers import SYMBOLS, Spelled

Kind = Literal["number", "amount", "code", "address", "name"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Entity(NamedTuple):
    kind: Kind
    span: range


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SIGNS = frozenset({*SYMBOLS, "%"})
_PREFIXES = _SIGNS | _words("usd eur gbp chf cad aud jpy cny inr brl mxn")
_UNITS = _PREFIXES | set(SYMBOLS.values()) | _words("percent pence bucks dollar euro francs")
_CODE_NOUNS = _words("number code id pin zip postcode reference account order extension flight")
_STREETS = _words("street st avenue ave road rd boulevard blvd lane ln highway hwy parkway terrace")
_VAGUE_STREETS = _words("drive doctor way court place square circle")
"""These end an address only after a house number of two digits or more. "Dr" is read as doctor."""
_STREET_WORDS = _STREETS | _VAGUE_STREETS
_MEASURES = _words("hour hours minute minutes day days mile miles kilometer year years foot")
_DOMAINS = _words("com org net edu gov info biz io ai co tv uk ca de fr eu")
_LINKS = _words("dot at dash hyphen underscore slash")
_TITLES = _words("mr mrs ms miss mister missus dr doctor prof professor")
_GRAMMAR = _words(
    """i you he she it we they me him us them my your his her our their a an the this that these
    those and but or so if as than then because with without from to of in on at by for about up
    down into over off is am are was were be been do does did have has had can could would should
    not no yes yeah yep okay ok well oh hi hello hey bye please thank thanks sorry how what when
    where who why which here there just also now calling speaking again actually uh um sure
    good great right sir madam"""
)
_CALENDAR = _words(
    """january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday"""
)
_LONGEST_NAME = 5
_ALL_NOUNS_CAPITALISED = ("de", "lb", "gsw")

_STOPS = frozenset(".!?:…\n")
_MARKS = _STOPS | frozenset(',;"“”()–—')
_WORD_OR_MARK = re.compile(rf"[^\W\d_]+(?:['’][^\W\d_]+)*|\d+|[{''.join(sorted(_MARKS))}]")
# A capital inside a sentence. The search is quickest when it starts at a space.
_CAPITAL = re.compile(r" (?![a-z])(?<=[^\s.!?:…] ) *[^\W\d_a-z][^\W\d_A-Z]")
_MIXED = re.compile(r"\b(?=[A-Za-z\d-]{4})(?:[A-Za-z]{1,5}\d|\d+[A-Za-z]+\d)[A-Za-z\d]*")
_LETTER_AND_DIGIT = re.compile(r"\d(?<=[A-Za-z]\d)")
_SURE_TITLES = _words("mr mrs mister missus")
"""Without capitals, "miss" and "doctor" are as often followed by another word as by a name."""
_INTRODUCERS = _SURE_TITLES | {"name"}
_INTRODUCTION = re.compile(rf"\b(?:{'|'.join(sorted(_INTRODUCERS))})\b", re.I)
_DIGIT = "zero|oh|one|two|three|four|five|six|seven|eight|nine"
CUES: dict[Kind, re.Pattern[str]] = {
    "amount": re.compile("|".join(re.escape(unit.removesuffix("s")) for unit in _UNITS)),
    "code": re.compile(rf"\d(?:[ .-]?\d){{2}}|[a-z]\d|(?:\b(?:{_DIGIT}|double)\b\W+){{2}}"),
    "address": re.compile(rf"\b(?:{'|'.join(sorted(_STREET_WORDS))}|dr|dot)\b|\w\.\w\w"),
}
"""A text in lower case that holds such an entity nearly always matches its pattern."""


def may_hold_names(text: str) -> bool:
    return bool(_CAPITAL.search(normalize("NFC", text)) or _INTRODUCTION.search(text))


def entities(
    text: str, tokens: Sequence[str], numbers: Sequence[range], language: str | None
) -> list[Entity]:
    """The entities of a reference, in order. `numbers` are the spans of its numbers."""
    code, text = primary(language) if language else "en", normalize("NFC", text)
    found: list[Entity] = []
    if "dot" in tokens:
        found += (Entity("address", span) for span in _web_addresses(tokens))
    if code == "en" and numbers and not _STREET_WORDS.isdisjoint(tokens):
        found += (Entity("address", span) for n in numbers if (span := _street(tokens, n)))
    for span in numbers:
        if entity := _figure(tokens, span):
            found.append(entity)
    mixed = list(_MIXED.finditer(text)) if numbers and _LETTER_AND_DIGIT.search(text) else []
    named = code not in _ALL_NOUNS_CAPITALISED and _CAPITAL.search(text)
    if (mixed or named) and (written := _as_written(text, tokens, mixed, names=bool(named))):
        codes = [e for e in written if e.kind == "code" and tokens[e.span.start] not in _PREFIXES]
        found = codes + found + [entity for entity in written if entity.kind == "name"]
    if code == "en" and not named and not _INTRODUCERS.isdisjoint(tokens):
        found += (Entity("name", span) for span in _introduced(tokens))
    return _without_overlaps(found) if len(found) > 1 else found


def _without_overlaps(found: Sequence[Entity]) -> list[Entity]:
    """Of two that overlap, the earlier in the list stays."""
    taken: set[int] = set()
    kept = []
    for entity in found:
        if taken.isdisjoint(entity.span):
            taken.update(entity.span)
            kept.append(entity)
    return sorted(kept, key=lambda entity: entity.span.start)


def _figure(tokens: Sequence[str], span: range) -> Entity | None:
    """A number as an amount, a code or a plain number. None for "one" or "first" by itself."""
    start, stop, own = span.start, span.stop, tokens[span.start : span.stop]
    if stop < len(tokens) and tokens[stop] in _UNITS:
        return Entity("amount", range(start, stop + 1))
    if start and tokens[start - 1] in _PREFIXES:
        return Entity("amount", range(start - 1, stop))
    if not (own[0].isalnum() or _SIGNS.isdisjoint(own[0])):
        return Entity("amount", span)
    digits = "".join(own)
    if len(digits) >= 3 and digits.isdigit():
        announced = not _CODE_NOUNS.isdisjoint(tokens[max(start - 2, 0) : start])
        long = len(digits) >= 7 and not digits.endswith("000") and not _are_years(own)
        if announced or long or digits[0] == "0" or (len(own) >= 3 and not _are_years(own)):
            return Entity("code", span)
    return None if type(own[0]) is Spelled and digits in ("1", "1st") else Entity("number", span)


def _are_years(numbers: Sequence[str]) -> bool:
    return all(len(number) == 4 and number[:2] in ("19", "20") for number in numbers)


def _street(tokens: Sequence[str], number: range) -> range | None:
    """A house number, a name of up to three words, and a word such as "street"."""
    ordinal = len(number) > 1 and tokens[number[-1]][-1].isalpha()
    if not tokens[number.start].isdigit():
        return None
    for at in range(number.stop, min(number.stop + 4, len(tokens))):
        vague = (
            tokens[at] in _VAGUE_STREETS and len("".join(tokens[number.start : number.stop])) > 1
        )
        if (tokens[at] in _STREETS or vague) and (at > number.stop or ordinal):
            return range(number.start, at + 1)
        if tokens[at] in _GRAMMAR or tokens[at] in _MEASURES or tokens[at] in _UNITS:
            break
    return None


def _web_addresses(tokens: Sequence[str]) -> Iterator[range]:
    """From "dot com" back over the words that "dot", "at" and their like join."""
    for at in reversed(range(1, len(tokens) - 1)):
        if tokens[at] == "dot" and tokens[at + 1] in _DOMAINS and tokens[at - 1] not in _GRAMMAR:
            start, written = at - 1, type(tokens[at + 1]) is Address
            while start >= 2 and tokens[start - 1] in _LINKS:
                before = tokens[start - 2]
                if before in _GRAMMAR or (written and type(before) is str):
                    break
                start -= 2
            yield range(start, at + 2)


def _introduced(tokens: Sequence[str]) -> Iterator[range]:
    """In text without capitals: up to two words after "my name is", and one after a title."""
    for at, token in enumerate(tokens[:-1], 1):
        most = 2 if token == "is" and tokens[at - 2] == "name" else int(token in _SURE_TITLES)
        stop = at
        while stop < min(at + most, len(tokens)) and _may_be_name(tokens[stop]):
            stop += 1
        if stop > at:
            yield range(at, stop)


def _may_be_name(word: str) -> bool:
    return word.isalpha() and word not in _GRAMMAR and word not in _TITLES


def _as_written(
    text: str, tokens: Sequence[str], mixed: Sequence[re.Match[str]], *, names: bool
) -> list[Entity]:
    """Codes of letters and digits, and runs of capitalised words, placed among the tokens."""
    coded = _pieces_within(text, mixed) if mixed else ()
    words: list[str] = []
    runs: list[tuple[Kind, list[int]]] = []
    opens, joined, opener = True, False, False
    for number, piece in enumerate(_WORD_OR_MARK.findall(text)):
        if piece in _MARKS:
            opens, joined, opener = opens or piece in _STOPS, False, False
            if piece == "." and words and words[-1].casefold() in _TITLES:
                opens = False
            continue
        kind: Kind | None = "code" if number in coded else None
        capital = names and kind is None and not piece.islower() and _is_capitalised(piece)
        if capital and not opens:
            kind = "name"
        if kind and joined and runs[-1][0] == kind:
            runs[-1][1].append(len(words))
        elif kind:
            # A sentence's first word is a name only if one follows it.
            runs.append((kind, [len(words) - 1] * (opener and kind == "name") + [len(words)]))
        words.append(piece)
        opens, joined, opener = False, kind is not None, capital and opens
    if not runs:
        return []
    words = " ".join(words).casefold().replace("’", "'").split(" ")
    places = dict(matches(words, [token.casefold().strip(".,?!") for token in tokens]))
    return list(_placed(runs, places))


def _pieces_within(text: str, codes: Sequence[re.Match[str]]) -> set[int]:
    """Which of the text's words and marks, by number, begin inside one of the codes."""
    inside = {at for code in codes for at in range(*code.span())}
    return {n for n, piece in enumerate(_WORD_OR_MARK.finditer(text)) if piece.start() in inside}


@lru_cache(maxsize=4096)
def _is_capitalised(word: str) -> bool:
    stem = word.replace("’", "'").partition("'")[0]
    if not stem[0].isupper() or stem.removesuffix("s").isupper():  # Such as CEO or KPIs.
        return False
    stem = stem.casefold()
    return not (stem in _GRAMMAR or stem in _CALENDAR or stem in _TITLES)


def _placed(runs: Collection[tuple[Kind, list[int]]], places: dict[int, int]) -> Iterator[Entity]:
    for kind, run in runs:
        in_title_case = kind == "name" and len(run) > _LONGEST_NAME
        found = [places[at] for at in run if at in places]
        if found and not in_title_case and (kind == "name" or len(found) == len(run)):
            yield Entity(kind, range(found[0], found[-1] + 1))
