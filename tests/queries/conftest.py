import pytest

from arbormix_worker.exchange.archive import write_archive
from tests.queries.examples import WEATHER


@pytest.fixture(scope="session")
def serve(client, tmp_path_factory):
    """Put a model that was built by hand into the service."""
    path = tmp_path_factory.mktemp("models") / "built.zip"

    def serve(model):
        write_archive(path, model)
        return client.import_model(path)

    return serve


@pytest.fixture(scope="session")
def weather(serve):
    return serve(WEATHER)
