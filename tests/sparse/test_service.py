"""Sparse Gaussian models through the client, REST and the command line."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from scipy.stats import multivariate_normal

from arbormix import InvalidInputError, UnanswerableError
from tests.sparse.examples import absolute_radius, named

PRECISION, NAMES = 4 * named("C", 0.39), ["a", "b", "c", "d"]
POTENTIAL = np.arange(1.0, 5)
COVARIANCE = np.linalg.inv(PRECISION)


@pytest.fixture(scope="module")
def model(client):
    by_name = dict(reversed(list(zip(NAMES, POTENTIAL, strict=True))))
    return client.upload_gaussian(scipy.sparse.csr_matrix(PRECISION), by_name, names=NAMES)


@pytest.fixture
def files(tmp_path):
    scipy.io.mmwrite(tmp_path / "j.mtx", scipy.sparse.coo_array(PRECISION))
    scipy.io.mmwrite(tmp_path / "h.mtx", POTENTIAL[:, None])
    (tmp_path / "names.txt").write_text("\n".join(NAMES))
    return tmp_path


@pytest.fixture(scope="module")
def table():
    """A ring, which no one tree holds."""
    ring = np.eye(12) - 0.45 * (np.roll(np.eye(12), 1, 0) + np.roll(np.eye(12), -1, 0))
    rows = np.random.default_rng(0).multivariate_normal(np.arange(12), np.linalg.inv(ring), 1500)
    return pd.DataFrame(rows * np.geomspace(1, 1e4, 12)).rename(columns=str)


def assert_exact(frame):
    frame = pd.DataFrame(frame)
    np.testing.assert_allclose(frame["mean"], COVARIANCE @ POTENTIAL)
    np.testing.assert_allclose(frame["sd"] ** 2, COVARIANCE.diagonal())


def test_marginals_come_with_a_report(model):
    assert_exact(default := model.marginals())
    assert default.attrs["report"]["exact"]
    loopy = model.marginals(targets=["b"], solver="gabp", schedule="parallel")
    assert 4 * loopy.sd[0] ** 2 == pytest.approx(2.427587)
    report = loopy.attrs["report"]
    assert (report["converged"], report["exact"]) == (True, False)
    assert report["variance_error"] == pytest.approx(2.427587 / 1.280162 - 1)
    assert model.marginals({"a": 1.0}).attrs["report"]["solver"] == "gabp"  # The rest is a tree.
    with pytest.raises(UnanswerableError, match="did not converge"):
        model.marginals(solver="gabp", max_sweeps=2)
    with pytest.raises(InvalidInputError, match="damping is an option of solver gabp"):
        model.marginals(damping=0.5)


def test_diagnosis_walks_and_edges(model):
    found = model.diagnose(limit_radius=True)
    assert (found.valid, found.walk_summable, found.non_frustrated) == (True, True, False)
    assert found.spectral_radius == pytest.approx(0.39 / 0.3903882)
    assert found.limit_radius == pytest.approx(0.39 / 0.3986785)
    walks = model.walk_sums("a", "c", 2)
    np.testing.assert_allclose(4 * walks.walk_sum, [0, 0.39, 0], atol=1e-15)
    assert walks.attrs["covariance"] == pytest.approx(COVARIANCE[0, 2])
    assert (model.edges().source + model.edges().target).tolist() == ["ab", "ac", "ad", "bc", "cd"]


def test_an_uploaded_model_answers_about_rows(model):
    rows = model.sample(400, seed=0)
    expected = multivariate_normal.logpdf(rows, COVARIANCE @ POTENTIAL, COVARIANCE)
    np.testing.assert_allclose(model.log_likelihood(rows), expected)
    lower, upper = model.intervals(rows.drop(columns="b"))
    assert rows.b.between(lower.b, upper.b).mean() == pytest.approx(0.9, abs=0.04)
    assert model.total(NAMES).sd ** 2 == pytest.approx(COVARIANCE.sum())
    assert model.evaluate(rows).n_rows == 400


def test_exports_read_back(client, model, tmp_path):
    with pytest.warns(UserWarning, match="holds no potential"):
        path = model.export(tmp_path / "model.mtx")
    np.testing.assert_array_equal(scipy.io.mmread(path).toarray(), PRECISION)
    assert_exact(client.upload_gaussian(path, POTENTIAL).marginals())
    assert_exact(client.import_model(model.export(tmp_path / "model.zip")).marginals())


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"precision": np.ones((2, 3))}, "must be square"),
        ({"precision": np.triu(PRECISION)}, "not symmetric"),
        ({"precision": PRECISION * 1j}, "real numbers"),
        ({"precision": "absent.mtx"}, "cannot read"),
        ({"potential": [1, 2]}, "4 finite numbers"),
        ({"potential": [1e300] * 4}, "over 1e100"),
        ({"precision": [[1e-320]]}, "diagonal must lie between"),
        ({"potential": {"x": 1}}, "name each variable once"),
        ({"names": "abc"}, "1 names for 4"),
        ({"names": list("abca")}, "'a' is given twice"),
    ],
)
def test_bad_uploads(client, arguments, reason):
    with pytest.raises(InvalidInputError, match=reason):
        client.upload_gaussian(**{"precision": PRECISION} | arguments)


def test_rest(http, files):
    text = (files / "j.mtx").read_text()
    plain = http.post("/v1/models/gaussian", content=text)
    assert plain.status_code == 201
    diagnosis = http.get(f"/v1/models/{plain.json()['id']}/diagnose").json()["diagnosis"]
    assert diagnosis["walk_summable"] is True
    fields = {"precision": text, "potential": POTENTIAL.tolist(), "names": NAMES}
    path = f"/v1/models/{http.post('/v1/models/gaussian', json=fields).json()['id']}"
    reply = http.post(f"{path}/marginals?solver=feedback").json()
    assert_exact(reply["marginals"])
    assert reply["report"]["feedback_nodes"] == 1
    walks = http.post(f"{path}/walk-sums", json={"source": "a", "target": "a", "length": 0}).json()
    assert walks["walks"][0]["total"] == 0.25


def test_commands(cli, files):
    extras = "--potential", files / "h.mtx", "--names", files / "names.txt"
    status, out, _ = cli("upload-gaussian", files / "j.mtx", *extras, "--json")
    assert status == 0
    id = json.loads(out)["id"]
    assert "The model is walk-summable" in cli("diagnose", id)[1]
    _, out, err = cli("query", id, "--solver", "gabp", "--loading", "0.1", "--json")
    assert_exact(json.loads(out))
    assert json.loads(err)["loading"] == 0.1
    _, out, _ = cli("query", id, "walk-sums", "-t", "a", "b", "--length", "1", "--json")
    assert json.loads(out)[1]["walk_sum"] == pytest.approx(-0.39 / 4)


def test_pooled_trees_are_loopy_walk_summable_and_calibrated(client, table, tmp_path):
    model, held = client.learn(table[:1000], "pooled", trees=8), table[1000:]
    found = model.diagnose()
    assert (found.walk_summable, found.forest) == (True, False)
    with pytest.warns(UserWarning, match="no potential"):
        precision = scipy.io.mmread(model.export(tmp_path / "pooled.mtx")).toarray()
    assert found.spectral_radius == pytest.approx(absolute_radius(precision))
    np.testing.assert_allclose(model.marginals().sd ** 2, np.linalg.inv(precision).diagonal())
    np.testing.assert_allclose(model.marginals()["mean"], table[:1000].mean())
    assert model.edges().support.sum() == pytest.approx(11)
    hidden = np.random.default_rng(0).random(held.shape) < 0.3
    lower, upper = model.intervals(held.mask(hidden))
    assert ((lower <= held) & (held <= upper)).to_numpy()[hidden].mean() == pytest.approx(
        0.9, abs=0.04
    )


def test_one_learned_tree_is_a_sparse_model_and_a_mixture_is_not(client, table):
    tree = client.learn(table, "chow_liu")
    assert tree.diagnose().forest
    pd.testing.assert_frame_equal(
        tree.marginals({"3": 5}, solver="direct"), tree.marginals({"3": 5})
    )
    with pytest.raises(UnanswerableError, match="is a mixture of 3 Gaussians"):
        client.learn(table, "bagged", trees=3).diagnose()
    with pytest.raises(UnanswerableError, match="is discrete"):
        client.learn(table > 0, "chow_liu").marginals(solver="gabp")
    with pytest.raises(UnanswerableError, match="only their normal scores"):
        client.learn(table, "pooled", trees=2, transform="rank").marginals(solver="gabp")
