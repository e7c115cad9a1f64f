"""What bounds a network, and what each parent must earn."""

from math import log
from typing import NamedTuple

from arbormix_worker.models.discrete.cliques import MAX_CLIQUE_CELLS

MOST_CELLS = 4096


class Limits(NamedTuple):
    """A clique has at most `width + 1` variables and, unless it is a pair, `most_cells` cells."""

    width: int
    most_cells: int
    penalty: float


def limits_for(n_variables: int, width: int, n_networks: int) -> Limits:
    """The limits of each of the networks of one model, which share the room for cliques."""
    most_cells = min(MOST_CELLS, MAX_CLIQUE_CELLS // (2 * n_variables * n_networks))
    # The best of p unrelated variables seems to gain about ln p.
    return Limits(width, most_cells, 0.75 * log(n_variables + 1))
