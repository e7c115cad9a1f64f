"""The models that queries run on, kept in memory up to a limit."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from arbormix.coding import Coder
from arbormix_worker.models.model import Model

_BYTES_A_NAME = 140  # A Python string and its slot in the index of names.
_BYTES_A_STATE = 100


class Loaded(NamedTuple):
    model: Model
    coder: Coder
    nbytes: int


class ModelCache:
    """Drops the least recently used models first. One larger than the limit is kept alone."""

    def __init__(self, read: Callable[[str], Model], most_bytes: int) -> None:
        self._read = read
        self._most_bytes = most_bytes
        self._lock = threading.Lock()
        self._loaded: OrderedDict[str, Loaded] = OrderedDict()
        self._loading: dict[str, Future[Loaded]] = {}

    @property
    def nbytes(self) -> int:
        return sum(loaded.nbytes for loaded in list(self._loaded.values()))

    def __contains__(self, model_id: str) -> bool:
        return model_id in self._loaded

    def get(self, model_id: str) -> Loaded:
        """The model. However many threads ask for it at once, one of them reads it."""
        reading: Future[Loaded] = Future()
        with self._lock:
            if model_id in self._loaded:
                self._loaded.move_to_end(model_id)
                return self._loaded[model_id]
            future = self._loading.setdefault(model_id, reading)
        if future is reading:
            try:
                future.set_result(_measured(self._read(model_id)))
            except Exception as error:
                future.set_exception(error)
            self._keep(model_id, future)
        return future.result()

    def discard(self, model_id: str) -> None:
        with self._lock:
            self._loaded.pop(model_id, None)
            self._loading.pop(model_id, None)

    def _keep(self, model_id: str, future: Future[Loaded]) -> None:
        with self._lock:
            discarded = self._loading.pop(model_id, None) is None
            if discarded or future.exception():
                return
            self._loaded[model_id] = future.result()
            while len(self._loaded) > 1 and self.nbytes > self._most_bytes:
                self._loaded.popitem(last=False)


def _measured(model: Model) -> Loaded:
    distributions = (model.distribution, *model.baselines.values())
    nbytes = sum(each.nbytes for each in distributions)
    nbytes += _BYTES_A_NAME * len(model.variables) + model.variables.names.nbytes
    nbytes += _BYTES_A_STATE * sum(len(domain.states) for domain in model.variables.domains)
    return Loaded(model, Coder(model.variables), nbytes)
