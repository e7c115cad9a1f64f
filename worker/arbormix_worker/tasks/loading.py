"""How tasks get at a sample's values: through a cache that each worker process keeps."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from arbormix_worker.models.gaussian.ranks import Ranks
from arbormix_worker.pairs.blocks import block_of
from arbormix_worker.pairs.scorer import Block, Scorer
from arbormix_worker.storage.datasets import read_table
from arbormix_worker.table import Table
from arbormix_worker.tasks.runner import T
from arbormix_worker.tasks.sample import Sample

CACHE_BYTES = 1 << 30
_IDLE_SECONDS = 60


class _Entry(NamedTuple):
    value: Any
    nbytes: int
    used: float


_cache: OrderedDict[Hashable, _Entry] = OrderedDict()
_lock = threading.Lock()


def load_table(sample: Sample) -> Table:
    """All variables, under the sample's weights. The values are shared: leave them as they are."""
    table = _cached(sample.source, lambda: _read(sample), lambda table: table.values.nbytes)
    return table._replace(weights=sample.weights)


def load_scorer(sample: Sample, ranges: Sequence[range] | None = None) -> Scorer:
    """A scorer of some ranges of variables, one after another, or of all."""
    blocks = [_load_block(sample, variables) for variables in ranges or [range(sample.n_variables)]]
    block = blocks[0] if len(blocks) == 1 else type(blocks[0]).concatenate(blocks)
    return block.scorer(sample.weights)


def _load_block(sample: Sample, variables: range) -> Block:
    def read() -> Block:
        if len(variables) == sample.n_variables:
            return block_of(load_table(sample))
        return block_of(_read(sample, slice(variables.start, variables.stop)))

    return _cached((sample.source, variables), read, lambda block: block.nbytes)


def _read(sample: Sample, variables: slice = slice(None)) -> Table:
    table = read_table(sample.header, variables)
    values = Ranks.of(table).scores(table.values.T)[0].T if sample.ranked else table.values
    return Table(
        values if sample.rows is None else values.take(sample.rows, axis=1), table.n_states
    )


def _cached(key: Hashable, read: Callable[[], T], size: Callable[[T], int]) -> T:
    with _lock:
        entry = _cache.get(key)
    value: T = read() if entry is None else entry.value
    now = time.monotonic()
    with _lock:
        _cache[key] = _Entry(value, size(value), now)
        _cache.move_to_end(key)
        held = sum(entry.nbytes for entry in _cache.values())
        for oldest, entry in list(_cache.items())[:-1]:
            if held <= CACHE_BYTES and now - entry.used < _IDLE_SECONDS:
                break
            held -= _cache.pop(oldest).nbytes
    return value
