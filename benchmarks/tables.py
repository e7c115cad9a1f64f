"""Synthetic tables for the benchmarks, as (rows, variables) arrays."""

import numpy as np


def random_tree(n_variables, n_rows=512, n_states=2, seed=0, gaps=0.0):
    """Each variable copies a random earlier one in 30 to 90% of rows, and is else uniform."""
    rng = np.random.default_rng(seed)
    values = rng.integers(0, n_states, (n_variables, n_rows), dtype=np.uint8)
    for children, parents in _generations(n_variables, rng):
        fidelity = rng.integers(77, 230, (len(children), 1))
        copies = rng.integers(0, 256, (len(children), n_rows), dtype=np.uint8) < fidelity
        values[children] = np.where(copies, values[parents], values[children])
    values = values[rng.permutation(n_variables)].T
    return hide(values, gaps, rng) if gaps else values


def gaussian_tree(n_variables, n_rows=512, seed=0):
    """Each variable has a correlation of 0.3 to 0.9 with a random earlier one."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((n_variables, n_rows), dtype=np.float32)
    for children, parents in _generations(n_variables, rng):
        correlation = rng.uniform(0.3, 0.9, (len(children), 1)).astype(np.float32)
        noise = np.sqrt(1 - correlation**2) * values[children]
        values[children] = correlation * values[parents] + noise
    return values[rng.permutation(n_variables)].T


def clusters(n_variables, n_rows=512, n_clusters=4, noise=0.1, seed=0):
    """Binary variables that are noisy copies of a few centres."""
    rng = np.random.default_rng(seed)
    centres = rng.integers(0, 2, (n_clusters, n_rows), dtype=np.uint8)
    flips = rng.random((n_variables, n_rows), np.float32) < noise
    return (centres[rng.integers(0, n_clusters, n_variables)] ^ flips).T


def sparse(n_variables, n_rows=512, seed=0):
    """Independent binary variables that are 1 in 0.2 to 5% of rows."""
    rng = np.random.default_rng(seed)
    rates = np.exp(rng.uniform(np.log(0.002), np.log(0.05), (n_variables, 1)))
    return (rng.random((n_variables, n_rows), np.float32) < rates).astype(np.uint8).T


def hide(values, share, rng):
    """A float copy with NaN in a share of the cells."""
    return np.where(rng.random(values.shape, np.float32) < share, np.float32("nan"), values)


def _generations(n_variables, rng):
    start = 1
    while start < n_variables:
        stop = min(n_variables, start + max(1, min(start // 2, 20_000)))
        yield np.arange(start, stop), rng.integers(0, start, stop - start)
        start = stop
