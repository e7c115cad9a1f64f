import io
import json
import zipfile
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from arbormix.errors import InvalidInputError, LimitError
from arbormix_worker.exchange.archive import read_archive, write_archive
from tests.queries.examples import FAIR, WEATHER, built


def npy(array):
    np.save(file := io.BytesIO(), array, allow_pickle=True)
    return file.getvalue()


@pytest.fixture
def altered(tmp_path):
    """An archive with other members (None drops one), or other fields in its manifest."""

    def alter(members=(), compression=zipfile.ZIP_DEFLATED, **fields):
        write_archive(path := tmp_path / "model.zip", WEATHER)
        with zipfile.ZipFile(path) as archive:
            contents = {name: archive.read(name) for name in archive.namelist()}
        contents["model.json"] = json.dumps(json.loads(contents["model.json"]) | fields)
        with zipfile.ZipFile(path, "w", compression) as archive:
            for name, content in (contents | dict(members)).items():
                if content is not None:
                    archive.writestr(name, content)
        return path

    return alter


def test_a_whole_model_goes_out_and_comes_back(serve, client, tmp_path):
    flat = built(dict.fromkeys("abcd", (0, 1)), [FAIR] * 4).distribution
    info = {"method": "chow_liu", "seed": 4}
    first = serve(replace(WEATHER, info=info, baselines={"independent": flat}))
    second = client.import_model(first.export(tmp_path / "v1.2.zip"))
    assert (second.method, second.info, second.name) == ("chow_liu", info, "v1.2")
    assert second.marginals({"mm": 2.0}).equals(first.marginals({"mm": 2.0}))
    rows = first.sample(50, seed=0)
    assert second.evaluate(rows).scores.equals(first.evaluate(rows).scores)
    assert second.evaluate(rows).scores.index.tolist() == ["model", "independent"]


def test_a_refused_import_stores_nothing(client, altered):
    before = len(client.models())
    with pytest.raises(InvalidInputError, match="cannot import"):
        client.import_model(altered({"model/steps.npy": npy(np.full((1, 4), 99, np.int32))}))
    assert len(client.models()) == before


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"version": 99, "names": None}, "upgrade"),
        ({"layouts": {"model": "later"}}, "upgrade"),
        ({"layouts": {"../up": "discrete"}}, "layouts"),
        ({"layouts": {}}, "model"),
        ({"names": ["a", "a", "b", "c"]}, "names must differ"),
        ({"domain_of": [0, 1, 2, 4]}, "domain_of"),
        ({"domain_of": [0, 1, 2, -1]}, "domain_of"),
        ({"domain_of": None}, ""),
        ({"domains": [{"states": [0, 0]}] * 4}, "all different"),
        ({"domains": [{"states": [0, float("nan")]}] * 4}, "domains"),
        ({"domains": [{"states": [0, 1, 2]}] * 4}, ""),
        ({"domains": [{"states": [0, 1], "cuts": [1, 2]}] * 4}, "cuts"),
        ({"members": {"model.json": None}}, "model.json"),
        ({"members": {"model.json": "{"}}, "JSON"),
        ({"members": {"model/weights.npy": None}}, ""),
        ({"members": {"model/weights.npy": npy(np.array([print]))}}, "array of numbers"),
        ({"members": {"model/weights.npy": npy(np.ones(10**4))[:200]}}, "whole array"),
        ({"compression": zipfile.ZIP_BZIP2}, "deflated"),
    ],
)
def test_an_unsound_archive_is_refused(altered, change, named):
    with pytest.raises(InvalidInputError, match=f"cannot import.*{named}"):
        read_archive(altered(**change), 10**6)


def test_an_archive_that_unpacks_too_far_is_refused(altered):
    with pytest.raises(LimitError, match="limit is 1,000,000"):
        read_archive(altered({"model/counts.npy": npy(np.zeros(10**6))}), 10**6)


def test_damage_anywhere_is_refused_or_harmless(altered):
    path, rng = altered(), np.random.default_rng(0)
    whole, n_read = path.read_bytes(), 0
    for at in rng.integers(len(whole), size=300):
        path.write_bytes(whole[:at] + rng.bytes(1) + whole[at + 1 :])
        with suppress(InvalidInputError, LimitError):
            arrays = read_archive(path, 10**6).distribution.to_arrays()
            np.testing.assert_equal(arrays, WEATHER.distribution.to_arrays())
            n_read += 1
    assert 0 < n_read < 200
