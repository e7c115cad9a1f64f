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
from arbormix_worker.learn.chow_liu import spanning_tree
from arbormix_worker.learn.duplicates import fold_duplicates
from arbormix_worker.learn.latent_classes import classes_seconds, latent_classes
from arbormix_worker.learn.learned import Learned, fit
from arbormix_worker.learn.responsibilities import mixture_weights
from arbormix_worker.learn.skeleton import Pairs, candidates
from arbormix_worker.learn.wide.limits import Limits, limits_for
from arbormix_worker.learn.wide.search import CANDIDATES, Start, assemble, start_from
from arbormix_worker.models.discrete.mixture import DiscreteMixture
from arbormix_worker.models.discrete.tables import Tables, offsets
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.pairs.forests import Edges, spanning_forest
from arbormix_worker.pairs.neighbours import empty_heaps, listed, push_all
from arbormix_worker.pairs.sieve import Found, Wanted
from arbormix_worker.tasks.loading import load_scorer
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs

SCAN = Wanted(neighbours=16)
ROWS_FOR_ARCS = 500
ROWS_FOR_TABLES = 10


def learn(runner: Runner, sample: Sample, options: Committee) -> Learned:
    sample, _ = fold_duplicates(runner, sample)
    mixing = options.runs * member_seconds(sample, options.components)
    with runner.step(sample.scan_seconds / (sample.scan_seconds + mixing), "scanning pairs"):
        found = scan_pairs(runner, sample, SCAN)
    with runner.step(1, "mixing latent classes"):
        distribution = committee(runner, sample, found, options)
    return Learned(distribution, runner.submit(spanning_tree, found, sample.n_variables))


def committee(
    runner: Runner, sample: Sample, found: Pending[Found], options: Committee
) -> Pending[DiscreteMixture]:
    """Every class takes its arcs from the pairs of one scan of all rows."""
    find = partial(_find_member, sample=sample, options=options)
    seconds, pairs = member_seconds(sample, options.components), runner.submit(candidates, found)
    return runner.submit(average, runner.each(find, range(options.runs), seconds, pairs))


def member_seconds(sample: Sample, n_classes: int) -> float:
    """A rough time for one of the mixtures on one core."""
    counting = 1e-9 * sample.n_variables * sample.header.n_rows
    networks = n_classes * (_network_seconds(sample, n_classes) + counting)
    return classes_seconds(sample, n_classes) + networks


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
    runner: Runner, index: int, pairs: Pending[Pairs], sample: Sample, options: Committee
) -> Pending[Distribution]:
    rng = np.random.default_rng((options.seed, index))
    shares = runner.result(runner.submit(latent_classes, sample, options.components, *rng.spawn(1)))
    n_rows = sample.row_weights.sum()
    draws = [_draw(sample, own + min(ROWS_FOR_ARCS / n_rows, 0.25), rng) for own in shares]
    limits = limits_for(sample.n_variables, options.width, options.components * options.runs)
    seconds = _network_seconds(sample, options.components)
    structures = runner.map(_find_networks, draws, seconds, pairs, limits)
    shares += min(ROWS_FOR_TABLES / n_rows, 0.05)
    weights = mixture_weights(shares, sample.row_weights)
    ensemble = runner.submit(Ensemble, structures, weights, tuple(shares * sample.row_weights))
    return runner.submit(fit, sample, ensemble, options)


def _draw(sample: Sample, shares: Floats, rng: np.random.Generator) -> Sample:
    """Weights rounded to whole rows at random: quick to count, and different in each mixture."""
    return replace(sample, weights=np.floor(sample.row_weights * shares + rng.random(len(shares))))


def _find_networks(samples: Sequence[Sample], pairs: Pairs, limits: Limits) -> list[Structure]:
    return [assemble(sample, _start_within(sample, pairs), limits) for sample in samples]


def _start_within(sample: Sample, pairs: Pairs) -> Start:
    edges = Edges(*pairs, load_scorer(sample).score(*pairs))
    best = empty_heaps(sample.n_variables, CANDIDATES)
    push_all(best, 0, edges)
    push_all(best, 0, Edges(edges.second, edges.first, edges.weight))
    found = Found(spanning_forest(edges, sample.n_variables), listed(best))
    return start_from(found, sample.n_variables)


def _network_seconds(sample: Sample, n_classes: int) -> float:
    n_rows = sample.header.n_rows / n_classes + min(ROWS_FOR_ARCS, sample.header.n_rows / 4)
    return 1.5e-3 + sample.n_variables * (2.5e-5 + 1.2e-8 * n_rows)
