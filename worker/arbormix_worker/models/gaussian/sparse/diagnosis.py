"""The classes that a model belongs to, and what they mean for belief propagation."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from arbormix.solvers import Diagnosis
from arbormix_worker.arrays import Floats
from arbormix_worker.models.gaussian.sparse.graph import Graph, peel
from arbormix_worker.models.gaussian.sparse.radius import Radius, limit_radius, spectral_radius
from arbormix_worker.models.gaussian.sparse.system import System
from arbormix_worker.models.gaussian.sparse.validity import is_valid


def diagnose(system: System, scale: Floats, *, with_limit: bool = False) -> Diagnosis:
    """`scale` is the square root of the diagonal of the matrix as it was given."""
    graph = system.graph
    radius, balanced = spectral_radius(graph, scale), _is_balanced(graph)
    summable = radius.below_one
    # Without frustration, flipping signs turns I - R into I - |R|.
    valid = summable if summable or (balanced and summable is False) else is_valid(system)
    if balanced or valid is False:
        summable = valid
    limit = limit_radius(graph, radius) if with_limit else None
    found = Diagnosis(
        valid=valid,
        walk_summable=summable,
        pairwise_normalizable=summable,
        forest=len(peel(graph)) == graph.n_nodes,
        attractive=bool((graph.weight > 0).all()),
        non_frustrated=balanced,
        diagonally_dominant=_is_dominant(graph, scale),
        spectral_radius=radius.lower,
        spectral_radius_bounds=(radius.lower, radius.upper),
        limit_radius=limit and sum(limit) / 2,
        limit_radius_bounds=limit,
        n_variables=graph.n_nodes,
        n_edges=len(graph.weight) // 2,
        summary="",
    )
    return found.model_copy(update={"summary": _summary(found, radius)})


def _is_balanced(graph: Graph) -> bool:
    """Give each node a twin of the opposite sign: only a frustrated cycle leads to that twin."""
    n, flips = graph.n_nodes, graph.weight < 0
    if not flips.any():
        return True
    sources, targets = graph.sources, graph.neighbour + np.int32(n) * flips
    ends = np.append(sources, sources + n), np.append(targets, (targets + n) % (2 * n))
    cover = coo_array((np.ones(len(ends[0])), ends), (2 * n, 2 * n))
    _, part = connected_components(cover, directed=False)
    return bool((part[:n] != part[n:]).all())


def _is_dominant(graph: Graph, scale: Floats) -> bool:
    """No row's other entries outweigh its diagonal, and in each component some row's fall short."""
    share = graph.weighted(np.abs(graph.weight)).matrix @ scale / scale
    rounding = (graph.degrees + 8) * np.finfo(float).eps
    strict = share < 1 - rounding
    if strict.all() or (share > 1 + rounding).any():
        return bool(strict.all())
    _, part = connected_components(graph.matrix, directed=False)
    return bool(np.bincount(part, strict).all())


def _summary(found: Diagnosis, radius: Radius) -> str:
    if found.valid is False:
        return "The matrix is not positive definite, so it has no means or variances."
    if found.forest:
        return "The model is a forest: belief propagation gives exact means and exact variances."
    if found.walk_summable:
        variances = "never exceed the true ones" if found.non_frustrated else "may err either way"
        return (
            f"The model is walk-summable (ρ {_within(radius)}): belief propagation converges on "
            f"any schedule. Its means are exact. Its variances leave out the walks around cycles "
            f"and {variances}; the default solver gives exact or checked ones."
        )
    verdict = "Walk-summability is undecided"
    if found.walk_summable is False:
        verdict = "The model is not walk-summable"
    sentences = [
        f"{verdict} (ρ {_within(radius)}): belief propagation may fail. Its means are exact if "
        "they converge, as diagonal loading makes them do. Its variances have no guarantee.",
        _limit_sentence(found.limit_radius_bounds),
        "" if found.valid else "Positive definiteness is neither proven nor refuted.",
    ]
    return " ".join(filter(None, sentences))


def _limit_sentence(bounds: tuple[float, float] | None) -> str:
    if bounds is None:
        return ""
    if bounds[1] < 1:
        return "The limit radius is below 1, so they do converge, though not to the true values."
    if bounds[0] > 1:
        return "The limit radius is above 1, so a run without loading breaks down."
    return "Whether they converge is undecided."


def _within(radius: Radius) -> str:
    lower, upper = f"{radius.lower:.7g}", f"{radius.upper:.7g}"
    return f"≈ {lower}" if lower == upper else f"from {lower} to {upper}"
