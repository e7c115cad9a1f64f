"""KL from a known target, split into bias and variance, with standard errors.

Bias is the KL that a method keeps when it has very many rows. Variance is the rest: the price of
having few. Each learning set has its own fresh test rows, which all methods share.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from arbormix.methods import Options
from benchmarks.thesis.learning import learn, learning_set

RUN = ["network", "rows", "repeat"]
SETTING = ["rows", "components", "trees"]

_LEARNING, _TESTING, _PLENTY = range(2**31, 2**31 + 3)
"""Random streams, far from the small seeds of targets and learners."""


class Contender(NamedTuple):
    """Of contenders that share a name and a component count, the best on the test rows counts."""

    name: str
    options: Options


@dataclass(frozen=True)
class Experiment:
    """`trees` lists how many of a mixture's first trees to score; 0 is the whole mixture."""

    targets: dict
    contenders: list[Contender]
    rows: tuple[int, ...]
    repeats: int
    trees: tuple[int, ...] = (0,)
    many_rows: int = 20_000
    test_rows: int = 2000


def measure(experiment):
    """A row of `kl` and `bias` for each run, method and setting."""
    records = []
    for index, (name, target) in enumerate(experiment.targets.items()):
        records += [{"network": name, **own} for own in _measure_on(target, index, experiment)]
    keys = [*RUN, "method", "components", "trees"]
    return pd.DataFrame(records).groupby(keys, sort=False, as_index=False).min()


def summarise(records, baseline, apart=()):
    """Means over the runs. `gap` is the KL less the baseline's on the same rows."""
    paired = [*RUN, "components", "trees"]
    theirs = records[records.method == baseline].set_index(paired).kl.rename("theirs")
    runs = records.join(theirs, on=paired)
    runs = runs.assign(variance=runs.kl - runs.bias, gap=runs.kl - runs.theirs)
    keys, measures = [*apart, *SETTING, "method"], ["kl", "bias", "variance", "gap"]
    networks = runs.groupby([*keys, runs.network.rename("stratum")], sort=False)[measures]
    # The networks are fixed, so only the spread within each one is error.
    squares = (networks.sem() ** 2).groupby(keys, sort=False)
    errors = np.sqrt(squares.sum(min_count=1)) / squares.count()
    means = networks.mean().groupby(keys, sort=False).mean()
    return means.join(errors.add_suffix("_error")).reset_index()


def first_trees_log_likelihoods(mixture, rows, counts):
    """The log-likelihoods under the mixture's first trees, for each count of them.

    A tree depends on the seed and its index alone, so these are the smaller mixtures.
    """
    weights = mixture.component_weights
    terms = mixture.component_log_likelihoods(rows) + np.log(weights)[:, None]
    sums = np.logaddexp.accumulate(terms) - np.log(weights.cumsum())[:, None]
    return sums[np.minimum(counts, len(weights)) - 1]


def _measure_on(target, index, experiment):
    repeats = range(experiment.repeats)
    tests = [target.sample(experiment.test_rows, (_TESTING, index, repeat)) for repeat in repeats]
    truths = [target.log_likelihood(rows) for rows in tests]

    def divergences(mixture, repeat):
        fitted = first_trees_log_likelihoods(mixture, tests[repeat], experiment.trees)
        return (truths[repeat] - fitted).mean(axis=1)

    with learning_set(target, experiment.many_rows, (_PLENTY, index)) as sample:
        limits = (learn(sample, options, seed=0) for _, options in experiment.contenders)
        biases = [[divergences(limit, repeat) for repeat in repeats] for limit in limits]
    for n_rows in experiment.rows:
        for repeat in repeats:
            with learning_set(target, n_rows, (_LEARNING, index, repeat, n_rows)) as sample:
                for (name, options), own in zip(experiment.contenders, biases, strict=True):
                    kls = divergences(learn(sample, options, seed=repeat), repeat)
                    run = {"rows": n_rows, "repeat": repeat, "method": name}
                    run["components"] = getattr(options, "components", 1)
                    for trees, kl, bias in zip(experiment.trees, kls, own[repeat], strict=True):
                        yield {**run, "trees": trees, "kl": kl, "bias": bias}
