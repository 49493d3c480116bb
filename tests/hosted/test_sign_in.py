"""Signing in with the clouds' own libraries, each of which is pointed at a local issuer."""

import json
import logging
import re
import socket
import sys
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

import pytest
from aiohttp import web

from earmark.cli import main
from earmark.systems import RetryError, StopError
from tests.support.runs import manifest
from tests.support.services import KEY, ROUTES, Raw, Service
from tests.support.services.client import ask, attempts, make, question

CLOUDS = ["azure", "azure-openai-stt", "azure-openai", "google", "amazon"]
every = pytest.mark.parametrize("name", ["azure", "google", "amazon"])


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Fails a test in which a library looks for any other host, and does not let it."""
    others, look_up = [], socket.getaddrinfo

    def guarded(host, *args, **options):
        if host != "127.0.0.1":
            others.append(host)
            raise OSError("Tests reach no other host.")
        return look_up(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert others == []


class Issuer(Service):
    """Gives out tokens that last `lifetime` seconds. The service then takes the newest alone."""

    models = ("none",)

    def __init__(self, service, lifetime):
        super().__init__(key=None)
        self.service, self.lifetime, self.issued = service, lifetime, []

    def routes(self):
        return [web.route("*", "/token", self.issue)]

    def point(self, monkeypatch):
        address = f"{self.url}/token"
        for name in (self.service.key_variable, "AWS_SECRET_ACCESS_KEY", "GOOGLE_CLOUD_PROJECT"):
            monkeypatch.delenv(name, raising=False)
        account = {"type": "service_account", "project_id": "from-file", "token_uri": address}
        account |= {"client_email": "test@from-file.invalid", "private_key": private_key()}
        Path("../account.json").write_text(json.dumps(account))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "../account.json")
        monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
        monkeypatch.setenv("IDENTITY_ENDPOINT", address)
        monkeypatch.setenv("IDENTITY_HEADER", "test")
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", address)
        return self

    async def issue(self, _):
        number, end = len(self.issued), time.time() + self.lifetime
        key, secret, token = (f"{kind}{number}/7f3a+9c1e5b2d4f60=" for kind in "KST")
        if self.service.provider == "amazon":
            key = f"ASIAPLANTED{number}7F3A9C1E"
            self.service.secret, self.service.token = secret, token
        self.service.key = key
        self.issued.append((key, secret, token))
        oauth = {"access_token": key, "expires_in": self.lifetime, "expires_on": int(end)}
        aws = {"AccessKeyId": key, "SecretAccessKey": secret, "Token": token}
        aws["Expiration"] = datetime.fromtimestamp(end, UTC).isoformat()
        return web.json_response(oauth | {"token_type": "Bearer"} | aws)


@cache
def private_key():
    from cryptography.hazmat.primitives import serialization as form
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(
        form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption()
    ).decode()


@pytest.fixture
def signed_in(serve, tmp_path, monkeypatch):
    """A service and its issuer. The test's folder lies below that of the credentials."""
    (tmp_path / "run").mkdir()
    monkeypatch.chdir(tmp_path / "run")

    def start(name, lifetime=3600):
        server = serve(ROUTES[name])
        return server, serve(Issuer, server, lifetime)

    return start


@pytest.mark.parametrize("name", CLOUDS)
def test_one_token_serves_while_it_lasts(signed_in, name):
    server, issuer = signed_in(name)
    system = make(server, sign_in=True)
    replies = attempts(system, *[question(system)] * 3)
    assert [reply.text for reply in replies] == ["hello world"] * 3
    assert len(issuer.issued) == 1
    if name == "google":
        assert server.asked[0].wire["project"] == "from-file"


@every
def test_a_token_near_its_end_is_renewed_before_the_request(signed_in, name):
    server, issuer = signed_in(name, lifetime=60)
    system = make(server, sign_in=True)
    replies = attempts(system, *[question(system)] * 2)
    assert [reply.text for reply in replies] == ["hello world"] * 2
    assert len(issuer.issued) >= 3
    assert all(key in system.secrets() for key, *_ in issuer.issued[-2:])


def test_a_renewal_that_fails_is_tried_again_and_not_billed(signed_in):
    server, issuer = signed_in("google", lifetime=60)
    issuer.faults = [None, Raw(400, {"error": "invalid_grant"})]
    system = make(server, sign_in=True)
    error, reply = attempts(system, *[question(system)] * 2)
    assert (type(error), error.billed, reply.text) == (RetryError, False, "hello world")
    assert "invalid_grant" in str(error)


@every
def test_a_login_goes_to_no_other_host_unasked(signed_in, name):
    server, issuer = signed_in(name)
    with pytest.raises(StopError, match="No API key was sent"):
        ask(make(server))
    assert issuer.requests == 0


@pytest.mark.parametrize(
    ("name", "url", "own"),
    [
        ("azure", "https://acme.cognitiveservices.azure.com/", True),
        ("azure", "https://acme.westus.cloudapp.azure.com", False),
        ("azure-openai", "https://acme.openai.azure.com", True),
        ("azure-openai", "http://acme.openai.azure.com", False),
        ("google", "https://eu-speech.googleapis.com", True),
        ("google", "https://storage.googleapis.com/acme", False),
        ("amazon", "https://transcribestreaming.eu-west-1.amazonaws.com:8443", True),
        ("amazon", "https://acme.execute-api.eu-west-1.amazonaws.com", False),
    ],
)
def test_only_the_services_own_hosts_get_a_login(name, url, own):
    assert make(ROUTES[name], base_url=url).signs_in() is own


@pytest.mark.parametrize(
    ("name", "module"), [("azure", "azure.identity"), ("google", "google.auth.transport.requests")]
)
def test_a_key_needs_no_extra_and_signing_in_names_it(serve, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    server = serve(ROUTES[name])
    assert ask(make(server, sign_in=True)).text == "hello world"
    monkeypatch.delenv(server.key_variable)
    with pytest.raises(StopError, match=rf"{server.key_variable}.*pip install .*\[{name}\]"):
        ask(make(server, sign_in=True))


@pytest.mark.parametrize(
    ("name", "variable"),
    [("azure-openai", "AZURE_OPENAI_AD_TOKEN"), ("google", "GOOGLE_OAUTH_ACCESS_TOKEN")],
)
def test_a_token_in_a_variable_works_until_it_expires(serve, monkeypatch, name, variable):
    server = serve(ROUTES[name])
    monkeypatch.delenv(server.key_variable)
    monkeypatch.setenv(variable, KEY)
    assert ask(make(server)).text == "hello world"
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    server.key = "a newer one"
    with pytest.raises(StopError, match=f"came from {variable}. A token expires"):
        ask(make(server))


@pytest.mark.usefixtures("clock")
@every
def test_no_token_or_signed_url_reaches_a_file_a_message_or_a_log(signed_in, capsys, caplog, name):
    """The service echoes all that it was sent: in a reply, in errors, and in broken answers."""
    caplog.set_level(logging.DEBUG)
    server, issuer = signed_in(name, lifetime=60)
    seen = []

    def admit(request, admit=server._admit):
        seen.append(f"{request.raw_path} {request.headers.get('Authorization')}")
        admit(request)

    def echo():
        return f"{seen[-1]} {unquote(seen[-1])} {getattr(server, 'secret', '')}"

    def faults():
        yield from (None, None)
        yield server.error(400, echo())
        yield Raw(400, echo().encode())
        # An upgrade that aiohttp itself refuses, in words that quote the URL.
        for _ in range(6):
            yield Raw(101, headers={"Upgrade": "other"}) if name == "amazon" else "drop"
        yield Raw(307, headers={"Location": server.url + quote(seen[-1].split()[0], safe="/?&=%")})

    server._admit, server.faults = admit, faults()
    server.answer = lambda _: server.error(400, echo()) if server.asked else echo()
    Path("earmark.toml").write_text(f'[systems.it]\nsystem = "{server.spec}"\nsign_in = true')
    files = ["--items", "items.jsonl", "--html", "report.html"]
    assert main(["run", manifest(6), "-s", "it", "--concurrency", "1", "--json", *files]) == 3

    outputs = {"output": "".join(capsys.readouterr()).encode(), "log": caplog.text.encode()}
    outputs |= {path.name: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert outputs["items.jsonl"].count(b"[redacted]") >= 4
    signatures = re.findall(r"Signature=(\w+)", " ".join(seen))
    assert len(signatures) == len(seen) * (name == "amazon")
    assert len(issuer.issued) >= len(seen) >= 11
    # Every spelling of a token, a key or a session key holds one of the first two.
    marks = [mark.encode() for mark in ("9c1e5b2d4f60", "ASIAPLANTED", *signatures)]
    assert [place for place, data in outputs.items() if any(mark in data for mark in marks)] == []
