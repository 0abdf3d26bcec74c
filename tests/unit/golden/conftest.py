import pytest

from support.offline import OfflineGitHub


@pytest.fixture
def github(tmp_path, monkeypatch):
    """In this folder, `project` and `transcript` need no server."""
    return OfflineGitHub(tmp_path / "github", monkeypatch)
