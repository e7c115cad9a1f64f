"""Models survive the store, and damaged arrays never reach a kernel."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from arbormix.errors import InvalidInputError, StorageError
from arbormix.variables import MISSING, Domain, Variables
from arbormix_worker.models.discrete.mixture import DiscreteMixture
from arbormix_worker.models.fit import fit_distribution
from arbormix_worker.models.model import Model
from arbormix_worker.storage.models import read_model, write_model
from tests.models.reference import KINDS, mixture_of, random_problem


def fitted(seed, kind):
    return fit_distribution(*random_problem(np.random.default_rng(seed), kind), pseudocount=0.5)


def stored(url, distribution):
    names = pd.Index([f"v{index}" for index in range(len(distribution.n_states))])
    domains = tuple(Domain(tuple(range(k))) for k in range(1, 5))
    variables = Variables(names, domains, distribution.n_states - 1)
    baselines = {"flat": distribution.smoothed(100.0)}
    write_model(url, Model(variables, distribution, {"method": "by hand"}, baselines))


@pytest.mark.parametrize("kind", ["forests", "wide patchwork"])
def test_round_trip(tmp_path, kind):
    distribution = fitted(0, kind)
    stored(str(tmp_path), distribution)
    model = read_model(str(tmp_path))
    evidence = np.full(len(model.variables), MISSING, np.uint8)
    assert_array_equal(model.distribution.marginals(evidence), distribution.marginals(evidence))
    assert model.info == {"method": "by hand"}
    assert model.baselines["flat"].pseudocount == 100
    assert model.distribution.nbytes > distribution.counts.values.nbytes


def test_a_patchwork_that_lost_its_blocks_is_not_read_as_a_mixture(tmp_path):
    stored(str(tmp_path), fitted(0, "patchwork"))
    shutil.rmtree(tmp_path / "distribution" / "_small")
    with pytest.raises(StorageError, match="damaged"):
        read_model(str(tmp_path))


@pytest.mark.parametrize("kind", KINDS)
def test_changed_arrays_are_refused_or_still_a_distribution(kind):
    rng, verdicts = np.random.default_rng(0), set()
    for seed in range(300):
        model = fitted(seed % 20, kind)
        arrays = {name: array.copy() for name, array in model.to_arrays().items()}
        array = arrays[rng.choice([*arrays, "scopes", "steps"])].reshape(-1)
        floats = [np.nan, np.inf, -1, 0, 1e308]
        values = floats if array.dtype == float else [-2, -1, 0, 1, 2, 3, 4, 2**31 - 1]
        array[rng.integers(len(array))] = rng.choice(values)
        try:
            DiscreteMixture.check_arrays(arrays, len(model.n_states), model.n_states)
        except InvalidInputError:
            verdicts.add("refused")
            continue
        verdicts.add("accepted")
        changed = DiscreteMixture.from_arrays(arrays)
        rows = np.indices(model.n_states, np.uint8).reshape(len(model.n_states), -1).T
        joint = np.exp(changed.log_likelihood(rows))
        assert_allclose(joint.sum(), 1)
        marginals = changed.marginals(np.full(rows.shape[1], MISSING, np.uint8))
        assert_allclose(marginals[: model.n_states[0]], np.bincount(rows[:, 0], joint), atol=1e-12)
    assert verdicts == {"refused", "accepted"}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda arrays: arrays.pop("steps"), "its arrays must be"),
        (lambda arrays: arrays.update(extra=np.ones(1)), "its arrays must be"),
        (lambda arrays: arrays.update(steps=arrays["steps"].astype(float)), "wrong type"),
        (lambda arrays: arrays.update(counts=arrays["counts"][1:]), "does not fill"),
    ],
)
def test_malformed_arrays(change, reason):
    model = fitted(0, "forests")
    arrays = model.to_arrays()
    change(arrays)
    with pytest.raises(InvalidInputError, match=reason):
        DiscreteMixture.check_arrays(arrays, len(model.n_states), model.n_states)


def test_small_tables_with_huge_cliques_are_refused():
    side = 24
    grid = {
        v: ((v - side, v - 1), np.ones((2, 2, 2))) if v > side else ((), [1, 1])
        for v in range(side * side)
    }
    model = mixture_of([2] * len(grid), [grid])
    with pytest.raises(InvalidInputError, match="smaller width"):
        DiscreteMixture.check_arrays(model.to_arrays(), len(grid), model.n_states)
