"""Key terms, fitted to the rules of a service that would refuse or cut the whole list."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, runtime_checkable

from earmark.data.table import brief, listing
from earmark.text.prose import counted

_TOKEN = re.compile(r"[A-Z]?[a-z]{1,3}|[A-Z]{1,2}|\S")


def tokens(term: str) -> float:
    """An estimate of a term's tokens with its separator, which errs on the high side."""
    pieces = _TOKEN.findall(term)
    estimate = 1 + sum(max(1, len(piece[0].encode(errors="replace")) / 2) for piece in pieces)
    # Groq counts a token for every four characters.
    return max(estimate, len(f"{term}, ") / 4)


@dataclass(frozen=True, slots=True)
class TermRules:
    """Where a service takes key terms, and which it takes."""

    field: str
    """The parameter that holds them, as it would be written in `extra`."""
    limits: str = ""
    """The rules in words, which follow "the model takes"."""
    most: float = math.inf
    most_tokens: float = math.inf
    size: Callable[[str], float] = tokens
    """How much of `most_tokens` a term takes up."""
    accepts: Callable[[str], bool] = bool
    spell: Callable[[str], str] = str
    doubt: str = ""
    """Why the terms may not reach the model, though the service accepts them."""

    def fit(self, terms: tuple[str, ...]) -> list[str]:
        """The terms to send, in the order given and in the service's spelling."""
        return list(dict.fromkeys(_fitted(self, terms).values()))

    def notes(self, terms: tuple[str, ...], extra: Mapping[str, object]) -> Iterator[str]:
        """What is left out or changed, which a reader must know to judge a comparison."""
        if _is_set(self.field, extra):
            yield f"the `{self.field}` in its `extra` is sent in place of the key terms."
            return
        if self.doubt:
            yield self.doubt
        sent = _fitted(self, terms)
        if left_out := sorted(set(terms) - sent.keys()):
            yield (
                f"it is sent {len(sent):,} of the {counted(len(set(terms)), 'key term')}, since "
                f"the model takes {self.limits}. Key term recall still counts them all. "
                f"Left out: {listing(left_out)}."
            )
        if changed := sorted(term for term in sent if sent[term] != term):
            yield (
                f"it is sent {counted(len(changed), 'key term')} in another spelling, such as "
                f"{brief(sent[changed[0]])} for {brief(changed[0])}, since the model takes "
                f"{self.limits}."
            )


@runtime_checkable
class TakesTerms(Protocol):
    def term_rules(self) -> TermRules | None:
        """None if the terms go in a chat model's prompt, which has no rules."""


@lru_cache(maxsize=32)
def _fitted(rules: TermRules, terms: tuple[str, ...]) -> dict[str, str]:
    """Each term that is sent, with its spelling. The shortest are kept, whatever the order."""
    spelt = {term: text for term in terms if rules.accepts(text := rules.spell(term))}
    kept: set[str] = set()
    used = 0.0
    for size, text in sorted({(rules.size(text), text) for text in spelt.values()}):
        used += size
        if len(kept) >= rules.most or used > rules.most_tokens:
            break
        kept.add(text)
    return {term: text for term, text in spelt.items() if text in kept}


def _is_set(path: str, table: object) -> bool:
    name, _, rest = path.partition(".")
    return isinstance(table, Mapping) and name in table and (not rest or _is_set(rest, table[name]))
