"""Just enough English grammar to tell what an 's or a 'd stands for, from the words after it."""

import re
from collections.abc import Sequence

_PARTICIPLES = frozenset(
    """been got gotten gone done had made said told seen come become left taken given known found
    thought brought bought caught taught fought sought kept slept felt meant met sent spent lent
    built lost won run begun sung sunk drunk swum rung hung stuck struck heard held paid laid sold
    stood understood put set let cut hit hurt shut quit cost read spread split led fed fled sat shot
    written spoken broken chosen driven eaten fallen forgotten forgiven hidden risen ridden stolen
    frozen woken beaten bitten shaken proven shown grown thrown flown blown drawn withdrawn worn
    torn sworn dealt learnt burnt dreamt undergone undertaken overcome better best""".split()
)
_ADVERBS = frozenset(
    """not never ever always already just still also now so too very quite all often since long once
    here there soon again almost today tonight tomorrow yesterday""".split()
)
_PRONOUNS = frozenset("i you he she it we they me him us them this that".split())
# No possessive comes before one of these.
_NO_NOUN = (_ADVERBS - {"very", "long", "once"}) | _PRONOUNS | frozenset(
    """a an the no my your his her our their in on at out up off over about to for from with by like
    and but or because been got gone done going coming getting doing being having making taking
    trying looking""".split()
)  # fmt: skip
_ADJECTIVES = frozenset(
    """late early ready fine okay good great bad right wrong open busy away back down home nice hot
    cold full empty free sick dead true perfect""".split()
)
_NOUNS = frozenset(
    """wedding meeting building morning evening ceiling clothing painting opening ending beginning
    feeling sibling pudding darling offspring earring""".split()
)
# These own nothing, so their 's is a verb.
_OWNERLESS = frozenset(
    """name surname number address email birthday problem question answer thing point reason
    everything something nothing anything""".split()
)
# The stem needs a vowel, which "bed" and "wing" lack.
_IN_ED = re.compile("[^aeiouy]*[aeiouy].*ed")
_IN_ING = re.compile("[^aeiouy]*[aeiouy].*ing")


def is_perfect(words: Sequence[str]) -> bool:
    """Whether the words lead to a past participle: "gone", "not yet called", "he done"."""
    for word in words:
        if not (word in _ADVERBS or word in _PRONOUNS or word == "yet" or word.endswith("ly")):
            return _is_participle(word)
    return False


def is_possessive(word: str, following: Sequence[str]) -> bool:
    """Whether a word ends in an 's that is no verb: "the dog's bone", not "the dog's barking"."""
    return word.endswith("'s") and word[:-2] not in _OWNERLESS and not _is_predicate(following)


def _is_predicate(words: Sequence[str]) -> bool:
    """Whether the words cannot be a thing that is owned: "leaving now", not "operating margin"."""
    first, second, *_ = *words, "", ""
    if first in _NO_NOUN:
        return True
    describes = first in _ADJECTIVES or _is_participle(first) or _IN_ING.fullmatch(first)
    return bool(describes) and first not in _NOUNS and (not second or second in _NO_NOUN)


def _is_participle(word: str) -> bool:
    return word in _PARTICIPLES or bool(_IN_ED.fullmatch(word))
