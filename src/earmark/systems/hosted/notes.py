"""What a user should know of a hosted model before paying for it, and when reading its figures."""

from collections.abc import Iterable, Iterator

from earmark.systems.base import AnySystem, System
from earmark.systems.composites.cascade import leaves
from earmark.systems.hosted.base import Hosted
from earmark.systems.hosted.key_terms import TakesTerms
from earmark.systems.hosted.prices import end_warning
from earmark.systems.hosted.vendors.openai.base import OpenAICompatible


def notes(system: System, terms: tuple[str, ...]) -> Iterator[str]:
    """Sentences that follow the system's name: its announced end, and changes to the key terms."""
    if not isinstance(system, Hosted):
        return
    yield from system.cautions()
    maker = system.seller if isinstance(system, OpenAICompatible) else system.provider
    if maker and (warning := end_warning(maker, system.model)):
        yield warning
    if terms and isinstance(system, TakesTerms) and (rules := system.term_rules()):
        yield from rules.notes(terms, system.extra)


def language_notes(system: AnySystem, languages: Iterable[str | None]) -> Iterator[str]:
    """A sentence for a service that must be told the language, if some clips name none."""
    assumed = any(isinstance(leaf, Hosted) and leaf.assumes_english() for leaf in leaves(system))
    if assumed and not all(languages):
        yield (
            "it cannot detect the language, so clips with none are taken for English. "
            "Give --language, or a language column."
        )
