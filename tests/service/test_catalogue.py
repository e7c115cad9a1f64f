"""The catalogue's commits and debris."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from arbormix.errors import StorageError
from arbormix.schemas import ModelRecord
from arbormix_service.catalogue import CATALOGUE_VERSION, Catalogue


@pytest.fixture
def catalogue(tmp_path):
    with closing(Catalogue(tmp_path / "catalogue", str(tmp_path))) as catalogue:
        yield catalogue


def write(id, url):
    Path(url).mkdir(parents=True)
    return ModelRecord(id=id, kind="discrete", n_variables=1, method="chow_liu")


def test_of_two_overlapping_writes_with_one_key_only_one_stands(catalogue, tmp_path):
    def overtaken(id, url):
        catalogue.models.create(write, "key")
        return write(id, url)

    record = catalogue.models.create(overtaken, "key")
    assert [path.name for path in tmp_path.glob("models/*")] == [record.id]
    assert len(catalogue.models) == 1


def test_a_sweep_spares_a_write_in_progress_and_files_it_never_listed(catalogue, tmp_path):
    def swept(id, url):
        record = write(id, url)
        catalogue.sweep()
        return record

    (tmp_path / "models" / "from-a-lost-catalogue").mkdir(parents=True)
    record = catalogue.models.create(swept)
    catalogue.sweep()
    assert {path.name for path in tmp_path.glob("models/*")} == {record.id, "from-a-lost-catalogue"}


def test_what_an_abandoned_task_writes_later_is_swept(catalogue):
    def failing(id, url):
        raise InterruptedError(url)

    with pytest.raises(InterruptedError) as caught:
        catalogue.models.create(failing)
    late = Path(caught.value.args[0])
    late.mkdir(parents=True)
    catalogue.sweep()
    assert not late.exists()


def test_a_newer_catalogue_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "catalogue")) as database:
        database.execute(f"PRAGMA user_version = {CATALOGUE_VERSION + 1}")
    with pytest.raises(StorageError, match="upgrade Arbormix"):
        Catalogue(tmp_path / "catalogue", str(tmp_path))
