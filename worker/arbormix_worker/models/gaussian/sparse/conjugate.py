"""Conjugate gradients on I - R, whose unit diagonal is already Jacobi's preconditioner."""

import numpy as np

from arbormix_worker.arrays import Floats, unsigned
from arbormix_worker.compiled import lean, reordered
from arbormix_worker.models.gaussian.sparse.factor import NotDefiniteError
from arbormix_worker.models.gaussian.sparse.graph import Graph


def conjugate_gradients(
    graph: Graph, potential: Floats, tolerance: float, most_steps: int
) -> tuple[Floats, bool]:
    """An estimate of (I - R)⁻¹ `potential`, and whether its relative residual is in tolerance."""
    size = np.abs(potential).max(initial=0) or 1.0  # Squares of extreme evidence would overflow.
    residual = potential / size
    solution, goal = np.zeros(len(residual)), tolerance**2 * (residual @ residual)
    left = _iterate(graph, solution, residual, residual.copy(), solution.copy(), goal, most_steps)
    if left < 0:
        raise NotDefiniteError("x'Jx is not positive for some x")
    return solution * size, left <= goal


@reordered
def _iterate(
    graph: Graph,
    solution: Floats,
    residual: Floats,
    direction: Floats,
    image: Floats,
    goal: float,
    most_steps: int,
) -> float:
    """The squared residual that is left, or -1 on meeting a direction that curves down."""
    left = 0.0
    for value in residual:
        left += value * value
    for _ in range(most_steps):
        if left <= goal:
            break
        curvature = _multiply(graph, direction, image)
        if not curvature > 0:
            return -1.0
        step, before, left = left / curvature, left, 0.0
        for node in range(len(residual)):
            residual[node] -= step * image[node]
            left += residual[node] * residual[node]
        kept = left / before
        for node in range(len(residual)):
            solution[node] += step * direction[node]
            direction[node] = residual[node] + kept * direction[node]
    return left


@lean
def _multiply(graph: Graph, vector: Floats, image: Floats) -> float:
    """Set `image` to (I - R) `vector`, and give their inner product."""
    product = 0.0
    for node in range(len(vector)):
        total = vector[node]
        for entry in range(unsigned(graph.start[node]), unsigned(graph.start[node + 1])):
            total -= graph.weight[entry] * vector[unsigned(graph.neighbour[entry])]
        image[node] = total
        product += total * vector[node]
    return product
