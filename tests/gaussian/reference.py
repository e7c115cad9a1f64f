"""Gaussian models by dense linear algebra."""

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from arbormix_worker.models.gaussian.messages import Links
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.structure import Structure


def random_forest(rng, n_variables):
    order = rng.permutation(n_variables).astype(np.int32)
    parents = np.full(n_variables, -1, np.int32)
    for turn, child in enumerate(order[:-1]):
        if rng.random() < 0.85:
            parents[child] = rng.choice(order[turn + 1 :])
    return Structure(parents[:, None], order)


def random_mixture(rng, n_variables, n_components, n_factors):
    forests = [random_forest(rng, n_variables) for _ in range(n_components)]
    parents = np.array([forest.parents[:, 0] for forest in forests])
    order = np.array([forest.elimination for forest in forests])
    slope = rng.uniform(-1, 1, parents.shape) * (parents >= 0)
    scale = 10 ** rng.uniform(-1, 1, n_variables)
    return GaussianMixture(
        rng.dirichlet(np.full(n_components, 4)),
        rng.normal(5, 0.5, parents.shape) * scale,
        scale,
        Links(parents, order, slope, rng.uniform(0.2, 1, parents.shape)),
        rng.normal(0, 0.7, (*parents.shape, n_factors)).astype(np.float32),
    )


def covariance_of(mixture, k=0):
    parents, _, slope, noise = (part[k] for part in mixture.links)
    arrows = np.zeros((len(parents), len(parents)))
    arrows[np.arange(len(parents)), parents] = slope
    paths, loadings = (
        np.linalg.inv(np.eye(len(parents)) - arrows),
        mixture.loadings[k].astype(float),
    )
    return (paths * noise @ paths.T + loadings @ loadings.T) * np.outer(*[mixture.scale] * 2)


def condition(mean, covariance, row):
    """The log-density of the row's readings, and the posterior mean and covariance."""
    seen = ~np.isnan(row)
    if not seen.any():
        return 0.0, mean, covariance
    block = covariance[np.ix_(seen, seen)]
    gain = np.linalg.solve(block, covariance[seen]).T
    return (
        multivariate_normal(mean[seen], block).logpdf(row[seen]),
        mean + gain @ (row - mean)[seen],
        covariance - gain @ covariance[seen],
    )


def posterior(mixture, row):
    parts = [condition(m, covariance_of(mixture, k), row) for k, m in enumerate(mixture.means)]
    densities, means, covariances = map(np.array, zip(*parts, strict=True))
    shares = softmax(densities + np.log(mixture.weights))
    mean = shares @ means
    between = (means - mean).T * shares @ (means - mean)
    covariance = np.tensordot(shares, covariances, 1) + between
    return logsumexp(densities, b=mixture.weights), mean, covariance


def with_gaps(rng, rows, share):
    return np.where(rng.random(rows.shape) < share, np.nan, rows)
