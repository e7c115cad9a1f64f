"""Bundles of arrays in a stored group."""

import shutil

import numpy as np
import pytest

from arbormix.errors import StorageError
from arbormix_worker.storage.groups import read_bundle, reading, write_bundle, writing

ARRAYS = {
    "odd": np.arange(3, dtype=np.uint8),
    "transposed": np.arange(6.0).reshape(2, 3).T,
    "empty": np.zeros((0, 4), np.int32),
    "flags": np.array([True, False]),
    "large": np.arange(100_000),
}


@pytest.mark.parametrize("names", [list(ARRAYS), ["large"], ["empty"]])
def test_a_bundle_comes_back_as_it_went(tmp_path, names):
    with writing(str(tmp_path), {}) as group:
        write_bundle(group, "bundle", {name: ARRAYS[name] for name in names}, {"note": 1})
    with reading(str(tmp_path)) as group:
        arrays, attributes = read_bundle(group, "bundle")
    assert (arrays.keys(), attributes["note"]) == (set(names), 1)
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)
        assert array.flags.carray


def test_a_lost_array_is_an_error(tmp_path):
    with writing(str(tmp_path), {}) as group:
        write_bundle(group, "bundle", ARRAYS, {})
    shutil.rmtree(tmp_path / "bundle" / "large")
    with pytest.raises(StorageError, match="damaged"), reading(str(tmp_path)) as group:
        read_bundle(group, "bundle")
