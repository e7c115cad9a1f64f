"""A whole model as a .zip: `model.json`, and a folder of .npy arrays for each distribution.

An archive comes from outside, so nothing in it is trusted, unpickled or extracted to a path.
"""

import math
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Annotated, Self
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import pandas as pd
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)
from pydantic_core import to_json

from arbormix.errors import InvalidInputError, LimitError
from arbormix.variables import MAX_STATES, Domain, Variables
from arbormix_worker.arrays import Array
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.layouts import LAYOUTS
from arbormix_worker.models.model import Model

ARCHIVE_VERSION = 1

_MANIFEST = "model.json"
_MAIN = "model"
_MOST_INFO_BYTES = 1 << 20
_BYTES_A_JSON_BYTE = 16
"""About what a byte of JSON costs as Python objects."""

_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(KeyError, ValueError, TypeError, TokenError, SyntaxError),
)


class _Manifest(BaseModel):
    """`layouts` names the layout of the model and of each of its baselines."""

    model_config = ConfigDict(allow_inf_nan=False)

    version: int
    layouts: dict[Annotated[str, Field(pattern="^[a-z_]{1,32}$")], str] = Field(max_length=16)
    info: dict[str, JsonValue]
    names: Annotated[list[str], Field(fail_fast=True)] = Field(min_length=1)
    domains: Annotated[tuple[Domain, ...], Field(fail_fast=True)]
    domain_of: Annotated[list[Annotated[int, Field(ge=0)]], Field(fail_fast=True)] | None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.names)) < len(self.names):
            raise ValueError("names must differ")
        if len(to_json(self.info)) > _MOST_INFO_BYTES:
            raise ValueError(f"info may take {_MOST_INFO_BYTES:,} bytes")
        if self.domain_of is not None and (
            len(self.domain_of) != len(self.names) or max(self.domain_of) >= len(self.domains)
        ):
            raise ValueError("domain_of must give each variable one of the domains")
        for domain in self.domains:
            _check_domain(domain)
        return self

    def variables(self) -> Variables:
        names = pd.Index(self.names, dtype=str)
        if self.domain_of is None:
            return Variables(names)
        return Variables(names, self.domains, np.array(self.domain_of, np.int32))


class _Version(BaseModel):
    version: int


def write_archive(path: Path, model: Model) -> None:
    variables, distributions = model.variables, {_MAIN: model.distribution, **model.baselines}
    manifest = _Manifest.model_construct(
        version=ARCHIVE_VERSION,
        layouts={name: each.layout for name, each in distributions.items()},
        info=dict(model.info),
        names=variables.names.tolist(),
        domains=variables.domains,
        domain_of=None if variables.domain_of is None else variables.domain_of.tolist(),
    )
    with new_zip(path) as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json())
        for folder, distribution in distributions.items():
            for name, array in distribution.to_arrays().items():
                with archive.open(f"{folder}/{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


def new_zip(path: Path) -> ZipFile:
    return ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1)


def read_archive(path: Path, most_bytes: int) -> Model:
    """The model, if it is sound and would take at most `most_bytes` of memory to read."""
    try:
        with ZipFile(path) as archive:
            _check_size(archive, most_bytes)
            manifest = _read_manifest(archive)
            variables = manifest.variables()
            distributions = {
                folder: _read_distribution(archive, folder, layout, variables)
                for folder, layout in manifest.layouts.items()
            }
        return Model(variables, distributions.pop(_MAIN), manifest.info, distributions)
    except _DAMAGE as error:
        raise InvalidInputError(
            f"cannot import the file, which must be a .zip as export wrote it: {_cause(error)}"
        ) from error


def _check_size(archive: ZipFile, most_bytes: int) -> None:
    """No member is read past its declared size, so that size can be relied on."""
    size = sum(member.file_size for member in archive.infolist())
    size += _BYTES_A_JSON_BYTE * archive.getinfo(_MANIFEST).file_size
    if size > most_bytes:
        raise LimitError(
            f"the model would take {size:,} bytes of memory, and the limit is {most_bytes:,} "
            "(ARBORMIX_MODEL_CACHE_BYTES)"
        )
    # The other methods unpack a whole block at once, whatever size was declared.
    if any(member.compress_type > ZIP_DEFLATED for member in archive.infolist()):
        raise ValueError("its members must be stored or deflated")


def _read_manifest(archive: ZipFile) -> _Manifest:
    with archive.open(_MANIFEST) as member:
        text = member.read(archive.getinfo(_MANIFEST).file_size)
    if (version := _Version.model_validate_json(text).version) > ARCHIVE_VERSION:
        raise ValueError(f"it has version {version}, past {ARCHIVE_VERSION}; upgrade Arbormix")
    return _Manifest.model_validate_json(text)


def _read_distribution(
    archive: ZipFile, folder: str, layout: str, variables: Variables
) -> Distribution:
    if layout not in LAYOUTS:
        raise ValueError(f"it has the unknown layout {layout[:40]!r}; upgrade Arbormix")
    arrays = {
        Path(member.filename).stem: _read_array(archive, member)
        for member in archive.infolist()
        if member.filename.startswith(f"{folder}/") and not member.is_dir()
    }
    n_states = variables.n_states if variables.kind == "discrete" else None
    LAYOUTS[layout].check_arrays(arrays, len(variables), n_states)
    return LAYOUTS[layout].from_arrays(arrays)


def _read_array(archive: ZipFile, member: ZipInfo) -> Array:
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        declared = file.tell() + math.prod(shape) * dtype.itemsize
        if dtype.kind not in "biuf" or declared != member.file_size:
            raise ValueError(f"{member.filename[:80]!r} is not a whole array of numbers")
        file.seek(0)
        return np.ascontiguousarray(np.lib.format.read_array(file, allow_pickle=False))


def _check_domain(domain: Domain) -> None:
    distinct = {(type(state), state) for state in domain.states}
    if not 0 < len(distinct) == len(domain.states) <= MAX_STATES:
        raise ValueError(f"a variable must have from 1 to {MAX_STATES} states, all different")
    if domain.cuts is None:
        return
    if len(domain.cuts) != len(domain.states) - 1 or list(domain.cuts) != sorted(domain.cuts):
        raise ValueError("cuts must rise, and be one fewer than the states")
    if any(isinstance(state, str) for state in domain.states):
        raise ValueError("the states of a binned variable must be numbers")


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    fault = error.errors()[0]
    return f"{'.'.join(map(str, (_MANIFEST, *fault['loc'][:1])))}: {fault['msg']}"
