"""The finished stages of a running job, from which it resumes after a failure."""

import uuid
from collections.abc import Mapping

import fsspec

from arbormix_worker.arrays import Array
from arbormix_worker.storage.groups import read_array, reading, write_arrays, writing

_MARK = ".whole"


def write_stage(scratch_url: str, name: str, arrays: Mapping[str, Array]) -> None:
    # An abandoned task may still be writing, so each attempt has a group of its own.
    url = f"{scratch_url}/{name}.{uuid.uuid4().hex}"
    with writing(url, {}) as group:
        write_arrays(group, arrays)
    with writing(url + _MARK, {}):
        pass


def whole_stages(scratch_url: str) -> dict[str, str]:
    """The URL of each stage that was written to its end."""
    system, path = fsspec.url_to_fs(scratch_url, use_listings_cache=False)
    entries = system.ls(path, detail=False) if system.exists(path) else []
    groups = [
        entry.rsplit("/", 1)[-1].removesuffix(_MARK) for entry in entries if entry.endswith(_MARK)
    ]
    return {group.split(".")[0]: f"{scratch_url}/{group}" for group in groups}


def read_stage(url: str) -> dict[str, Array]:
    with reading(url) as group:
        return {name: read_array(group, name) for name in group.array_keys()}
