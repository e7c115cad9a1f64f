"""Fitting "factors plus a forest" to a sample, under one choice of settings."""

import numpy as np

from arbormix_worker.arrays import Floats
from arbormix_worker.learn.learned import evenly
from arbormix_worker.learn.skeleton import Pairs
from arbormix_worker.models.gaussian.factors import Settings, Spectrum
from arbormix_worker.models.gaussian.fit import fit_gaussian
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.forests import NO_EDGES, Edges, orient, spanning_forest
from arbormix_worker.pairs.gaussian import GaussianScorer
from arbormix_worker.pairs.scan import Tile, scan_tile
from arbormix_worker.pairs.sieve import Wanted
from arbormix_worker.table import Table


def find_spectrum(
    table: Table, tree: Structure, most_factors: int, reach: float = np.inf
) -> Spectrum:
    """Gaps are filled by the tree."""

    def fill(rows: Floats) -> Floats:
        return fit_gaussian(table, evenly([tree])).impute(rows).rows

    return Spectrum.of(table, most_factors, fill, reach)


def fit_factors(spectrum: Spectrum, settings: Settings, pairs: Pairs | None) -> GaussianMixture:
    """The forest is the heaviest one of the residuals, among `pairs` or else among all."""
    residuals = spectrum.residuals(settings)
    edges = _heaviest(residuals, spectrum.weights, pairs) if settings.forest else NO_EDGES
    return spectrum.fit(settings, residuals, orient(edges, len(residuals)))


def _heaviest(values: Floats, weights: Floats, pairs: Pairs | None) -> Edges:
    scorer, everything = GaussianScorer(values, weights / np.mean(weights)), range(len(values))
    if pairs is None:
        return scan_tile(scorer, Tile(everything, everything), Wanted()).forest
    return spanning_forest(Edges(*pairs, scorer.score(*pairs)), len(values))
