"""Stores that each format version wrote still open, and a newer one is refused."""

import json
import tarfile

import pytest

import arbormix
from arbormix_worker.storage.groups import FORMAT_VERSION
from tests.service.tables import chain
from tests.service.write_store import STORES, answers


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store_of_each_format_gives_the_answers_that_it_gave(version, tmp_path):
    with tarfile.open(STORES / f"format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "answers.json").read_text())
    with arbormix.local(tmp_path, workers=1) as client:
        found = answers(client)
    scores = {id: pytest.approx(values) for id, values in expected["scores"].items()}
    assert scores
    assert found == expected | {"scores": scores}


def test_a_newer_format_is_refused(client, data_dir):
    dataset = client.upload(chain(10, 3))
    path = data_dir / "store" / "datasets" / dataset.id / "zarr.json"
    metadata = json.loads(path.read_text())
    metadata["attributes"]["format_version"] = FORMAT_VERSION + 1
    path.write_text(json.dumps(metadata))
    with pytest.raises(arbormix.StorageError, match="upgrade Arbormix"):
        client.submit(dataset, "chow_liu")
    dataset.delete()
