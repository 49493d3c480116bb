"""A failed HTTP response, as each service words it, and how long it asks us to wait."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from earmark.systems.base import CallError, RetryError
from earmark.systems.hosted.transport.wire import find

_MESSAGE_PATHS = (
    ("error", "message"),
    ("detail", "message"),
    ("error",),
    ("errors", 0, "message"),
    ("err_msg",),
    ("message",),
    ("Message",),
    ("detail",),
)
_AFTER_THE_WORK = (499, 502, 504, 520, 524, 598)
"""A gateway gives these when it has passed the request on, and then lost the service's answer."""


class ClosedError(RetryError):
    """A WebSocket has ended. `reason` is the service's own, and holds no secret."""

    def __init__(self, message: str, code: int = 1006, reason: str = "") -> None:
        super().__init__(message, billed=True)
        self.code, self.reason = code, reason


class GoneError(CallError):
    """A job or a file has been deleted, or belongs to another account."""

    def __init__(self, message: str, status: int = 410) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True, slots=True)
class FailedResponse:
    status: int
    headers: Mapping[str, str]
    json: Any
    """The parsed body, or None."""
    text: str
    """The start of the body. It may echo a key, so show it only through `Connection.quote`."""
    path: str = ""

    @property
    def billed(self) -> bool:
        """Whether the service may have done the work."""
        return self.status < 300 or self.status in _AFTER_THE_WORK

    def says(self, pattern: str) -> bool:
        """Whether the body matches. Services move their codes between fields, so all are read."""
        return re.search(pattern, self.text, re.IGNORECASE) is not None

    def refuses(self, model_field: str) -> bool:
        """Whether the model is refused as such, and not just for one clip's language."""
        return self.status in (400, 422) and self.says(model_field) and not self.says("language")

    @property
    def message(self) -> str:
        """The service's own words."""
        found = (find(str, self.json, *path) for path in _MESSAGE_PATHS)
        if message := next(filter(None, found), None):
            return message
        if self.text.lstrip().startswith("<"):
            title = re.search("<title>([^<]{1,200})<", self.text, re.IGNORECASE)
            return f"an HTML page ({title[1].strip()})" if title else "an HTML page"
        return self.text or "an empty body"

    @property
    def wait(self) -> float | None:
        """Seconds until the next try, if the service says."""
        if (milliseconds := _number(self.headers.get("retry-after-ms"))) is not None:
            return milliseconds / 1000
        if after := self.headers.get("retry-after"):
            seconds = _number(after)
            return _until(after) if seconds is None else seconds
        delay = re.search(r'"retryDelay":\s{0,9}"([\d.]{1,20})s"', self.text)
        return _number(delay[1]) if delay else None


def _number(text: str | None) -> float | None:
    try:
        value = float(text or "")
    except ValueError:
        return None
    return value if 0 <= value < math.inf else None


def _until(date: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    try:
        parsed = parsedate_tz(date)
        return max(0.0, mktime_tz(parsed) - time.time()) if parsed else None
    except (ValueError, OverflowError):
        return None
