"""The manual's own example of a hosted plug-in, against a server that answers as it expects."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import earmark
from tests.support.manual import shown_file
from tests.support.runs import TEXT, manifest

KEY = "globex-0123456789"


@pytest.fixture
def globex(monkeypatch):
    """Makes the example's system. Its server is busy once, and then echoes the key."""
    names, asked = {}, []
    exec(shown_file("reference/plugins.md", "earmark_globex.py").code, names)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            asked.append(self.path)
            words = [{"text": "please", "start": 0, "end": 0.05}]
            body = {"text": TEXT, "words": words, "auth": self.headers["Authorization"]}
            self.send_response(503 if len(asked) == 1 else 200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("GLOBEX_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield lambda **settings: names["Globex"]("fast", base_url=url, **settings)
        server.shutdown()


def test_it_is_retried_stored_and_keyed_by_the_settings_that_differ(globex, clock):
    data = manifest(2)
    report = earmark.run(data, {"globex": globex()})
    item = next(report.items())
    assert (report.complete, item["errors"], item["segments"][0]["end"]) == (True, 0, 0.05)
    stored = Path(".earmark/store.sqlite").read_bytes()
    assert (b"Bearer [redacted]" in stored, KEY.encode() in stored) == (True, False)
    settings = [{"punctuate": True}, {"price": {"per_hour": 1}}, {"punctuate": False}]
    made = [earmark.run(data, {"globex": globex(**given)}).calls["made"] for given in settings]
    assert made == [0, 0, 2]
