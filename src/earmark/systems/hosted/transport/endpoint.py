"""Where a service is, and the credentials that must not be seen on the way there."""

import base64
import os
import re
from copy import copy
from typing import Self
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit

from earmark.errors import InputError

_SECRET_NAME = re.compile("key|token|secret|sig|pass|auth|code|credential", re.IGNORECASE)
_ORDINARY_WORD = re.compile(
    "key.?(term|word|phrase)|tokens|tokeni[sz]|signal|design|assign|author(?!i[sz])"
    "|(by|low|high|multi|single|two).?pass|pass.?through|passes"
    "|(lang|language|locale|country|region|currency|time).?code|(en|de|trans|uni)code"
    "|codec|code.?(switch|mix)",
    re.IGNORECASE,
)
"""Words in the names of ordinary settings that `_SECRET_NAME` would also match."""


class Endpoint:
    """A base URL, taken apart so that its credentials stay out of identities and messages."""

    def __init__(self, written: str, source: str) -> None:
        try:
            # A WebSocket starts as an HTTP request, so either spelling will do.
            parts = urlsplit(re.sub("^ws(?=s?://)", "http", written.strip()))
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            # The value is not quoted, since it may hold a password.
            raise InputError(f"{source} must be a URL such as http://localhost:8000/v1.")
        self.host = parts.hostname or ""
        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
        self.url = self.origin + parts.path.rstrip("/")
        self.query = parse_qsl(parts.query)
        self.login = _login(parts)
        """The user and password, encoded for basic authentication."""
        hidden = [value for name, value in self.query if _is_secret(name)]
        self.secrets = (*credentials(parts), *hidden)

    def __str__(self) -> str:
        shown = urlencode([pair for pair in self.query if not _is_secret(pair[0])])
        return f"{self.url}?{shown}" if shown else self.url

    def at(self, host: str) -> Self:
        """The same address on another host."""
        other = copy(self)
        other.host, other.origin = host, self.origin.replace(self.host, host, 1)
        other.url = other.origin + self.url.removeprefix(self.origin)
        return other

    def without(self, ending: str) -> Self:
        """The address less the end of its path, such as the version of another API."""
        other = copy(self)
        other.url = self.origin + self.url.removeprefix(self.origin).removesuffix(ending)
        return other

    def within(self, domain: str) -> bool:
        return f".{self.host}".endswith(f".{domain}")

    def proxy(self) -> str | None:
        """The proxy that the environment names for this host."""
        from urllib.request import getproxies, proxy_bypass

        proxies = getproxies()
        scheme, _, address = self.origin.partition("://")
        proxy = proxies.get(scheme) or proxies.get("all")
        if not proxy or proxy_bypass(address):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"


def region_of(*variables: str, given: str | None = None) -> str | None:
    """A cloud's region from a setting or else a variable. It becomes part of a host's name."""
    found = {"The region": given} | {name: os.environ.get(name) for name in variables}
    for source, written in found.items():
        if region := (written or "").strip().lower():
            if not re.fullmatch("[a-z0-9-]+", region):
                raise InputError(f"{source} must be a region's code, with no space, dot or slash.")
            return region
    return None


def credentials(url: SplitResult) -> tuple[str, ...]:
    """What is secret before a URL's `@`. A user with no password is a token."""
    secret = url.password or url.username
    return (secret, unquote(secret), _login(url) or "") if secret else ()


def _is_secret(name: str) -> bool:
    """Whether a query's parameter is hidden, and left out of the keys of replies.

    A doubtful name is a secret, since a credential that has been shown cannot be taken back.
    """
    return bool(_SECRET_NAME.search(_ORDINARY_WORD.sub(" ", name)))


def _login(url: SplitResult) -> str | None:
    if not url.username and not url.password:
        return None
    pair = f"{unquote(url.username or '')}:{unquote(url.password or '')}"
    return base64.b64encode(pair.encode()).decode()
