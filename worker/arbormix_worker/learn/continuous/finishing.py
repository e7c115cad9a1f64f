"""From any continuous learner's distribution to the model that is stored."""

from dataclasses import replace

import numpy as np

from arbormix.methods import Options
from arbormix_worker.learn.continuous.calibrating import calibrate, stand_in
from arbormix_worker.learn.continuous.ridge import fit_ridge
from arbormix_worker.learn.continuous.screening import load_screened
from arbormix_worker.learn.continuous.trials import Trials
from arbormix_worker.learn.holdout import split
from arbormix_worker.learn.learned import Learned, evenly, fit
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.gaussian.continuous import Continuous
from arbormix_worker.models.gaussian.fit import fit_gaussian
from arbormix_worker.models.gaussian.guard import Guard
from arbormix_worker.models.gaussian.measured import MeasuredModel
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.gaussian.ranks import Ranks
from arbormix_worker.models.gaussian.topology import Topology
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample

_REHEARSED_COMPONENTS = 32


def finish(
    runner: Runner, sample: Sample, learned: Learned, options: Options
) -> tuple[Pending[Distribution], Pending[Distribution]]:
    """The model with its guard and calibration, and the ridge baseline, side by side."""
    tree = learned.tree or runner.submit(_first_structure, learned.distribution)
    parts = learned.distribution, learned.rehearsal, learned.topology
    noiseless = learned.info.get("noiseless", False)
    model = runner.submit(_measured, sample, tree, options, noiseless, *parts)
    return model, runner.submit(fit_ridge, replace(sample, ranked=False), tree, options.seed)


def _measured(
    sample: Sample,
    tree: Structure,
    options: Options,
    noiseless: bool,
    core: Continuous,
    rehearsal: Continuous | None,
    topology: Topology | None,
) -> MeasuredModel:
    unranked = replace(sample, ranked=False)
    table, calibration = load_screened(unranked, noiseless), None
    guard = Guard.of(table, fit_gaussian(table, evenly([tree])))
    if sides := split(sample, options.seed):
        rehearsal = rehearsal or _refit(core, sides.training, options)
        n_components = len(rehearsal.weights) if isinstance(rehearsal, GaussianMixture) else 1
        trials = Trials.of(load_screened(sample), sides, tree, options.seed, n_components)
        guard = guard.loosened() if trials.loose else guard
        calibration = calibrate(rehearsal if sample.ranked else stand_in(rehearsal, core), trials)
    ranks = Ranks.of(load_table(unranked)) if sample.ranked else None
    return MeasuredModel(core, guard, calibration, ranks, topology)


def _refit(mixture: Continuous, training: Sample, options: Options) -> Continuous:
    """The same forests with parameters from the training rows, which spares a second scan."""
    assert isinstance(mixture, GaussianMixture), "any other model must come with its rehearsal"
    some = np.arange(len(mixture.weights))[
        :: 1 + (len(mixture.weights) - 1) // _REHEARSED_COMPONENTS
    ]
    factors = mixture.row_factors and [mixture.row_factors[k] for k in some]
    weights = mixture.weights[some] / mixture.weights[some].sum()
    refitted = fit(
        training, Ensemble([mixture.structure(k) for k in some], weights, factors), options
    )
    assert isinstance(refitted, Continuous)
    return refitted


def _first_structure(mixture: GaussianMixture) -> Structure:
    return mixture.structure(0)
