"""Every layer carries a continuous model's options and answers, whatever its mathematics."""

import json
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from scipy.stats import norm

from arbormix.cli import main, query
from arbormix.model import Model
from arbormix.schemas import ModelRecord
from arbormix.transport import Transport
from arbormix.variables import Variables
from arbormix_service.model_cache import ModelCache
from arbormix_service.queries import base
from arbormix_service.queries.lanes import Lanes
from arbormix_service.routes import models, queries
from arbormix_service.settings import Settings
from arbormix_worker.models import distribution as results
from arbormix_worker.models.model import Model as StoredModel

MEAN, SD = np.array([10.0, 20.0]), np.array([1.0, 2.0])
ROWS = pd.DataFrame({"x": [np.nan, 10.5, 1e6], "mean": [21.0, np.nan, np.nan]}, ["a", "b", "c"])


class IndependentNormals:
    """Calibration doubles the spread, and a reading is wild past 1,000."""

    nbytes = 0

    def marginals(self, evidence, targets=None):
        at, gaps = slice(None) if targets is None else targets, np.isnan(evidence)
        return results.Moments(np.where(gaps, MEAN, evidence)[at], (SD * gaps)[at], {"sweeps": 1})

    def joint(self, targets, evidence):
        mean, sd, _ = self.marginals(evidence, targets)
        return results.JointMoments(mean, np.diag(sd**2))

    def wild_readings(self, rows):
        return np.argwhere(rows > 1000).astype(np.int32)

    def impute(self, rows, *, robust):
        wild = self.wild_readings(rows) if robust else None
        return results.Filled(np.where(np.isnan(rows), MEAN, rows), wild)

    def intervals(self, rows, level, *, robust, calibrated):
        centre, wild = self.impute(rows, robust=robust)
        reach = norm.interval(level)[1] * SD * np.isnan(rows) * (1 + calibrated)
        return results.Intervals(centre - reach, centre + reach, wild)

    def total(self, weights, evidence, level, *, calibrated):
        mean, sd, _ = self.marginals(evidence)
        moments = weights @ mean, np.linalg.norm(weights * sd) * (1 + calibrated)
        return results.Total(*moments, *norm.interval(level, *moments))

    def most_probable(self, evidence):
        return results.Assignment(self.marginals(evidence).mean, -1.5, True)


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    stored = StoredModel(Variables(pd.Index(ROWS.columns)), IndependentNormals())
    app = FastAPI()
    app.state.settings = Settings(data_dir=tmp_path_factory.mktemp("continuous"))
    app.state.settings.folder.spool.mkdir(parents=True, exist_ok=True)
    app.state.model_cache, app.state.lanes = ModelCache(lambda _: stored, 0), Lanes()
    for router in (models.router, queries.router):
        app.include_router(router, prefix="/v1")
    with TestClient(app) as web:
        yield web


@pytest.fixture
def model(web):
    transport = Transport("http://testserver", None)
    transport._http = web
    return Model(transport, ModelRecord(id="m", kind="continuous", n_variables=2, method="none"))


def test_marginals_and_joint(model):
    found = model.marginals({"x": 12})
    assert found.to_dict("list") == {"variable": ["x", "mean"], "mean": [12, 20], "sd": [0, 2]}
    assert found.attrs["report"] == {"sweeps": 1}
    joint = model.joint(["mean", "x"])
    assert joint.columns.tolist() == ["variable", "mean_", "x", "mean"]
    assert joint.to_numpy().tolist() == [["x", 10, 1, 0], ["mean", 20, 0, 4]]
    assert model.most_probable({"x": 0.1}).assignment == {"x": 0.1, "mean": 20}


def test_bounded_readings_are_reported_across_pieces(model, monkeypatch):
    monkeypatch.setattr(base, "PIECE_CELLS", 2)
    monkeypatch.setattr(base, "_SHORT_BYTES", 2)
    filled = model.impute(ROWS)
    assert filled.equals(ROWS.fillna({"x": 10, "mean": 20}))
    assert filled.attrs["bounded"] == model.intervals(ROWS)[0].attrs["bounded"] == [("c", "x")]
    assert model.impute(ROWS, robust=False).attrs["bounded"] == []


def test_intervals_and_total_take_their_options(model):
    lower, upper = model.intervals(ROWS, 0.5, calibrated=False)
    assert (lower.x["a"], upper.x["a"]) == pytest.approx(norm.interval(0.5, 10, 1))
    assert model.intervals(ROWS)[1].x["a"] == pytest.approx(norm.interval(0.9, 10, 2)[1])
    total = model.total({"x": 2, "mean": -1}, {"x": 11}, 0.8, calibrated=False)
    assert list(vars(total).values())[:4] == pytest.approx([2, 2, *norm.interval(0.8, 2, 2)])
    assert model.total(["x", "mean"]).mean == 30


def test_json(web):
    reply = web.post("/v1/models/m/intervals", json={"rows": [{"x": 5000, "mean": 1}]}).json()
    row = {"x": 5000, "mean": 1}
    assert reply == {"lower": [row], "upper": [row], "bounded": [[0, "x"]]}
    total = web.post("/v1/models/m/total", json={"weights": {"x": 3}, "calibrated": False}).json()
    assert (total["mean"], total["sd"]) == (30, 3)


def test_commands(model, monkeypatch, capsys, tmp_path):
    client = SimpleNamespace(model=lambda _: model)
    monkeypatch.setattr(query, "connect", lambda _: nullcontext(client))
    main(["query", "m", "total", "--weights", "x=2", "mean=0.5", "--json"])
    assert json.loads(capsys.readouterr().out)["mean"] == 30
    ROWS.to_csv(path := tmp_path / "rows.csv", index_label="id")
    main(["query", "m", "intervals", "--rows", str(path), "--json"])
    out, err = capsys.readouterr()
    assert json.loads(out)[1] == {"row": "a", "variable": "mean", "lower": 21, "upper": 21}
    assert "('c', 'x')" in err
