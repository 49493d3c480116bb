"""A hub on loopback for the real client to talk to, and writers of files in the hub's formats."""

import hashlib
import io
import json
import math
import re
import ssl
import tarfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import soundfile


def audio(path, format="WAV", subtype=None, seconds=None, stereo=False, name=None):
    """A cell of an audio column: a real recording, or its start, in another container."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    samples = samples[: round(seconds * rate) if seconds else None]
    file = io.BytesIO()
    soundfile.write(file, samples[:, [0, 0]] if stereo else samples, rate, subtype, format=format)
    return {"bytes": file.getvalue(), "path": name}


def parquet(rows, group=100, classes=None):
    """Rows as the `datasets` library stores them. `classes` has the names of integer columns."""
    table = pa.Table.from_pylist(rows)
    features = {
        name: {"names": names, "_type": "ClassLabel"} for name, names in (classes or {}).items()
    }
    for name, cell in rows[0].items():
        if isinstance(cell, dict) and "bytes" in cell:
            features[name] = {"_type": "Audio"}
            kind = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
            cells = pa.array([row[name] for row in rows], kind)
            table = table.set_column(table.column_names.index(name), name, cells)
    table = table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=group)
    return file.getvalue()


def tar(members):
    """A compressed archive of bytes, each under a name or a `TarInfo`."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name) if isinstance(name, str) else name
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


@dataclass
class HubSet:
    """One commit of a data set or a model: the bytes of each path."""

    files: dict
    commit: str = ""
    configs: list | None = None
    token: str | None = None
    """When it has one the set is gated: anyone may list it, and only this token may read it."""

    def __post_init__(self):
        self.commit = self.commit or hashlib.sha1(repr(sorted(self.files)).encode()).hexdigest()

    def copy_to(self, folder):
        for path, content in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        return folder


@dataclass
class Hub:
    """`with Hub({"owner/name": HubSet(...)}) as hub: hub.point(monkeypatch, tmp_path)`."""

    sets: dict
    ranges: bool = True
    faults: list = field(default_factory=list)
    """HTTP statuses with which the next downloads fail."""
    served: list = field(default_factory=list)
    """(set, path, start, end) of each download."""
    requests: int = 0
    cuts: list = field(default_factory=list)
    """How many bytes each of the next downloads sends before its connection is dropped."""
    stall: threading.Event | None = None
    """Where there is one, a cut connection stays open until it is set."""
    limits: dict = field(default_factory=dict)
    """For `api` and `resolvers`: the `now` until which such requests get a 429."""
    quota: int = 0
    """How many requests are answered before the limits apply."""
    limit_header: str | None = "RateLimit"
    now: float = 0
    """The hub's clock, which only `sleep` moves."""
    tls: ssl.SSLContext | None = None

    def __enter__(self):
        # As on the real hub, large files come from another origin, which must get no token.
        self._servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Handler) for _ in range(2)]
        for server in self._servers:
            server.hub = self
            if self.tls:
                server.socket = self.tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        scheme = "https" if self.tls else "http"
        self.url, self.cdn = (f"{scheme}://127.0.0.1:{s.server_port}" for s in self._servers)
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def sleep(self, seconds):
        self.now += seconds

    @property
    def sent(self):
        """The bytes of all downloads."""
        return sum(end - start for *_, start, end in self.served)

    def point(self, monkeypatch, folder):
        """Make this the hub, with an empty cache in `folder` and nobody's own token."""
        from huggingface_hub import constants

        monkeypatch.setenv("HF_ENDPOINT", self.url)
        monkeypatch.setenv("EARMARK_CACHE", str(folder / "cache"))
        monkeypatch.setenv("HF_TOKEN", "hf_for_tests")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        # With telemetry on, the client may ask the default endpoint how to describe itself.
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        return self


def _record(name, found, query):
    """The hub gives sizes only when asked, and some mirrors give none of a model's files."""
    siblings = [{"rfilename": path} for path in found.files]
    if "blobs" in query:
        for sibling, data in zip(siblings, found.files.values(), strict=True):
            sibling["size"] = len(data)
    card = {"cardData": {"configs": found.configs}} if found.configs else {}
    return {"id": name, "sha": found.commit, "siblings": siblings, **card}


def _etag(path, data):
    """Only what is kept outside git has a SHA-256."""
    in_git = path.endswith((".json", ".jsonl", ".csv", ".md"))
    return (hashlib.sha1 if in_git else hashlib.sha256)(data).hexdigest()


def _tree(found):
    return [
        {"type": "file", "path": path, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
        for path, data in found.files.items()
    ]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, url = self.server.hub, urlsplit(self.path)
        hub.requests += 1
        match = re.fullmatch(
            r"/(api/datasets/|api/models/|datasets/|cdn/|)([^/]+/[^/]+)"
            r"(?:/(revision|resolve|tree)/([^/]+))?/?(.*)",
            url.path,
        )
        if not match or match[2] not in hub.sets:
            return self.send(401, **{"X-Error-Code": "RepoNotFound"})
        route, name, action, revision, file = match.groups()
        found, file = hub.sets[name], unquote(file)
        if route == "cdn/":
            return self.send(400) if self.headers["Authorization"] else self.download(name, file)
        bucket = "api" if route.startswith("api") else "resolvers"
        hub.quota -= 1
        if (wait := math.ceil(hub.limits.get(bucket, 0) - hub.now)) > 0 and hub.quota < 0:
            value = f'"{bucket}";r=0;t={wait}' if hub.limit_header == "RateLimit" else wait
            return self.send(429, **{hub.limit_header: value} if hub.limit_header else {})
        if revision not in (None, "main", found.commit):
            return self.send(404, **{"X-Error-Code": "RevisionNotFound"})
        if bucket == "api":
            query = parse_qs(url.query) if route == "api/datasets/" else {}
            record = _tree(found) if action == "tree" else _record(name, found, query)
            return self.send(200, json.dumps(record).encode())
        return self.resolve(name, file)

    def do_HEAD(self):
        self.do_GET()

    def resolve(self, name, file):
        found, token = self.server.hub.sets[name], self.headers["Authorization"]
        if found.token and token != f"Bearer {found.token}":
            return self.send(403 if token else 401, **{"X-Error-Code": "GatedRepo"})
        if file not in found.files:
            return self.send(404, **{"X-Error-Code": "EntryNotFound"})
        headers = {
            "Location": f"{self.server.hub.cdn}/cdn/{name}/{quote(file)}",
            "X-Repo-Commit": found.commit,
            "X-Linked-Etag": f'"{_etag(file, found.files[file])}"',
            "X-Linked-Size": len(found.files[file]),
        }
        return self.send(302, **headers)

    def download(self, name, path):
        hub = self.server.hub
        content = hub.sets[name].files[path]
        if hub.faults:
            return self.send(hub.faults.pop(0))
        asked = hub.ranges and re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")
        start, last = (int(asked[1]), asked[2]) if asked else (0, "")
        end = min(int(last) + 1, len(content)) if last else len(content)
        if asked and start >= end:
            return self.send(416, **{"Content-Range": f"bytes */{len(content)}"})
        headers = {"Content-Range": f"bytes {start}-{end - 1}/{len(content)}"} if asked else {}
        stop = min(end, start + hub.cuts.pop(0)) if hub.cuts else end
        hub.served.append((name, path, start, stop))
        headers["Content-Length"] = end - start
        self.send(206 if asked else 200, content[start:stop], **headers)
        return stop < end and hub.stall and hub.stall.wait(60)

    def send(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):  # The client has what it wanted.
            self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass
