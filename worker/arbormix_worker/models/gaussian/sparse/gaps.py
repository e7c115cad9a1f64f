"""Rows with gaps as linear systems. Given its readings, a row's gaps have the precision J_HH.

Rows that share their gaps share a system. The others are set side by side in block-diagonal
systems, so that one ordering and one factorisation serve many rows.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Array, Bools, Floats
from arbormix_worker.models.gaussian.sparse.system import System

_SHARING_ROWS = 4
_STACKED_NODES = 20_000
_EFFORT_A_BATCH = 4


class Gaps(NamedTuple):
    """`hidden` has a line for each block of the system, and `rows` is (vectors, blocks)."""

    system: System
    rows: Array
    hidden: Bools

    def take(self, values: Floats) -> Floats:
        """From an array shaped like all the rows, the vectors over the system's nodes."""
        taken: Floats = values[self.rows][:, self.hidden]
        return taken

    def put(self, values: Floats, vectors: Floats) -> None:
        block, variable = np.nonzero(self.hidden)
        values[self.rows[:, block], variable] = vectors

    def solve(self, potentials: Floats) -> Floats:
        """Each row is scaled on its own, so that a wild one does not set the others' tolerance."""
        block = np.nonzero(self.hidden)[0]
        size = np.abs(potentials[self.rows]).max(axis=2, where=self.hidden, initial=1e-300)[
            :, block
        ]
        solved: Floats = self.system.solve(self.take(potentials) / size) * size
        return solved

    def log_determinants(self, purpose: str) -> Floats:
        """Of each block."""
        factor = self.system.factor(purpose, "observe more variables")
        block = np.nonzero(self.hidden)[0]
        return np.asarray(np.bincount(block, factor.log_pivots(), len(self.hidden)), np.float64)


def group_gaps(whole: System, hidden: Bools) -> Iterator[Gaps]:
    """Every row that has a gap is in one group."""
    alike = defaultdict(list)
    for row in np.flatnonzero(hidden.any(axis=1)):
        alike[np.packbits(hidden[row]).tobytes()].append(row)
    if len(alike) == 1:
        rows = np.array(*alike.values())[:, None]
        yield Gaps(system_of(whole, hidden[rows[0]]), rows, hidden[rows[0]])
        return
    groups = [np.array(rows)[:, None] for rows in alike.values() if len(rows) >= _SHARING_ROWS]
    alone = np.array([row for rows in alike.values() if len(rows) < _SHARING_ROWS for row in rows])
    if len(alone):
        stack = np.cumsum(hidden[alone].sum(axis=1)) // _STACKED_NODES
        groups += [rows[None] for rows in np.split(alone, np.flatnonzero(np.diff(stack)) + 1)]
    sizes = np.array([hidden[rows[0]].sum() for rows in groups])
    for rows, size in zip(groups, sizes, strict=True):
        effort = min(1.0, _EFFORT_A_BATCH * size / sizes.sum())
        system = System(whole.graph.within(hidden[rows[0]]), whole.well_conditioned, effort)
        yield Gaps(system, rows, hidden[rows[0]])


def system_of(whole: System, hidden: Bools) -> System:
    return _recent_system(whole, hidden.tobytes())


@lru_cache(maxsize=2)
def _recent_system(whole: System, hidden: bytes) -> System:
    """Factors outweigh models, so only the last few stay, whichever models they belong to."""
    return System(
        whole.graph.within(np.frombuffer(hidden, np.bool_).copy()), whole.well_conditioned
    )
