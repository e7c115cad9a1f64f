"""Belief propagation on a Gaussian forest.

Variable c is `slope[c]` times its parent, plus noise of variance `noise[c]`. What is observed below
c has the likelihood exp(potential·x − precision·x²/2). Variances and determinants are formed with
no subtraction, so they keep their digits where a variable all but copies its parent.

Arrays are (variables, lanes), and each lane is one row of a query.
"""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Indices
from arbormix_worker.compiled import lean

_LOG_EVERY = 16
"""A running product is turned into a logarithm after this many terms, long before it overflows."""


class Links(NamedTuple):
    """A root has parent -1 and slope 0. `order` has every child before its parent."""

    parents: Indices
    order: Indices
    slope: Floats
    noise: Floats


class Beliefs(NamedTuple):
    precision: Floats
    potential: Floats
    mean: Floats
    variance: Floats


@lean
def collect(links: Links, values: Floats, precision: Floats, potential: Floats) -> None:
    """Pass messages from the leaves to the roots, adding to `precision` and `potential`."""
    for child in links.order:
        parent, slope, noise = links.parents[child], links.slope[child], links.noise[child]
        if parent < 0:
            continue
        seen, own_precision, own_potential = values[child], precision[child], potential[child]
        its_precision, its_potential, per_noise = precision[parent], potential[parent], 1 / noise
        for lane in range(len(seen)):
            value, kept = seen[lane], 1 / (1 + noise * own_precision[lane])
            weight, pull = own_precision[lane] * kept, own_potential[lane] * kept
            its_precision[lane] += slope * slope * (per_noise if value == value else weight)
            its_potential[lane] += slope * (value * per_noise if value == value else pull)


@lean
def distribute(links: Links, values: Floats, beliefs: Beliefs) -> None:
    """Pass back from the roots, to each variable's posterior `mean` and `variance`."""
    for child in links.order[::-1]:
        parent, slope, noise = links.parents[child], links.slope[child], links.noise[child]
        seen, mean, variance = values[child], beliefs.mean[child], beliefs.variance[child]
        precision, potential = beliefs.precision[child], beliefs.potential[child]
        # Any finite line will do for a root, whose slope is 0.
        its_mean = beliefs.mean[parent] if parent >= 0 else precision
        its_variance = beliefs.variance[parent] if parent >= 0 else precision
        for lane in range(len(seen)):
            value, kept = seen[lane], 1 / (1 + noise * precision[lane])
            centre = kept * (slope * its_mean[lane] + noise * potential[lane])
            spread = kept * (noise + kept * slope * slope * its_variance[lane])
            mean[lane] = value if value == value else centre
            variance[lane] = 0.0 if value == value else spread


@lean
def add_deviance(
    links: Links, values: Floats, beliefs: Beliefs, product: Floats, deviance: Floats
) -> None:
    """Add −2 ln p(observed values) to `deviance`. `product` is scratch, and starts at 1."""
    for child in range(len(values)):
        parent, slope, noise = links.parents[child], links.slope[child], links.noise[child]
        seen, precision = values[child], beliefs.precision[child]
        mean, its_mean, per_noise = beliefs.mean[child], beliefs.mean[max(parent, 0)], 1 / noise
        for lane in range(len(seen)):
            deviance[lane] += (mean[lane] - slope * its_mean[lane]) ** 2 * per_noise
            hidden = 1 + noise * precision[lane]
            product[lane] *= 2 * np.pi * noise if seen[lane] == seen[lane] else hidden
        if child % _LOG_EVERY == 0 or child == len(values) - 1:
            for lane in range(len(seen)):
                deviance[lane] += np.log(product[lane])
                product[lane] = 1.0


@lean
def add_message_from_above(links: Links, beliefs: Beliefs) -> None:
    """At observed variables, turn `precision` and `potential` into those given all the others.

    The potential is then centred on the value: it is the precision times the value's residual.
    """
    for child in range(len(links.parents)):
        parent, slope, noise = max(links.parents[child], 0), links.slope[child], links.noise[child]
        precision, potential = beliefs.precision[child], beliefs.potential[child]
        mean, its_mean = beliefs.mean[child], beliefs.mean[parent]
        its_variance, per_noise = beliefs.variance[parent], 1 / noise
        for lane in range(len(mean)):
            innovation = (mean[lane] - slope * its_mean[lane]) * per_noise
            potential[lane] = innovation + precision[lane] * mean[lane] - potential[lane]
            explained = slope * slope * its_variance[lane] * per_noise
            precision[lane] += max(1 - explained, 1e-15) * per_noise


@lean
def solve_hidden(links: Links, place: Indices, precision: Floats, columns: Floats) -> None:
    """Multiply `columns` in place by the posterior covariance of the hidden variables.

    Variable v has the line `place[v]`, or -1 if it is observed. `precision` starts at 0.
    """
    for child in links.order:
        parent, slope, noise = links.parents[child], links.slope[child], links.noise[child]
        if parent < 0 or place[parent] < 0:
            continue
        if place[child] < 0:
            precision[parent] += slope * slope / noise
            continue
        gain = slope / (1 + noise * precision[child])
        precision[parent] += gain * slope * precision[child]
        own, its = columns[place[child]], columns[place[parent]]
        for lane in range(len(own)):
            its[lane] += gain * own[lane]
    for child in links.order[::-1]:
        if place[child] < 0:
            continue
        parent, slope, noise = links.parents[child], links.slope[child], links.noise[child]
        own, kept = columns[place[child]], 1 / (1 + noise * precision[child])
        for lane in range(len(own)):
            own[lane] *= kept * noise
        if parent >= 0 and place[parent] >= 0:
            its = columns[place[parent]]
            for lane in range(len(own)):
                own[lane] += kept * slope * its[lane]


@lean
def colour(links: Links, draws: Floats) -> None:
    """Turn independent standard normal draws into draws of the forest, in place."""
    for child in links.order[::-1]:
        own, its = draws[child], draws[max(links.parents[child], 0)]
        slope, spread = links.slope[child], np.sqrt(links.noise[child])
        for lane in range(len(own)):
            own[lane] = spread * own[lane] + slope * its[lane]
