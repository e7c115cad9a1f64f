"""What the inference kernels follow, and the memory that they work in."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Indices, Offsets
from arbormix_worker.models.discrete.blocks import Blocks
from arbormix_worker.models.discrete.scaled import Scaled, scaled_dtype
from arbormix_worker.models.discrete.tables import Tables

LANES = 8
_FEWEST_ROWS_FOR_LANES = 3
_MOST_BYTES_FOR_LANES = 1 << 28


class Plan(NamedTuple):
    """`steps[k]` lists the cliques of choice k in order, and `weights[k]` is its probability.

    The states of all variables are numbered in a row, from `first[v]` for variable v. The last
    number, `first[-1]`, is the one state of the padding variable, to which all roots send.
    """

    cliques: Tables
    largest_clique: int
    blocks: Blocks
    steps: Indices
    weights: Floats
    first: Offsets


class Messages(NamedTuple):
    """The working memory of one query, which threads do not share."""

    given: Scaled
    """By state: the evidence, times the messages of the blocks that hang from the variable."""
    by_state: Scaled
    """That, times the messages on the variable alone, in the choice being worked."""
    by_cell: Scaled
    """The product of the messages on several variables, by clique cell. Empty for forests."""
    beliefs: Scaled
    """By state: the result of the downward pass."""
    offers: Scaled
    """By port and then by choice: what the choice has for that state of its block's anchor."""
    passing: Scaled
    """One message."""
    cells: Indices
    """The result of `project`."""


def allocate(plan: Plan, n_rows: int) -> Messages:
    """Memory for several rows at a time if that pays and stays small, or else for one."""
    n_states = int(plan.first[-1]) + 1
    n_cells = 0 if plan.cliques.narrow else len(plan.cliques.values)
    n_offers = int(plan.blocks.first_port[-1]) * len(plan.weights)
    sizes = (n_states, n_states, n_cells, n_states, n_offers, plan.largest_clique)
    dtype = scaled_dtype(LANES)
    if n_rows < _FEWEST_ROWS_FOR_LANES or sum(sizes) * dtype.itemsize > _MOST_BYTES_FOR_LANES:
        dtype = scaled_dtype(1)
    arrays = [np.empty(size, dtype) for size in sizes]
    return Messages._make([*arrays, np.empty(plan.largest_clique, np.int32)])
