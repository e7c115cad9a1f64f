"""What a learner gives, and the last step that most learners share: fitting parameters."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from arbormix.methods import Options
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.fit import fit_distribution
from arbormix_worker.models.gaussian.topology import Topology
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample


class Learned(NamedTuple):
    """`tree` is a single tree for `evaluate` to compare with; `info` is JSON for `model.info`.

    A continuous model is calibrated by its `rehearsal`: the same model without the rows that
    `holdout.split` holds out. Mixtures of plain forests need none. `topology` replaces its edges.
    """

    distribution: Pending[Distribution]
    tree: Pending[Structure] | None
    info: Mapping[str, Any] = MappingProxyType({})
    rehearsal: Pending[Distribution] | None = None
    topology: Pending[Topology] | None = None


def evenly(structures: Sequence[Structure]) -> Ensemble:
    return Ensemble(structures, np.full(len(structures), 1 / len(structures)))


def fit(sample: Sample, ensemble: Ensemble, options: Options) -> Distribution:
    """An ensemble's row factors are the rows' whole weights, as a `Sample` has them."""
    table = load_table(sample)
    if ensemble.row_factors is not None:
        table = table._replace(weights=None if table.weights is None else np.sign(table.weights))
    return fit_distribution(table, ensemble, pseudocount=options.pseudocount)


def fit_one(sample: Sample, structure: Structure, options: Options) -> Distribution:
    return fit(sample, evenly([structure]), options)


def even_mixture(
    runner: Runner, sample: Sample, structures: Pending[list[Structure]], options: Options
) -> Learned:
    """Equal weights, with parameters from all rows."""
    ensemble = runner.submit(evenly, structures)
    return Learned(runner.submit(fit, sample, ensemble, options), runner.submit(first, structures))


def first(structures: Sequence[Structure]) -> Structure:
    return structures[0]
