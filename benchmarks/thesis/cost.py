"""The finding about cost: the CPU time of 500 trees, in single trees."""

import time

import pandas as pd

from arbormix.methods import Bagged, ChowLiu, Skeleton
from benchmarks.thesis.learning import learn, learning_set

CLAIM = "At 200 variables, 500 bagged trees cost 532 single trees; by skeleton, 21."
N_ROWS = 200
REPEATS = 3

_MIXTURES = {"bagged": Bagged(trees=500), "skeleton": Skeleton(trees=500)}
_SHORTEST_TIMING = 0.1


def measure(targets, repeats):
    """Structures and parameters are timed, on rows that are loaded already."""
    records = []
    for name, target in targets.items():
        for repeat in range(repeats):
            with learning_set(target, N_ROWS, repeat) as sample:
                learn(sample, Skeleton(trees=2), repeat)  # Loads the rows and the kernels.
                learn(sample, ChowLiu(), repeat)
                tree = _seconds(sample, ChowLiu())
                ratios = {key: _seconds(sample, own) / tree for key, own in _MIXTURES.items()}
            run = {"network": name, "variables": len(target.n_states), "repeat": repeat}
            records += [{**run, "method": key, "cost": ratio} for key, ratio in ratios.items()]
    return pd.DataFrame(records)


def summarise(records):
    costs = records.groupby(["variables", "method"]).cost
    return costs.agg(cost="mean", cost_error="sem").reset_index()


def _seconds(sample, options):
    start, n_calls = time.process_time(), 0
    while (elapsed := time.process_time() - start) < _SHORTEST_TIMING:
        learn(sample, options, seed=n_calls)
        n_calls += 1
    return elapsed / n_calls
