"""Each finding about accuracy: the claim, the experiment that tests it, and how to show it."""

from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from arbormix.methods import Bagged, ChowLiu, Clustered, Em, Forest, RandomEdges, Skeleton, TwoLevel
from benchmarks.thesis.errors import Contender, Experiment

UNCAPPED = 4096
"""The thesis keeps every pair that passes the test; this is the most that `neighbours` takes."""

_TREE = Contender("chow_liu", ChowLiu())
_UP_TO_100 = (1, 2, 5, 10, 20, 50, 100)
_UP_TO_500 = (*_UP_TO_100, 200, 500)


class Finding(NamedTuple):
    """Plots run along `x`. Tables leave out the counts of trees that are not `tabulated`."""

    claim: str
    experiment: Experiment
    baseline: str
    x: str
    tabulated: tuple[int, ...] = (0,)


def ensembles(targets):
    contenders = [
        _TREE,
        Contender("bagged", Bagged(trees=100)),
        Contender("bagged, bootstrap parameters", Bagged(trees=100, parameters="bootstrap")),
        Contender("clustered", Clustered(trees=100)),
        Contender("random_edges", RandomEdges(trees=100)),
    ]
    return Finding(
        "Bagging beats one tree and improves with more trees; parameters from the full data beat "
        "those from the replicate; clustered beats random_edges.",
        Experiment(targets, contenders, rows=(300,), repeats=3, trees=_UP_TO_100),
        baseline="chow_liu",
        x="trees",
        tabulated=(10, 100),
    )


def skeleton(targets):
    penalties = np.linspace(0, 0.06, 13)
    contenders = [
        _TREE,
        *(Contender("forest, best penalty", Forest(penalty=penalty)) for penalty in penalties),
        Contender("forest", Forest()),
        Contender("bagged", Bagged(trees=500)),
        Contender("skeleton", Skeleton(trees=500)),
        Contender("skeleton, uncapped", Skeleton(trees=500, neighbours=UNCAPPED)),
    ]
    return Finding(
        "KL lies between 13 and 15 nats. Bagging and skeleton are close, and both beat the "
        "best-penalised forest and the single tree.",
        Experiment(targets, contenders, rows=(200,), repeats=5, trees=_UP_TO_500),
        baseline="bagged",
        x="trees",
        tabulated=(100, 500),
    )


def alpha(targets):
    """Among binary variables, each forest here is the best one within the pairs that pass."""
    levels, n_rows = (0.05, 0.005, 0.0005), 200
    contenders = [
        *(
            Contender(
                f"skeleton, α = {level}", Skeleton(trees=500, alpha=level, neighbours=UNCAPPED)
            )
            for level in levels
        ),
        *(
            Contender(f"forest, α = {level}", Forest(penalty=chi2.isf(level, 1) / 2 / n_rows))
            for level in levels
        ),
    ]
    return Finding(
        "A smaller α gives a better first tree but a worse large mixture.",
        Experiment(targets, contenders, rows=(n_rows,), repeats=3, trees=_UP_TO_500),
        baseline=contenders[0].name,
        x="trees",
        tabulated=(1, 500),
    )


def mixture(targets):
    rows = (100, 300, 1000, 3000, 10_000)
    return Finding(
        "On a mixture of 3 trees, two_level (3 x 10) beats em.",
        Experiment(targets, _both_levels([3]), rows, repeats=4, many_rows=50_000),
        baseline="em",
        x="rows",
    )


def components(targets):
    contenders = _both_levels(range(1, 6))
    return Finding(
        "two_level beats em at every count of components, and the best count grows with the rows.",
        Experiment(targets, contenders, rows=(120, 2000, 8000), repeats=3, many_rows=40_000),
        baseline="em",
        x="components",
    )


def published(targets):
    contenders = [
        Contender("bagged", Bagged(trees=100)),
        Contender("skeleton, uncapped", Skeleton(trees=100, neighbours=UNCAPPED)),
    ]
    return Finding(
        "skeleton is worse than bagging in 3 of 16 settings, alike in 9 and better in 4.",
        Experiment(targets, contenders, rows=(200, 500), repeats=5, many_rows=10_000),
        baseline="bagged",
        x="network",
    )


def _both_levels(counts):
    return [
        *(Contender("em", Em(components=count)) for count in counts),
        *(Contender("two_level", TwoLevel(components=count, trees=10)) for count in counts),
    ]
