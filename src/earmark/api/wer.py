"""Error rates in one line, for strings or lists of them."""

from collections.abc import Iterable

from earmark.errors import InputError
from earmark.text.align import distance
from earmark.text.language import canonical
from earmark.text.normalize import Normalizer
from earmark.text.transcripts.transcript import sides

Texts = str | Iterable[str]


def wer(
    reference: Texts, reply: Texts, *, language: str | None = None, normalizer: str = "standard"
) -> float:
    """The word error rate, as `earmark score` counts it. Scripts without spaces go by character.

    Args:
        reference: The true transcript, or several.
        reply: The hypothesis, or one for each reference.
        language: A tag such as `pt-BR`. Without one, the rules for English apply.
        normalizer: Any name that `--normalizer` takes.

    Returns:
        All the errors divided by all the reference words. Insertions can take it above 1.

    Raises:
        InputError: An argument is wrong, or the references hold no words. It is a `ValueError`.
    """
    return _rate(reference, reply, language, Normalizer(normalizer), by_character=False)


def cer(
    reference: Texts, reply: Texts, *, language: str | None = None, normalizer: str = "standard"
) -> float:
    """The character error rate, with the spaces between words. It is otherwise as `wer`.

    Under `standard` and `clean`, an English number counts as its words: `7` has five characters.
    """
    return _rate(reference, reply, language, Normalizer(normalizer), by_character=True)


def _rate(
    reference: Texts, reply: Texts, language: str | None, normalizer: Normalizer, by_character: bool
) -> float:
    references, replies = _texts(reference, "reference"), _texts(reply, "reply")
    if len(references) != len(replies):
        raise InputError(
            f"Each reference needs one reply, but the counts are {len(references):,} "
            f"and {len(replies):,}."
        )
    if language is not None and not (isinstance(language, str) and canonical(language)):
        raise InputError(f"{language!r} is not a language. Give a tag such as 'en' or 'pt-BR'.")
    errors = units = 0
    for one_reference, hypothesis in zip(references, replies, strict=True):
        texts = sides(one_reference, hypothesis, lambda text: normalizer.tokens(text, language))
        tokens = normalizer.pair(texts.reference, texts.reply, language)
        compared = [
            normalizer.characters(side, language, texts.reference) if by_character else side
            for side in tokens
        ]
        errors += distance(*compared)
        units += len(compared[0])
    if not units:
        raise InputError("The error rate is undefined, because the references hold no words.")
    return errors / units


def _texts(given: Texts, name: str) -> list[str]:
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(f"Each {name} must be text, but number {number} is {text!r:.60}.")
    return texts
