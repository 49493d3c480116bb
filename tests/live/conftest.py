import json
from pathlib import Path

import pytest

from tests.support.clock import use_virtual_time


@pytest.fixture
def stream(monkeypatch):
    """Serves a live stand-in on each run's own loop, in virtual time, and points its maker at it.

    `settings` are those of the system `it`, in earmark.toml.
    """
    servers = []

    def stream(service, settings=None, **options):
        servers.append(server := service(**options).point(monkeypatch))
        use_virtual_time(monkeypatch, server.start)
        table = {"system": server.spec} | (settings or {})
        lines = [f"{name} = {json.dumps(value)}" for name, value in table.items()]
        Path("earmark.toml").write_text("\n".join(["[systems.it]", *lines]))
        return server

    yield stream
    for server in servers:
        server.socket.close()
