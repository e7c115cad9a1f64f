"""The average of several mixtures, each with one network for each of its own latent classes.

A class has few rows, so it borrows from the whole table: many rows to choose its arcs, and a few
to smooth its tables.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from arbormix.methods import Committee
from arbormix_worker.arrays import Floats
from arbormix_worker.learn.chow_liu import find_tree
from arbormix_worker.learn.duplicates import fold_duplicates
from arbormix_worker.learn.latent_classes import classes_seconds, latent_classes
from arbormix_worker.learn.learned import Learned, fit
from arbormix_worker.learn.responsibilities import mixture_weights
from arbormix_worker.learn.treewidth import quick_network
from arbormix_worker.learn.wide.limits import limits_for
from arbormix_worker.learn.wide.search import network_seconds
from arbormix_worker.models.discrete.mixture import DiscreteMixture
from arbormix_worker.models.discrete.tables import Tables, offsets
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.structure import Ensemble
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample

ROWS_FOR_ARCS = 500
ROWS_FOR_TABLES = 10


def learn(runner: Runner, sample: Sample, options: Committee) -> Learned:
    folded, _ = fold_duplicates(runner, sample)
    with runner.step(0.97, "mixing latent classes"):
        distribution = committee(runner, folded, options)
    with runner.step(1, "scanning pairs"):
        return Learned(distribution, find_tree(runner, folded))


def committee(runner: Runner, sample: Sample, options: Committee) -> Pending[DiscreteMixture]:
    find = partial(_find_member, sample=sample, options=options)
    members = runner.each(find, range(options.runs), member_seconds(sample, options))
    return runner.submit(average, members)


def member_seconds(sample: Sample, options: Committee) -> float:
    """A rough time for one of the mixtures on one core."""
    counting = 1e-9 * sample.n_variables * sample.header.n_rows
    networks = options.components * (_network_seconds(sample, options) + counting)
    return classes_seconds(sample, options.components) + networks


def average(mixtures: Sequence[DiscreteMixture]) -> DiscreteMixture:
    """One mixture of all their components."""
    tables = [mixture.counts for mixture in mixtures]
    first_table = offsets(np.array([len(part.scopes) for part in tables]))
    scopes = np.full((first_table[-1], max(part.scopes.shape[1] for part in tables)), -1, np.int32)
    for part, own in zip(tables, np.split(scopes, first_table[1:-1]), strict=True):
        own[:, : part.scopes.shape[1] - 1], own[:, -1] = part.scopes[:, :-1], part.scopes[:, -1]
    start = offsets(np.concatenate([np.diff(part.start) for part in tables]))
    values = np.concatenate([part.values for part in tables])
    steps = [mixture.steps + int(at) for mixture, at in zip(mixtures, first_table, strict=False)]
    return DiscreteMixture(
        Tables(tables[0].n_states, scopes, start, values),
        mixtures[0].pseudocount,
        np.concatenate(steps),
        np.concatenate([mixture.weights for mixture in mixtures]) / len(mixtures),
    )


def _find_member(
    runner: Runner, index: int, sample: Sample, options: Committee
) -> Pending[Distribution]:
    rng = np.random.default_rng((options.seed, index))
    shares = runner.result(runner.submit(latent_classes, sample, options.components, *rng.spawn(1)))
    n_rows = sample.row_weights.sum()
    draws = [_draw(sample, own + min(ROWS_FOR_ARCS / n_rows, 0.25), rng) for own in shares]
    limits = limits_for(sample.n_variables, options.width, options.components * options.runs)
    find = partial(quick_network, limits=limits)
    structures = runner.each(find, draws, _network_seconds(sample, options))
    shares += min(ROWS_FOR_TABLES / n_rows, 0.05)
    weights = mixture_weights(shares, sample.row_weights)
    ensemble = runner.submit(Ensemble, structures, weights, tuple(shares * sample.row_weights))
    return runner.submit(fit, sample, ensemble, options)


def _draw(sample: Sample, shares: Floats, rng: np.random.Generator) -> Sample:
    """Weights rounded to whole rows at random: quick to count, and different in each mixture."""
    return replace(sample, weights=np.floor(sample.row_weights * shares + rng.random(len(shares))))


def _network_seconds(sample: Sample, options: Committee) -> float:
    own = sample.reweighted(np.arange(sample.header.n_rows) % options.components == 0)
    return own.scan_seconds + network_seconds(own, options.width) / 4
