"""The small models of Malioutov, Johnson and Willsky (2006), and where each property ends."""

import numpy as np
import pytest

from arbormix.errors import InvalidInputError, UnanswerableError
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian
from arbormix_worker.models.gaussian.sparse.propagation import Propagation
from tests.sparse.examples import graph_of, named, solved, unchecked

# Walk-summability, parallel means, sequential means, variances, validity.
THRESHOLDS = {
    "C": (0.3903882, 0.3986537, 0.3973042, 0.3986785, 0.5),
    "C-": (0.3903882, 0.3903882, 0.3983876, 0.3986785, 0.6403882),
    "C+": (0.3903882, 0.3903882, 0.3903882, 0.3986785, 0.3903882),
    "5-cycle": (0.5, 0.5, 0.5, 0.5, 0.6180340),
    "frustrated 3-cycle": (0.5, 0.5, 0.5, 0.5, 1),
    "attractive 3-cycle": (0.5, 0.5, 0.5, 0.5, 0.5),
    "K4": (1 / 3, 1 / 3, 0.3535534, 0.3535534, 1),
}
LAST_DIGIT = 1e-7
LOOPY_C = [3.313043, 2.427587, 3.313043, 2.427587]

# r, loopy variances, exact variances, means.
VALUES = {
    "C": (
        0.39,
        LOOPY_C,
        [2.095546, 1.280162, 2.095546, 1.994768],
        [10.002252, 3.278689, 13.280940, 13.080445],
    ),
    "C+": (
        0.39,
        LOOPY_C,
        [312.859712, 191.125, 312.859712, 191.125],
        [2711.780576, 2117.75, 2713.219424, 2119.75],
    ),
    "5-cycle": (0.4, 5 / 3, 155 / 99, [-1.969697, 2.121212, 1.666667, 1.212121, 5.303030]),
    "frustrated 3-cycle": (0.4, 5 / 3, 35 / 27, [-5 / 9, 10 / 9, 25 / 9]),
    "attractive 3-cycle": (0.4, 5 / 3, 15 / 7, [65 / 7, 10, 75 / 7]),
    "K4": (0.3, 1.545923, 1.203008, [-0.827068, 0.601504, 2.030075, 3.458647]),
}


def counting(name, r, **options):
    precision = named(name, r)
    return solved(precision, np.arange(1.0, len(precision) + 1), **options)


def means_converge(name, r, schedule, damping=0):
    """With settled variances a sweep is a linear map, which is read off a message at a time."""
    graph = graph_of(named(name, r))
    propagation, silent = Propagation(graph, schedule, damping), np.zeros(graph.n_nodes)
    if not propagation.run(silent, 1e-14, 10**6).converged:
        return False
    images = []
    for unit in np.eye(len(graph.weight)):
        propagation.messages[:, 1] = propagation.sent[:, 1] = unit
        propagation.sweep(silent, 1)
        images.append(propagation.messages[:, 1].copy())
    return np.abs(np.linalg.eigvals(images)).max() < 1


def ends_at(threshold, holds):
    return holds(threshold - LAST_DIGIT) and not holds(threshold + LAST_DIGIT)


@pytest.mark.parametrize("name", THRESHOLDS)
def test_where_each_property_ends(name):
    summable, parallel, sequential, variances, valid = THRESHOLDS[name]
    for sign in (-1, 1):
        found = unchecked(named(name, summable + sign * LAST_DIGIT)).diagnose()
        assert found.walk_summable is (sign < 0)
        assert unchecked(named(name, valid + sign * LAST_DIGIT)).diagnose().valid is (sign < 0)
    assert ends_at(parallel, lambda r: means_converge(name, r, "parallel"))
    assert ends_at(sequential, lambda r: means_converge(name, r, "sequential"))
    damped = valid if name == "C+" else variances
    assert ends_at(damped, lambda r: means_converge(name, r, "parallel", 0.5))
    found = unchecked(named(name, 0.3)).diagnose(with_limit=True)
    assert 0.3 / found.spectral_radius == pytest.approx(summable, abs=LAST_DIGIT)
    assert 0.3 / found.limit_radius == pytest.approx(variances, abs=LAST_DIGIT)


@pytest.mark.parametrize("name", VALUES)
def test_means_and_variances(name):
    r, loopy, exact, means = VALUES[name]
    for options, variances in [
        ({}, exact),
        ({"solver": "direct"}, exact),
        ({"solver": "feedback"}, exact),
        ({"solver": "probing"}, exact),
        ({"solver": "gabp", "tolerance": 1e-12}, loopy),
        ({"solver": "gabp", "tolerance": 1e-12, "schedule": "parallel", "damping": 0.3}, loopy),
    ]:
        mean, variance, _ = counting(name, r, **options)
        np.testing.assert_allclose(mean, means, rtol=0, atol=1e-6)
        np.testing.assert_allclose(variance, variances, rtol=0, atol=1e-6)


@pytest.mark.parametrize("r", [0.1, 0.3, 0.49])
def test_loopy_variance_on_a_cycle(r):
    _, variance, _ = counting("5-cycle", r, solver="gabp")
    np.testing.assert_allclose(variance, 1 / np.sqrt(1 - 4 * r * r))


@pytest.mark.parametrize(
    ("r", "options", "refusal"),
    [
        (0.395, {"schedule": "parallel"}, None),
        (0.395, {}, None),
        (0.398, {"schedule": "parallel"}, None),
        (0.398, {}, "variances settled, but its means grew"),
        (0.39866, {"schedule": "parallel", "max_sweeps": 200_000}, "its means grew"),
        (0.39866, {"schedule": "parallel", "damping": 0.5}, None),
        (0.4, {}, "ill-posed"),
        (0.4, {"damping": 0.9}, "ill-posed"),
        (0.4, {"loading": "auto"}, None),
        (0.39, {"max_sweeps": 3}, "did not converge in 3 sweeps"),
    ],
)
def test_the_chorded_cycle_past_walk_summability(r, options, refusal):
    if refusal:
        with pytest.raises(UnanswerableError, match=refusal):
            counting("C", r, solver="gabp", **options)
    else:
        mean, _, report = counting("C", r, solver="gabp", **options)
        np.testing.assert_allclose(mean, np.linalg.solve(named("C", r), [1, 2, 3, 4]), rtol=1e-8)
        assert report["converged"]
        assert report["residual"] <= 1e-10


def test_loading_takes_55_steps_and_keeps_the_models_own_variances():
    _, variance, report = counting("C", 0.45, solver="gabp", loading=0.25, tolerance=1e-8)
    assert report["outer_steps"] == 55
    np.testing.assert_allclose(variance, np.linalg.inv(named("C", 0.45)).diagonal())


def test_an_invalid_model_is_refused_though_its_variances_converge():
    run = Propagation(graph_of(named("C+", 0.395))).run(np.zeros(4), 1e-12, 1000)
    assert run.converged
    assert (run.variance > 0).all()
    with pytest.raises(InvalidInputError, match="negative eigenvalue"):
        SparseGaussian.checked(named("C+", 0.395))
