import pytest

from earmark.data.storage import packed


@pytest.fixture(autouse=True, params=["plain", "packed"])
def storage(request, monkeypatch):
    """Every test of data runs twice: as it is, and with its few rows treated as very many."""
    if request.param == "packed":
        monkeypatch.setattr(packed, "MOST_PLAIN", 0)
        monkeypatch.setattr(packed, "BLOCK", 2)
    return request.param
