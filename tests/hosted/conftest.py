import json
import ssl
import subprocess
from contextlib import ExitStack
from shutil import which

import pytest

from earmark.cli import main
from tests.support import unavailable


@pytest.fixture
def serve(monkeypatch):
    """Starts a service for the length of the test, and points its maker's variables at it."""
    with ExitStack() as servers:
        yield lambda service, *args, **options: servers.enter_context(
            service(*args, **options)
        ).point(monkeypatch)


@pytest.fixture
def run(capsys):
    """Runs the command, and gives its exit status, its result and its messages."""

    def run(*args):
        status = main(["run", *map(str, args), "--json"])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else None, err

    return run


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The file of a self-signed certificate for this machine, and a server's context with it."""
    if not which("openssl"):
        unavailable("the openssl program is not installed")
    folder = tmp_path_factory.mktemp("tls")
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=earmark-test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return str(folder / "cert.pem"), context
