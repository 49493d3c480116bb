"""What a user should know of a hosted model before paying for it, and when reading its figures."""

from collections.abc import Iterable, Iterator

from earmark.data.sample import Sample
from earmark.systems.base import AnySystem, System
from earmark.systems.hosted.base import Hosted
from earmark.systems.hosted.live.base import Streaming
from earmark.systems.hosted.openai import OpenAICompatible
from earmark.systems.hosted.prices import end_warning
from earmark.systems.hosted.terms import TakesTerms
from earmark.text.language import primary
from earmark.text.prose import counted


def notes(system: System, terms: tuple[str, ...], samples: Iterable[Sample] = ()) -> Iterator[str]:
    """Sentences that follow the system's name: its announced end, and changes to the hints."""
    if not isinstance(system, Hosted):
        return
    yield from system.cautions()
    if system.assumed_language:
        unknown = sum(not (sample.language and primary(sample.language)) for sample in samples)
        if unknown:
            yield (
                f"it must be told the language, so it is sent {system.assumed_language} for "
                f"{counted(unknown, 'sample')} with none. Give --language, or a `language` column."
            )
    maker = system.seller if isinstance(system, OpenAICompatible) else system.provider
    if maker and (warning := end_warning(maker, system.model)):
        yield warning
    if terms and isinstance(system, TakesTerms) and (rules := system.term_rules()):
        yield from rules.notes(terms, system.extra)


def language_notes(system: AnySystem, languages: Iterable[str | None]) -> Iterator[str]:
    """The same for a live service that must be told the language."""
    if isinstance(system, Streaming) and system.assumes_english() and not all(languages):
        yield (
            "it cannot detect the language of a stream, so clips with none are taken for English. "
            "Give --language, or a language column."
        )
