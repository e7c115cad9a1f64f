"""An elimination order that suits the most valuable edges of a graph which may be too wide.

Variables go in order of least fill, as long as one has few enough neighbours. When none has, the
least valuable edge is given up. A fill edge is worth the lesser of the two edges that cause it.
"""

from heapq import heappop, heappush

import numpy as np

from arbormix_worker.arrays import Bools, Floats, Indices, signed
from arbormix_worker.compiled import kernel
from arbormix_worker.learn.wide.limits import Limits

Values = dict[int, float]
"""The value of each edge that is left, by `_key`."""


@kernel
def _key(one: int, other: int) -> int:
    return min(one, other) << 32 | max(one, other)


@kernel
def _neighbours(values: Values, adjacent: list[int], node: int) -> list[int]:
    """Clear a node's list of edges that are gone, or that went and came back."""
    left = 0
    for other in adjacent:
        if _key(node, other) in values and other not in adjacent[:left]:
            adjacent[left] = other
            left += 1
    del adjacent[left:]
    return adjacent


@kernel
def _fill(
    values: Values, neighbours: list[int], node: int, n_states: Indices, most_cells: int
) -> int:
    """The edges that eliminating a node would add, or -1 if its clique has too many cells."""
    fill, cells = 0, float(n_states[node])
    for index, one in enumerate(neighbours):
        cells *= n_states[one]
        for other in range(index):
            fill += _key(one, neighbours[other]) not in values
    return fill if cells <= most_cells or len(neighbours) < 2 else -1


@kernel
def elimination_order(
    first: Indices, second: Indices, worth: Floats, last: Bools, n_states: Indices, limits: Limits
) -> Indices:
    """An edge that is listed again adds to its value. `last` nodes go when alone."""
    n_nodes = len(n_states)
    values = {-1: 0.0}
    adjacent = [[node] for node in range(n_nodes)]
    degree = np.zeros(n_nodes, np.int32)
    joining = [(signed(first[at]), signed(second[at]), worth[at]) for at in range(len(first))]
    changed = [node for node in range(n_nodes)]  # noqa: C416 (numba cannot list a range here)
    cheapest, ready = [(np.inf, -1)], [(1 << 62, -1)]
    order, n_done = np.empty(n_nodes, np.int32), 0
    while n_done < n_nodes:
        for one, other, value in joining:
            key = _key(one, other)
            if key not in values:
                values[key] = 0.0
                for end, far in ((one, other), (other, one)):
                    adjacent[end].append(far)
                    degree[end] += 1
            values[key] += value
            heappush(cheapest, (values[key], key))
        joining.clear()
        for node in changed:
            if 0 <= degree[node] <= (0 if last[node] else limits.width):
                near = _neighbours(values, adjacent[node], node)
                fill = _fill(values, near, node, n_states, limits.most_cells)
                if fill >= 0:
                    heappush(ready, (fill * 64 + len(near), node))
        changed.clear()
        if len(ready) == 1:
            value, key = heappop(cheapest)
            if key in values and values[key] == value:
                del values[key]
                for end in (key >> 32, key & 0xFFFFFFFF):
                    degree[end] -= 1
                    changed.append(end)
            continue
        cost, node = heappop(ready)
        if not 0 <= degree[node] <= limits.width:
            continue
        near = _neighbours(values, adjacent[node], node)
        fill = _fill(values, near, node, n_states, limits.most_cells)
        if fill < 0 or fill * 64 + len(near) > cost:
            changed.append(node)
            continue
        for index, one in enumerate(near):
            value = values[_key(node, one)]
            for other in near[:index]:
                joining.append((one, other, min(value, values[_key(node, other)])))
        for one in near:
            del values[_key(node, one)]
            degree[one] -= 1
            changed.append(one)
        order[n_done], degree[node] = node, -1
        n_done += 1
    return order
