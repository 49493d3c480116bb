"""Requests to the hub, through its client's session, token and back-off.

The client's own downloads take whole files only, and start again from nothing after a kill. Its
listings do not wait out a rate limit. Those three things are added here.

The client's HTTP library, httpx2, checks certificates against the system's trust store, so no
setting of the process is changed.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal
from urllib.parse import quote

from earmark.hub.meter import Meter, log

if TYPE_CHECKING:
    from filelock import BaseFileLock
    from httpx2 import Response

TIMEOUT = 15.0
"""The fewest seconds of silence after which a request has failed."""
PAUSES: tuple[float, ...] = (1, 2, 4, 8)
"""Seconds before each new attempt. An attempt that brought any bytes starts the count again."""


class NoRangesError(Exception):
    """The server answered with other bytes than the range that was asked for."""


def endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def listing(kind: Literal["model", "dataset"], name: str, revision: str | None) -> dict[str, Any]:
    """The hub's record of a commit: its `sha`, its `cardData`, and its files as `siblings`."""
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    validate_repo_id(name)
    version = f"/revision/{quote(revision, safe='')}" if revision else ""
    with _get(f"{endpoint()}/api/{kind}s/{name}{version}?blobs=true", {}) as response:
        response.read()
        return dict(response.json())


@dataclass(frozen=True, slots=True)
class Range:
    """The bytes from `start` up to `end` of a file on the hub."""

    url: str
    start: int
    end: int
    whole: bool = False
    """The range is the whole file, so the server need not support ranges."""

    def left(self, part: Path) -> int:
        """How many bytes `save` has yet to download."""
        return self.end - self.start - (part.stat().st_size if part.is_file() else 0)

    def save(self, part: Path, meter: Meter | None) -> None:
        """Download what `part` lacks of the range. Hold its `lock` until it has been used."""
        part.parent.mkdir(parents=True, exist_ok=True)
        part.touch()
        with part.open("r+b") as file:
            file.seek(0, os.SEEK_END)
            self.copy(file, meter)

    def copy(self, file: BinaryIO, meter: Meter | None) -> None:
        """Write the range to `file`, going on from its position, also after a lost connection."""
        from httpx2 import TransportError
        from huggingface_hub.errors import HfHubHTTPError

        pauses, furthest = iter(PAUSES), file.tell()
        while file.tell() < self.end - self.start:
            try:
                self._attempt(file, meter)
            except (TransportError, HfHubHTTPError) as error:
                if isinstance(error, HfHubHTTPError) and not _is_temporary(
                    error.response.status_code
                ):
                    raise
                if file.tell() > furthest:
                    pauses, furthest = iter(PAUSES), file.tell()
                if (pause := next(pauses, None)) is None:
                    raise
                log.warning("A download broke off (%s). Resuming in %g s.", cause(error), pause)
                time.sleep(pause)

    def _attempt(self, file: BinaryIO, meter: Meter | None) -> None:
        from httpx2 import ReadError

        span = f"{self.start + file.tell()}-{self.end - 1}"
        with _get(self.url, {"Range": f"bytes={span}", "Accept-Encoding": "identity"}) as response:
            if response.status_code == 200 and self.whole:
                file.truncate(file.seek(0))
            elif not response.headers.get("Content-Range", "").startswith(f"bytes {span}/"):
                raise NoRangesError("the server does not serve parts of files")
            for block in response.iter_bytes():
                file.write(block)
                file.flush()
                if meter:
                    meter.add(len(block))
        if (got := file.tell()) != self.end - self.start:
            file.truncate(file.seek(0))  # It may be a proxy's page, so none of it is trusted.
            raise ReadError(f"got {got} of {self.end - self.start} bytes")


def lock(part: Path) -> "BaseFileLock":
    """Keeps other threads and processes from downloading to `part`."""
    from filelock import FileLock

    part.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(part.with_suffix(".lock"))


def cause(error: BaseException) -> str:
    """A few words on why a request failed."""
    from huggingface_hub.errors import HfHubHTTPError

    if isinstance(error, HfHubHTTPError):
        return f"HTTP {error.response.status_code}"
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _is_temporary(status: int) -> bool:
    return status == 408 or status >= 500


@contextmanager
def _get(url: str, headers: dict[str, str]) -> Iterator["Response"]:
    """The client waits out a 429 for as long as the headers say, and logs the wait."""
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import (  # type: ignore[attr-defined]
        build_hf_headers,
        hf_raise_for_status,
        http_stream_backoff,
    )

    try:
        get_session()
    except OSError as error:
        raise ConnectionError(f"SSL_CERT_FILE cannot be read: {error}") from None
    with http_stream_backoff(
        "GET",
        url,
        headers=build_hf_headers() | headers,
        timeout=max(TIMEOUT, constants.HF_HUB_DOWNLOAD_TIMEOUT),
        retry_on_exceptions=(),
        retry_on_status_codes=429,
        # Where no header says how long, these outlast the hub's window of five minutes.
        max_retries=10,
        max_wait_time=60,
    ) as response:
        hf_raise_for_status(response)
        yield response
