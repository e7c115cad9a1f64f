"""What a model believes of a few variables, with the evidence and without, as fields of nodes."""

from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from arbormix.neighbourhood import LEVEL, Chance, Interval
from arbormix.pictures.marks import figure
from arbormix.variables import Domain
from arbormix_worker.arrays import Array, Floats, Indices
from arbormix_worker.models.distribution import Distribution, Moments
from arbormix_worker.models.gaussian.continuous import normal_reach
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian
from arbormix_worker.models.model import Model


class Beliefs:
    """One pass over a model answers for all variables, so those of the latest evidence are kept."""

    def __init__(self, model: Model, blank: Array) -> None:
        self._model = model
        self._blank = blank
        self._of_all = lru_cache(2)(partial(_of_all, model.distribution, blank.dtype))

    def fields(self, evidence: Array, targets: Indices) -> list[dict[str, Any]]:
        """`targets` are in rising order."""
        priors, posteriors = (self._of(row, targets) for row in (self._blank, evidence))
        variables = self._model.variables
        if variables.domain_of is None:
            pairs = zip(priors, posteriors, strict=True)
            return [{"prior": _interval(old), "posterior": _interval(new)} for old, new in pairs]
        domains = [variables.domains[each] for each in variables.domain_of[targets]]
        return list(map(_states, domains, priors, posteriors))

    def _of(self, evidence: Array, targets: Indices) -> list[Floats]:
        """For each target, its probabilities, or its mean and the ends of its interval."""
        variables, distribution = self._model.variables, self._model.distribution
        if isinstance(distribution, SparseGaussian):  # Here all variances may cost far more.
            mean, sd, _ = distribution.marginals(evidence, targets)
            return list(mean[:, None] + np.outer(sd, [0, -1, 1]) * normal_reach(LEVEL))
        every = self._of_all(evidence.tobytes())
        if variables.kind == "continuous":
            return list(every[targets])
        stops = np.cumsum(variables.n_states)[targets]
        starts = stops - variables.n_states[targets]
        return [every[start:stop] for start, stop in zip(starts, stops, strict=True)]


def _of_all(distribution: Distribution, dtype: np.dtype[Any], evidence: bytes) -> Floats:
    row = np.frombuffer(evidence, dtype).copy()
    marginals = distribution.marginals(row)
    if not isinstance(marginals, Moments):
        return marginals
    lower, upper, _ = distribution.intervals(row[None], LEVEL, robust=False)
    return np.column_stack([marginals.mean, lower[0], upper[0]])


def _interval(figures: Floats) -> Interval:
    mean, lower, upper = figures
    return Interval(mean=mean, lower=lower, upper=upper)


def _states(domain: Domain, prior: Floats, posterior: Floats) -> dict[str, Any]:
    columns = zip(domain.states, _labels(domain), posterior, prior, strict=True)
    states = [
        Chance(state=state, label=label, probability=after, prior=before)
        for state, label, after, before in columns
    ]
    return {"states": states, "binned": domain.cuts is not None}


def _labels(domain: Domain) -> list[str]:
    if not domain.cuts:
        return [str(state) for state in domain.states]
    spread = min((high - low for low, high in pairwise(domain.cuts)), default=0)
    cuts = [figure(cut, spread) for cut in domain.cuts]
    return [f"< {cuts[0]}", *(f"{low} to {high}" for low, high in pairwise(cuts)), f"≥ {cuts[-1]}"]
