"""What a learner hands over to have parameters fitted: graphs, with no numbers in them."""

from collections.abc import Sequence
from typing import NamedTuple

from arbormix_worker.arrays import Floats, Indices


class Structure(NamedTuple):
    """A directed acyclic graph on all variables.

    `parents` is (variables, most parents), padded on the right with -1; a forest has one column.
    Eliminating variables in the order `elimination` makes only small cliques. In a forest that
    order has every child before its parent.
    """

    parents: Indices
    elimination: Indices


class Ensemble(NamedTuple):
    """The structures of a mixture's components, and their `weights`, which sum to 1.

    Component k takes its parameters from the rows reweighted by `row_factors[k]`. Components
    with the same factors (the same object, or None) share the tables of the edges they share.

    With `block_of`, each block of variables chooses its component independently. A block then has
    one root, which has the same parent in all structures: a variable of a lower-numbered block,
    or none. Every other variable has its parents in its own block, or none.
    """

    structures: Sequence[Structure]
    weights: Floats
    row_factors: Sequence[Floats | None] | None = None
    block_of: Indices | None = None
