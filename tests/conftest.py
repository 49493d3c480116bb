import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import SHARED, unavailable
from tests.support.browser import BROWSERS, launched
from tests.support.clock import skip_pauses, use_virtual_time

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Some tests import ONNX Runtime themselves.

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

os.environ["NO_GCE_CHECK"] = "true"  # google-auth reads it once, when it is imported.
CLOUDS = (
    "AWS_",
    "AZURE_",
    "CLOUDSDK_",
    "GOOGLE_",
    "IDENTITY_",
    "MSI_",
    "SPEECH_",
    "OPENAI_API_VERSION",
)
CLOUD_FILES = (
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "BOTO_CONFIG",
    "GOOGLE_APPLICATION_CREDENTIALS",
)


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of real audio and expected values that lies beside the checkout."""
    if not (SHARED / "data").is_dir():
        unavailable(f"the test data is not at {SHARED}")
    return SHARED


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with launched(request.param) as started:
        yield started


@pytest.fixture
def clock(monkeypatch):
    """The pauses before a retry take no time, and move `clock.now` on instead."""
    return skip_pauses(monkeypatch)


@pytest.fixture
def virtual_time(monkeypatch):
    """Runs are in virtual time, which suits systems that need no server."""
    use_virtual_time(monkeypatch)


@pytest.fixture
def in_virtual_time(monkeypatch):
    """Moves a running `Service` to each later run's own loop, which is in virtual time."""

    def move(server):
        server.leave_thread()
        use_virtual_time(monkeypatch, server.start)
        return server

    return move


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test runs in an empty folder, and cannot spend a developer's own keys."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE")) or name.startswith(CLOUDS):
            monkeypatch.delenv(name)
    # The clouds' libraries must read no file of the developer's, and ask no metadata address.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
    for name in CLOUD_FILES:
        monkeypatch.setenv(name, str(tmp_path / "no-credentials"))
