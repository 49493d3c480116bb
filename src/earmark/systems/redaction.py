"""Which strings are secret, and how they are taken out of errors and replies."""

import os
import re
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from urllib.parse import quote

from earmark.errors import InputError

_ENDINGS = ("_KEY", "_TOKEN", "_SECRET", "_PASSWORD")
"""The variables of every built-in provider end so, as do most of those that a function reads."""
_RANDOM = re.compile(r"(?=.*\d|.*[a-z][A-Z].*[a-z][A-Z])\S{20,}")
"""Matches long, unbroken text with a digit or mixed case, which no spoken word is."""


class KnownKeys:
    """Takes the environment's keys out of messages, whichever system they are for."""

    def __init__(self) -> None:
        # A stopped system gives one message for all its remaining samples.
        self.redact = lru_cache(maxsize=64)(self._redact)

    def _redact(self, message: str) -> str:
        # The keys are read at each use, since a function's module may load a `.env` file.
        return redact(message, _in_environment(self._declared))

    @cached_property
    def _declared(self) -> set[str]:
        """The variables that installed plug-ins and earmark.toml name."""
        from earmark.systems.config import named_systems
        from earmark.systems.registry import BUILT_IN, provider, providers

        names: set[str] = set()
        for name in providers().keys() - BUILT_IN.keys():
            with suppress(InputError):
                names.update(getattr(provider(name), "key_variables", ()))
        with suppress(InputError):
            for definition in named_systems().values():
                names.add(str(definition.settings.get("api_key_env")))
                names.update(re.findall(r"\$\{(\w+)\}", str(definition.settings)))
        return names


def random_looking_keys() -> tuple[str, ...]:
    """The environment's keys that no transcript can hold, so that hiding them changes no score."""
    return tuple(key for key in _in_environment() if _RANDOM.fullmatch(key))


def spellings(secrets: Iterable[str]) -> tuple[str, ...]:
    """Each secret as it may be echoed, longest first."""
    forms = {
        form
        for secret in secrets
        if len(secret) >= 4
        for form in (secret, quote(secret, safe="", errors="replace"), secret.replace("/", "\\/"))
    }
    return tuple(sorted(forms, key=lambda form: (-len(form), form)))


def is_placeholder(secret: str) -> bool:
    """Servers that need no key are given words such as `anything`, which people also say."""
    return len(secret) < (16 if secret.isalpha() else 6)


def redact(text: str, secrets: Iterable[str]) -> str:
    """The text without the secrets, and fit to be stored and printed."""
    for secret in filter(None, secrets):
        text = text.replace(secret, "[redacted]")
    if text.isascii():
        return text
    # Half a surrogate pair is valid in JSON. A stream may send the other half in its next piece.
    paired = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return paired.encode(errors="replace").decode()


def _in_environment(declared: Container[str] = ()) -> tuple[str, ...]:
    names = [name for name in os.environ if name.upper().endswith(_ENDINGS) or name in declared]
    values = [os.environ.get(name, "").strip() for name in names]
    # A message may show a line break in a key as `\n`.
    lines = [line.strip() for value in values for line in value.splitlines()]
    return spellings(value for value in (*values, *lines) if not is_placeholder(value))
