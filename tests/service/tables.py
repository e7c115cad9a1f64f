"""Tables whose best tree is known."""

import numpy as np


def chain(n_rows, n_variables, seed=0):
    """Binary variables, each a noisy copy of the one before."""
    flips = np.random.default_rng(seed).random((n_rows, n_variables), np.float32) < 0.1
    flips[:, 0] = np.arange(n_rows) % 2
    return np.bitwise_xor.accumulate(flips, axis=1).astype(np.int8)


def is_chain(model):
    edges = model.edges()
    steps = (edges.source.astype(int) - edges.target.astype(int)).abs()
    return len(edges) == model.n_variables - 1 and (steps == 1).all()
