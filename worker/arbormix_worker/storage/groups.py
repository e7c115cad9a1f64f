"""Zarr groups that are versioned, checksummed and durable.

A group is written once, under a fresh URL, and never changed. A URL is a local path or
`s3://bucket/key`; credentials come from each process's environment and never from the URL.
"""

import math
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
import zarr
from zarr.abc.store import ByteRequest, Store
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from arbormix.errors import StorageError
from arbormix_worker.arrays import Array

FORMAT_VERSION = 1
CHUNK_BYTES = 1 << 22

_MARK = "mark"
_SMALL_BYTES = 1 << 18


class _WholeStore(WrapperStore[Store]):
    """Refuses a missing chunk, which Zarr would read as zeros."""

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        value = await self._store.get(key, prototype, byte_range)
        if value is None and "/c/" in key:
            raise FileNotFoundError(f"chunk {key} is missing")
        return value


def _store(url: str, *, read_only: bool) -> Store:
    if "://" in url:
        return FsspecStore.from_url(url, read_only=read_only)
    return LocalStore(url, read_only=read_only)


@contextmanager
def _reaching() -> Iterator[None]:
    """Tell a store that is out of reach from one that is damaged or full."""
    try:
        yield
    except Exception as error:
        of_s3 = type(error).__module__.startswith(("botocore", "aiobotocore"))  # Optional packages.
        if of_s3 or isinstance(error, PermissionError | ConnectionError):
            raise StorageError(f"cannot reach the store: {error}") from error
        raise


@contextmanager
def _changing() -> Iterator[None]:
    try:
        with _reaching():
            yield
    except OSError as error:
        raise StorageError(f"cannot write to the store: {error.strerror or error}") from error


@contextmanager
def writing(url: str, attributes: Mapping[str, Any]) -> Iterator[zarr.Group]:
    """A new group, which is on stable storage when the block ends."""
    with _changing():
        yield zarr.create_group(
            _store(url, read_only=False),
            overwrite=True,
            attributes={"format_version": FORMAT_VERSION, **attributes},
        )
        if "://" not in url:
            _sync(Path(url))


@contextmanager
def reading(url: str) -> Iterator[zarr.Group]:
    """A stored group. Damage that is met within the block raises `StorageError`."""
    name = url.rsplit("/", 1)[-1]
    try:
        with _reaching():
            group = zarr.open_group(
                _WholeStore(_store(url, read_only=True)), mode="r", zarr_format=3
            )
            version: Any = group.attrs["format_version"]
            check_format(name, version, FORMAT_VERSION)
            yield group
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise StorageError(f"{name} is damaged; restore it from a backup ({error})") from error


def check_format(name: str, version: int, newest: int) -> None:
    if version > newest:
        raise StorageError(
            f"{name} has format version {version}, and this Arbormix reads up to {newest}; "
            "upgrade Arbormix"
        )


def remove(url: str) -> None:
    """Remove whatever is at or under `url`."""
    with _changing(), suppress(FileNotFoundError):
        files, path = fsspec.url_to_fs(url, use_listings_cache=False)
        files.rm(path, recursive=True)


def mark_store(url: str) -> None:
    """Leave a group by which a worker can tell that it sees the same store."""
    if not is_marked(url):
        with writing(f"{url}/{_MARK}", {}):
            pass


def is_marked(url: str) -> bool:
    with suppress(StorageError), reading(f"{url}/{_MARK}"):
        return True
    return False


def create_array(
    group: zarr.Group, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> "zarr.Array[Any]":
    """An empty array, chunked along its first axis."""
    slice_bytes = max(1, dtype.itemsize * int(np.prod(shape[1:])))
    chunk = (min(shape[0], CHUNK_BYTES // slice_bytes), *shape[1:])
    return group.create_array(
        name,
        shape=shape,
        dtype=str if dtype.kind in "OT" else dtype,
        chunks=tuple(max(1, length) for length in chunk),
        compressors=[BloscCodec(cname="lz4", clevel=1), Crc32cCodec()],
        config={"write_empty_chunks": True},
    )


def write_arrays(group: zarr.Group, arrays: Mapping[str, Array]) -> None:
    """Store arrays of one or more dimensions."""
    for name, array in arrays.items():
        create_array(group, name, array.shape, array.dtype)[...] = array


def read_array(group: zarr.Group, name: str, part: slice = slice(None)) -> Array:
    array: Any = group[name]
    return np.ascontiguousarray(array[part])


def write_bundle(
    parent: zarr.Group, name: str, arrays: Mapping[str, Array], attributes: Mapping[str, Any]
) -> None:
    """Store numeric arrays that are always read together, as a subgroup.

    Any Zarr array costs milliseconds, so the small ones are laid end to end in one array of bytes.
    """
    small = {key: array for key, array in arrays.items() if array.nbytes <= _SMALL_BYTES}
    large = {key: array for key, array in arrays.items() if key not in small}
    layouts = [[key, array.dtype.str, array.shape] for key, array in small.items()]
    joined = np.frombuffer(b"".join(array.tobytes() for array in small.values()), np.uint8)
    group = parent.create_group(
        name, attributes={**attributes, "small": layouts, "large": [*large]}
    )
    write_arrays(group, {**large, "_small": joined})


def read_bundle(parent: zarr.Group, name: str) -> tuple[dict[str, Array], Mapping[str, Any]]:
    """The arrays and attributes of a bundle. A lost array is an error, even an optional one."""
    group: Any = parent[name]
    arrays = {key: read_array(group, key) for key in group.attrs["large"]}
    joined, offset = read_array(group, "_small"), 0
    for key, dtype, shape in group.attrs["small"]:
        arrays[key] = np.frombuffer(joined, dtype, math.prod(shape), offset).reshape(shape).copy()
        offset += arrays[key].nbytes
    return arrays, group.attrs


def _sync(folder: Path) -> None:
    # Calls that overlap share one commit of the file system's journal.
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(_sync_one, [*folder.rglob("*"), folder, folder.parent]))


def _sync_one(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
