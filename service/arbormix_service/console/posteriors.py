"""What a model believes of a few variables, with the evidence and without, as fields of nodes."""

from itertools import pairwise
from typing import Any

import numpy as np

from arbormix.coding import Coder
from arbormix.neighbourhood import LEVEL, Chance, Interval
from arbormix.pictures.marks import figure
from arbormix.variables import Domain
from arbormix_worker.arrays import Array, Indices
from arbormix_worker.models.distribution import Distribution, Moments
from arbormix_worker.models.gaussian.continuous import normal_reach
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian


def beliefs(
    distribution: Distribution, coder: Coder, evidence: Array, targets: Indices
) -> list[dict[str, Any]]:
    ask = _probabilities if coder.discrete else _intervals
    gaps = coder.gaps(evidence)
    priors = ask(distribution, coder, coder.blank(1)[0], targets)
    posteriors = priors if gaps.all() else ask(distribution, coder, evidence, targets)
    return [
        {"observed": not gaps[target], **_fields(coder, target, prior, posterior)}
        for target, prior, posterior in zip(targets.tolist(), priors, posteriors, strict=True)
    ]


def _probabilities(
    distribution: Distribution, coder: Coder, evidence: Array, targets: Indices
) -> list[Any]:
    flat = np.asarray(distribution.marginals(evidence, targets))
    return np.split(flat, np.cumsum(coder.variables.n_states[targets])[:-1])


def _intervals(
    distribution: Distribution, coder: Coder, evidence: Array, targets: Indices
) -> list[Any]:
    moments = distribution.marginals(evidence, targets)
    assert isinstance(moments, Moments)
    if isinstance(distribution, SparseGaussian):  # `intervals` would find every variance.
        lower, upper = moments.mean + np.outer([-1, 1], normal_reach(LEVEL) * moments.sd)
    else:
        ends = distribution.intervals(evidence[None], LEVEL, robust=False)
        lower, upper = ends.lower[0, targets], ends.upper[0, targets]
    columns = zip(moments.mean, lower, upper, strict=True)
    return [Interval(mean=mean, lower=low, upper=high) for mean, low, high in columns]


def _fields(coder: Coder, variable: int, prior: Any, posterior: Any) -> dict[str, Any]:
    if coder.variables.domain_of is None:
        return {"prior": prior, "posterior": posterior}
    domain = coder.variables.domains[coder.variables.domain_of[variable]]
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
