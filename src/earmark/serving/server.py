"""Serves one page to this machine alone.

Nothing in a URL is ever a path, and audio is encoded afresh, so that no other file can be reached
and no name, format or tag can tell the rater whose work they are hearing.
"""

import json
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path, PurePath
from typing import Any, ClassVar, Self

from earmark.audio.clip import Waveform
from earmark.audio.codecs.encode import encode
from earmark.errors import EarmarkError, InputError
from earmark.writing import write_file

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True, slots=True)
class Response:
    """What the server sends: a body, its media type and a status."""

    body: bytes
    type: str
    status: HTTPStatus = HTTPStatus.OK

    @classmethod
    def json(cls, value: Any) -> Self:
        return cls(json.dumps(value).encode(), "application/json")

    @classmethod
    def audio(cls, waveform: Waveform) -> Self:
        return cls(encode(waveform, "wav"), "audio/wav")

    @classmethod
    def refusal(cls, why: str, status: HTTPStatus = HTTPStatus.BAD_REQUEST) -> Self:
        return cls(why.encode(), "text/plain; charset=utf-8", status)


class PageServer(ThreadingHTTPServer, ABC):
    """Call `serve_forever`, and open `url`.

    With port 0 it takes the port that `port_file` holds, so that an open tab outlives a restart.
    If there is none, or that one is in use, it takes any free port and notes it there.
    """

    package: ClassVar[str]
    """The package whose folder `page` holds index.html, with its scripts and styles."""
    longest_body: ClassVar[int] = 1000
    # On Windows this option would let a second server take a port that is in use.
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = 32

    def __init__(self, port: int, port_file: Path) -> None:
        self.assets = _assets(__package__) | _assets(self.package)
        self.assets["/"] = self.assets.pop("/index.html")
        with suppress(OSError, ValueError, OverflowError):
            if not port:
                super().__init__(("127.0.0.1", int(port_file.read_bytes())), _Handler)
                return
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"Port {port} cannot be used: {error}") from error
        with suppress(OSError):  # If the port is not saved, a restart only needs a new tab.
            write_file(port_file, [b"%d\n" % self.server_port])

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"

    @abstractmethod
    def get(self, path: list[str]) -> Response | None:
        """What lies at the parts of a URL's path, or None if nothing does."""

    @abstractmethod
    def post(self, path: list[str], body: Any) -> Response | None:
        """Save a JSON body. The page sends it again if unsure, so a repeat must change nothing."""


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 60

    def do_GET(self) -> None:
        self._serve()

    def do_POST(self) -> None:
        self._serve()

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing for an ordinary request."""

    def _serve(self) -> None:
        try:
            response = self._respond() or Response.refusal(
                "The command now serves something else. Reload the page.", HTTPStatus.NOT_FOUND
            )
        except (EarmarkError, OSError) as error:
            # The cause may name a file, so it goes to the terminal and not to the rater.
            super().log_message("%s", error)
            response = Response.refusal("The terminal says why.", HTTPStatus.INTERNAL_SERVER_ERROR)
        headers = {"Content-Type": response.type, "Content-Length": str(len(response.body))}
        with suppress(ConnectionError):  # The page has closed or cancelled the request.
            self.send_response_only(response.status)
            for name, value in (headers | _HEADERS).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

    def _respond(self) -> Response | None:
        if not self._from_our_page():
            return Response.refusal("Only earmark's own page may ask.", HTTPStatus.FORBIDDEN)
        path = self.path.partition("?")[0]
        parts = path.split("/")[1:]
        if self.command == "GET":
            return self.server.assets.get(path) or self.server.get(parts)
        try:
            length = int(self.headers.get("Content-Length", ""))
            if not 0 <= length <= self.server.longest_body:
                return Response.refusal("That is too long to save.")
            body = json.loads(self.rfile.read(length))
        except (ValueError, RecursionError):
            return Response.refusal("Send JSON, with its length.")
        return self.server.post(parts, body)

    def _from_our_page(self) -> bool:
        """Check Host against DNS rebinding, and Origin against requests from other sites."""
        host = self.headers.get("Host")
        origin = self.headers.get("Origin")
        return (
            host in [f"{name}:{self.server.server_port}" for name in ("127.0.0.1", "localhost")]
            and (origin == f"http://{host}" or (origin is None and self.command == "GET"))
            and self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        )


def _assets(package: str) -> dict[str, Response]:
    return {
        f"/{file.name}": Response(file.read_bytes(), f"{kind}; charset=utf-8")
        for file in (files(package) / "page").iterdir()
        if (kind := _TYPES.get(PurePath(file.name).suffix))
    }
