"""Many small tables in one flat array, and the arithmetic of their cells."""

import math
from typing import NamedTuple

import numpy as np

from arbormix.errors import LimitError
from arbormix_worker.arrays import Array, Floats, Indices, Offsets
from arbormix_worker.compiled import lean, lean_inlined

MAX_TABLE_CELLS = 1 << 22
MAX_FAMILY_CELLS = 1 << 30


class Tables(NamedTuple):
    """Table t is `values[start[t]:start[t + 1]]`, in C order, with the axes `scopes[t]`.

    A scope lists a variable's parents, padding, and the variable itself. Padding is -1, which
    acts as a variable of one state: `n_states` has one more entry at its end for that.
    """

    n_states: Indices
    scopes: Indices
    start: Offsets
    values: Floats

    @property
    def narrow(self) -> bool:
        """Whether these are the families of forests, which are their own cliques."""
        return bool(self.scopes.shape[1] == 2)


def offsets(sizes: Array) -> Offsets:
    """Where each of consecutive runs begins, and where the last ends."""
    start = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=start[1:])
    return start


def runs(start: Offsets, chosen: Indices) -> tuple[Offsets, Offsets]:
    """The indices in the chosen runs, one run after another, and where each run then begins."""
    lengths = start[chosen + 1] - start[chosen]
    packed = offsets(lengths)
    return np.arange(packed[-1]) + np.repeat(start[chosen] - packed[:-1], lengths), packed


def lay_out(n_states: Indices, scopes: Indices, most_cells: int = MAX_FAMILY_CELLS) -> Offsets:
    """The `start` of tables with these scopes."""
    sizes = np.ones(len(scopes))  # In floats, which cannot wrap around.
    for axis in scopes.T:
        sizes *= n_states[axis]
    if sizes.max() > MAX_TABLE_CELLS or sizes.sum() > most_cells:
        raise LimitError(
            f"the model needs {sizes.sum():.3g} table cells, {sizes.max():.3g} of them in one "
            f"table, and the limits are {most_cells:,} and {MAX_TABLE_CELLS:,}; "
            "use fewer trees, fewer states or a smaller width"
        )
    return offsets(sizes)


@lean
def project(n_states: Indices, scope: Indices, part: Indices, cells: Indices) -> None:
    """For each cell of a table on `scope`, find the matching cell of a table on `part` of it."""
    cells[0] = 0
    size = 1
    for axis in range(len(scope) - 1, -1, -1):
        stride = 0
        for variable in part:
            stride = 1 if variable == scope[axis] else stride * n_states[variable]
        for cell in range(size, size * n_states[scope[axis]]):
            cells[cell] = cells[cell - size] + stride
        size *= n_states[scope[axis]]


@lean
def normalise(counts: Tables, pseudocount: float, probabilities: Floats) -> None:
    """Turn counts into P(variable | parents). With no count at all, that is uniform."""
    n_states, scopes, start, values = counts
    for table in range(len(scopes)):
        k = n_states[scopes[table, -1]]
        for line in range(start[table], start[table + 1], k):
            total = k * pseudocount
            for cell in range(line, line + k):
                total += values[cell]
            for cell in range(line, line + k):
                probabilities[cell] = (values[cell] + pseudocount) / total if total else 1 / k


@lean
def measure_information(counts: Tables, pair: Floats, information: Floats) -> None:
    """The mutual information, in the counts, of each table's variable and each of its parents.

    `pair` is square scratch space, whose last line and column take the margins.
    """
    n_states, scopes, start, values = counts
    for table in range(len(scopes)):
        k = n_states[scopes[table, -1]]
        run = 1
        for axis in range(scopes.shape[1] - 2, -1, -1):
            m = n_states[scopes[table, axis]]
            for a in range(-1, m):
                for x in range(-1, k):
                    pair[a, x] = 0.0
            for line in range((start[table + 1] - start[table]) // k):
                a = line // run % m
                for x in range(k):
                    count = values[start[table] + line * k + x]
                    pair[a, x] += count
                    pair[a, -1] += count
                    pair[-1, x] += count
                    pair[-1, -1] += count
            information[table, axis] = _information(pair, m, k)
            run *= m


@lean_inlined
def _information(pair: Floats, m: int, k: int) -> float:
    result = 0.0
    for a in range(m):
        for x in range(k):
            joint = pair[a, x] / pair[-1, -1]
            if joint > 1e-100:
                result += joint * math.log(pair[a, x] / pair[a, -1] * (pair[-1, -1] / pair[-1, x]))
    return max(result, 0.0)
