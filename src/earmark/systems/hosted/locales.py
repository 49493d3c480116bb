"""A language with its region, for the services that take no language alone."""

from functools import lru_cache

from earmark.text.language import canonical, iso639_3, primary

_USUAL_CODES = {"no": "nb", "nn": "nb", "tl": "fil"}


@lru_cache(maxsize=1024)
def locale(tag: str | None, offered: str) -> str | None:
    """The nearest of a service's locales, such as `es-US` for `es-AR`. None for no language.

    `offered` lists those of the languages that have several, or one that is not the likeliest.
    Where the service has a spelling of its own, it follows an `=`, as in `he-IL=iw-IL`.
    """
    if not tag or not (language := primary(tag)):
        return None
    from langcodes import Language, closest_supported_match

    written = Language.get(canonical(tag) or language)
    if iso639_3(tag) == "yue" or (language, written.territory) == ("zh", "HK"):
        language = "yue"
    language = _USUAL_CODES.get(language, language)
    entries = (entry.partition("=") for entry in offered.split())
    own = {name: spelt or name for name, _, spelt in entries if name.startswith(f"{language}-")}
    if not own:
        region = Language.make(language).maximize().territory
        return f"{language}-{region}" if region and region.isalpha() else language
    wanted = Language.make(language, script=written.script, territory=written.territory)
    return own[closest_supported_match(wanted, list(own)) or next(iter(own))]
