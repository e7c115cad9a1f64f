import os

import httpx2
import pytest

import arbormix
from arbormix.cli import main


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """Keep the tests away from the user's own service and data."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ARBORMIX_")]:
            patch.delenv(name)
        patch.setenv("ARBORMIX_DATA_DIR", str(tmp_path_factory.mktemp("default")))
        yield


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory):
    """The data folder of the service that `client` talks to."""
    return tmp_path_factory.mktemp("service")


@pytest.fixture(scope="session")
def client(data_dir):
    with arbormix.local(data_dir, workers=2) as client:
        yield client


@pytest.fixture(scope="session")
def http(client):
    """Plain HTTP to the same service, with its token."""
    headers = {"Authorization": f"Bearer {client.token}"}
    with httpx2.Client(base_url=client.url, headers=headers, timeout=120, trust_env=False) as http:
        yield http


@pytest.fixture
def cli(client, capsys, monkeypatch):
    """Run a command against the same service. Gives (status, standard output, standard error)."""
    monkeypatch.setenv("ARBORMIX_URL", client.url)
    monkeypatch.setenv("ARBORMIX_TOKEN", client.token)

    def run(*words):
        capsys.readouterr()
        return main([str(word) for word in words]), *capsys.readouterr()

    return run
