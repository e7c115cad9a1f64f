"""The weight of a pair of continuous variables: −n/2 · ln(1 − r²) on the n rows that have both."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Array, Bools, Floats, Indices, Offsets, signed
from arbormix_worker.compiled import lean, lean_inlined, reordered
from arbormix_worker.pairs.sieve import Mesh, is_full, offer
from arbormix_worker.pairs.vectors import stay_out_of_line

FEWEST_SHARED_ROWS = 5
"""A pair with gaps and a smaller overlap weighs nothing: two rows always correlate perfectly."""

_LEAST_RESIDUAL = 1e-14
"""The floor under 1 − r², which keeps the weight of exact copies finite."""

_STRIDE = 64


class Standardised(NamedTuple):
    """`scores` are centred, times `root_weights`, of length 1, and 0 in the gaps."""

    scores: Floats
    present: Bools
    root_weights: Floats
    varies: Bools
    has_gaps: Bools
    total: float


def standardise(values: Floats, weights: Floats) -> Standardised:
    """Rows of weight 0 are left out."""
    rows = np.flatnonzero(weights)
    shape, total = (len(values), len(rows)), float(weights.sum())
    flags = np.empty(len(values), bool), np.empty(len(values), bool)
    root_weights = np.sqrt(weights[rows] / total)
    data = Standardised(np.empty(shape), np.empty(shape, bool), root_weights, *flags, total)
    _standardise(values, rows, data)
    return data


@reordered
def _standardise(values: Floats, rows: Offsets, data: Standardised) -> None:
    roots = data.root_weights
    for variable in range(len(values)):
        scores, present = data.scores[variable], data.present[variable]
        low, high, n_present = np.inf, -np.inf, 0
        for at in range(len(rows)):
            value = scores[at] = values[variable, np.uint64(rows[at])]
            present[at] = value == value
            n_present += value == value
            low, high = value if value < low else low, value if value > high else high
        data.has_gaps[variable], data.varies[variable] = n_present < len(rows), high > low
        # Scaled to [0, 1] first, so that neither huge nor tiny units overflow when squared.
        per_range = 0.5 / (high / 2 - low / 2) if high > low else 0.0
        mass = mean = length = 0.0
        for at in range(len(rows)):
            scores[at] = (scores[at] - low) * per_range if present[at] else 0.0
            mass += roots[at] ** 2 * present[at]
            mean += roots[at] ** 2 * scores[at]
        for at in range(len(rows)):
            scores[at] = (scores[at] - mean / mass) * roots[at] if present[at] else 0.0
            length += scores[at] ** 2
        per_length = 1 / np.sqrt(length) if length > 0 else 0.0
        for at in range(len(rows)):
            scores[at] *= per_length


@lean_inlined
def _weight_of(squared_correlation: float, rows: float) -> float:
    return float(-rows / 2 * np.log(max(1 - squared_correlation, _LEAST_RESIDUAL)))


@reordered
def _dot(left: Floats, right: Floats) -> float:
    stay_out_of_line()  # One copy of the loop, so one order of the sum for every caller.
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


@reordered
def _weigh_overlap(x: Floats, y: Floats, has_x: Bools, has_y: Bools, roots: Floats) -> float:
    """The weight for each unit of the total row weight."""
    stay_out_of_line()
    n_shared = 0
    mass = sum_x = sum_y = square_x = square_y = product = 0.0
    for at in range(len(x)):
        both = has_x[at] & has_y[at]
        left, right = x[at] * both, y[at] * both
        n_shared += both
        mass += roots[at] ** 2 * both
        sum_x += left * roots[at]
        sum_y += right * roots[at]
        square_x += left * left
        square_y += right * right
        product += left * right
    spread_x, spread_y = square_x - sum_x**2 / mass, square_y - sum_y**2 / mass
    varied = spread_x > 1e-12 * square_x and spread_y > 1e-12 * square_y
    if n_shared < min(FEWEST_SHARED_ROWS, max(3, len(x) - 1)) or not varied:
        return 0.0
    # Few rows overstate a correlation. Up to three are discounted, and none as the gaps vanish.
    shrinkage = max(0.0, 1 - 3 * (1 / n_shared - 1 / len(x)))
    covariance = product - sum_x * sum_y / mass
    return _weight_of(covariance**2 / (spread_x * spread_y), mass * shrinkage)


@lean
def _weigh_pair(data: Standardised, one: int, other: int) -> float:
    low, high = min(one, other), max(one, other)
    if not (data.varies[low] and data.varies[high]):
        return 0.0
    x, y = data.scores[low], data.scores[high]
    if data.has_gaps[low] or data.has_gaps[high]:
        overlap = _weigh_overlap(x, y, data.present[low], data.present[high], data.root_weights)
        return data.total * overlap
    return _weight_of(_dot(x, y) ** 2, data.total)


@lean
def weigh_pairs(data: Standardised, first: Indices, second: Indices, weights: Floats) -> None:
    for pair in range(len(first)):
        weights[pair] = _weigh_pair(data, signed(first[pair]), signed(second[pair]))


@lean_inlined
def _correlation_needed(data: Standardised, mesh: Mesh, variable: int, error: float) -> np.float32:
    return np.float32(np.sqrt(-np.expm1(-2 * mesh.need[variable] / data.total)) - error)


@lean
def sift_complete(
    data: Standardised,
    variables: Indices,
    others: Indices,
    stops: Offsets,
    error: float,
    products: Array,
    floors: Array,
    mesh: Mesh,
    done: int,
) -> int:
    """Sift the rows of `products` from `done` on. Give the next row, or -1 at the end."""
    for lane in range(len(others)):
        floors[lane] = _correlation_needed(data, mesh, others[lane], error)
    for index in range(done, len(variables)):
        if is_full(mesh):
            return index
        one, n_lanes = signed(variables[index]), min(stops[index], len(others))
        row, floor = products[index], _correlation_needed(data, mesh, one, error)
        for start in range(0, n_lanes, _STRIDE):
            lanes = range(np.uint64(start), np.uint64(min(start + _STRIDE, n_lanes)))
            n_hits = np.int32(0)
            for lane in lanes:
                n_hits += (abs(row[lane]) >= floors[lane]) | (abs(row[lane]) >= floor)
            for lane in lanes if n_hits else range(np.uint64(0)):
                if abs(row[lane]) >= min(floors[lane], floor):
                    other = signed(others[lane])
                    offer(mesh, one, other, _weigh_pair(data, one, other))
                    floors[lane] = _correlation_needed(data, mesh, other, error)
                    floor = _correlation_needed(data, mesh, one, error)
    return -1


@lean
def sift_overlaps(
    data: Standardised,
    variables: Indices,
    others: Indices,
    stops: Offsets,
    error: float,
    products: Array,
    down: Array,
    across: Array,
    mesh: Mesh,
    done: int,
) -> int:
    """As `sift_complete`, with moments over each pair's shared rows.

    `down` stacks the shared weight and the sums and squares of `variables`; `across` has the sums
    and squares of `others` side by side.
    """
    height, width = len(variables), len(others)
    for index in range(done, height):
        if is_full(mesh):
            return index
        one = signed(variables[index])
        for lane in range(min(stops[index], width)):
            mass, other = np.float64(down[index, lane]), signed(others[lane])
            sum_x, square_x = down[height + index, lane], np.float64(down[2 * height + index, lane])
            sum_y, square_y = across[index, lane], np.float64(across[index, width + lane])
            if mass == 0:
                continue
            spread_x = max(0.0, square_x * (1 - 5 * error) - np.float64(sum_x) ** 2 / mass)
            spread_y = max(0.0, square_y * (1 - 5 * error) - np.float64(sum_y) ** 2 / mass)
            covariance = abs(products[index, lane] - np.float64(sum_x) * sum_y / mass)
            covariance += 3 * error * (square_x + square_y)
            # With u = r², −ln(1 − u) ≤ u / (1 − u) spares most pairs the logarithm.
            explained, whole = covariance**2, spread_x * spread_y
            rows, need = data.total * mass * (1 + error), min(mesh.need[one], mesh.need[other])
            if rows * explained >= 2 * need * (whole - explained) and (
                explained >= whole or _weight_of(explained / whole, rows) >= need
            ):
                offer(mesh, one, other, _weigh_pair(data, one, other))
    return -1
