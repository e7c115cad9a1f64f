"""Datasets through the client and plain HTTP."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import arbormix
from tests.service.tables import chain

CSV = b"a,b\n0,x\n1,y\n0,y\n"


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3),
        pd.Index(["p", "q", "r"], name="sample"),
        pd.date_range("2020-03-29 01:00", periods=3, freq="h", tz="Europe/Paris", name="time"),
    ],
)
def test_a_frame_comes_back_as_it_went(client, index):
    columns = {"n": [3, 1, 3], "word": ["1", "b", "b"], "flag": [True, False, True]}
    frame = pd.DataFrame(columns, index)
    dataset = client.dataset(client.upload(frame, name="mixed").id)
    assert (dataset.name, dataset.kind, dataset.n_rows) == ("mixed", "discrete", 3)
    assert dataset.variables == ["n", "word", "flag"]
    assert_frame_equal(dataset.head(10), frame, check_dtype=False, check_freq=False)
    assert dataset.head(0).shape == (0, 3)


def test_head_keeps_every_bit_and_gap_of_continuous_values(client):
    values = np.random.default_rng(0).normal(size=(40, 3))
    values[1, 2] = np.nan
    np.testing.assert_array_equal(client.upload(values).head(2), values[:2])


def test_a_deleted_dataset_leaves_no_files_and_keeps_its_models(client, data_dir):
    dataset = client.upload(chain(50, 3))
    model = client.learn(dataset, "chow_liu")
    dataset.delete()
    assert not (data_dir / "store" / "datasets" / dataset.id).exists()
    assert len(model.edges()) == 2
    with pytest.raises(arbormix.NotFoundError, match=dataset.id):
        dataset.delete()


@pytest.mark.parametrize("body", [b"", b"a,b\n1,2\n1,2,3,4\n1,0\n", b"\x1f\x8b not gzip"])
def test_a_bad_file_is_refused_and_leaves_nothing(http, data_dir, body):
    before = set(data_dir.glob("store/datasets/*"))
    reply = http.post("/v1/datasets", content=body)
    assert (reply.status_code, reply.json()["error"]) == (422, "InvalidInputError")
    assert set(data_dir.glob("store/datasets/*")) == before


def test_an_unknown_option_is_named(client, http):
    with pytest.raises(arbormix.InvalidInputError, match="sep: no such option"):
        client.upload(chain(5, 2), sep=";")
    assert http.post("/v1/datasets?sep=;", content=CSV).json()["detail"] == "sep: no such option"


def test_pages_cover_the_list_once(client, http):
    made = [http.post("/v1/datasets", content=CSV).json()["id"] for _ in range(3)]
    seen, after = [], 0
    while after is not None:
        page = http.get("/v1/datasets", params={"after": after, "limit": 2}).json()
        seen += [item["id"] for item in page["items"]]
        after = page["next"]
    assert seen == [dataset.id for dataset in client.datasets()]
    assert seen[-3:] == made


@pytest.mark.parametrize("id", ["", "..", "../jobs", "a?b", "0" * 16])
def test_an_id_cannot_reach_another_route(client, id):
    with pytest.raises(arbormix.NotFoundError, match="no dataset has the id"):
        client.dataset(id)


def remove(chunk):
    chunk.unlink()


def flip_a_bit(chunk):
    data = bytearray(chunk.read_bytes())
    data[len(data) // 2] ^= 1
    chunk.write_bytes(data)


def truncate(chunk):
    chunk.write_bytes(b"")


@pytest.mark.parametrize("damage", [remove, flip_a_bit, truncate])
def test_a_damaged_chunk_is_an_error_and_never_data(client, data_dir, damage):
    dataset = client.upload(chain(50, 3))
    damage(data_dir / "store" / "datasets" / dataset.id / "values" / "c" / "0" / "0")
    with pytest.raises(arbormix.StorageError, match=f"{dataset.id} is damaged"):
        dataset.head()
    job = client.submit(dataset, "chow_liu")
    with pytest.raises(arbormix.StorageError, match=f"{dataset.id} is damaged"):
        job.result()
    assert job.state == "failed"
    dataset.delete()
