import numpy as np
import pytest

from arbormix_worker.models.gaussian.sparse import fill


@pytest.fixture(params=range(6))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def no_room(monkeypatch):
    """Every loopy model then fills in too much, as a large random graph really does."""
    monkeypatch.setattr(fill, "MOST_ENTRIES", 2)
