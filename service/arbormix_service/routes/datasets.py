"""Datasets: upload, inspect, list and delete."""

import logging
from typing import Annotated, Any

import anyio
import pandas as pd
from fastapi import APIRouter, Depends, Query, Request

from arbormix.coding import Coder
from arbormix.errors import LimitError
from arbormix.reading import UploadOptions
from arbormix.schemas import DatasetRecord, Head, Page
from arbormix.wire import VariablesDocument
from arbormix_service import intake
from arbormix_service.dependencies import (
    FILE_BODY,
    CatalogueDep,
    IdempotencyKey,
    Paging,
    RunnerDep,
    ScratchFolder,
    SettingsDep,
    spool,
)
from arbormix_worker.storage.datasets import (
    DatasetHeader,
    read_dataset_variables,
    read_head,
    read_header,
)

logger = logging.getLogger(__name__)
router = APIRouter(prefix="/datasets", tags=["datasets"])

MOST_HEAD_CELLS = 20_000_000

_READERS = anyio.CapacityLimiter(2)
"""Reading a table takes memory, so further uploads wait their turn on disk."""


def _header(id: str, catalogue: CatalogueDep) -> DatasetHeader:
    return read_header(catalogue.datasets.url(catalogue.datasets.get(id).id))


StoredHeader = Annotated[DatasetHeader, Depends(_header)]


@router.post("", status_code=201, openapi_extra=FILE_BODY)
async def upload_dataset(
    request: Request,
    options: Annotated[UploadOptions, Query()],
    folder: ScratchFolder,
    catalogue: CatalogueDep,
    settings: SettingsDep,
    key: IdempotencyKey = None,
) -> DatasetRecord:
    """Store the table that is the body. Its format is found from its bytes."""
    path = await spool(request, folder)  # Only now, so that a bad option is refused at once.

    def write(id: str, url: str) -> DatasetRecord:
        header, report = intake.ingest(path, url, options, settings.limits)
        logger.info("dataset %s: %d rows x %d variables", id, header.n_rows, header.n_variables)
        return DatasetRecord(
            id=id,
            name=options.name,
            kind=header.kind,
            n_rows=header.n_rows,
            n_variables=header.n_variables,
            report=report,
        )

    return await anyio.to_thread.run_sync(catalogue.datasets.create, write, key, limiter=_READERS)


@router.get("")
def list_datasets(paging: Paging, catalogue: CatalogueDep) -> Page[DatasetRecord]:
    return catalogue.datasets.page(paging.after, paging.limit)


@router.get("/{id}")
def get_dataset(id: str, catalogue: CatalogueDep) -> DatasetRecord:
    return catalogue.datasets.get(id)


@router.get("/{id}/variables")
def get_dataset_variables(header: StoredHeader) -> VariablesDocument:
    """The names of the variables, and the states of discrete ones."""
    return VariablesDocument.of(read_dataset_variables(header))


@router.get("/{id}/head")
def get_dataset_head(header: StoredHeader, n: Annotated[int, Query(ge=0)] = 5) -> Head:
    """The first `n` rows, as they are stored."""
    n = min(n, header.n_rows)
    if n * header.n_variables > MOST_HEAD_CELLS:
        most = MOST_HEAD_CELLS // header.n_variables
        raise LimitError(f"head gives at most {most:,} rows of {header.n_variables:,} variables")
    matrix, labels = read_head(header, n)
    return Head.model_construct(
        rows=Coder(read_dataset_variables(header)).values(matrix).tolist(),
        labels=None if labels is None else list(map(_plain_label, labels.tolist())),
        label_name=None if labels is None else labels.name,
        label_type=None if labels is None else str(labels.dtype),
    )


def _plain_label(label: Any) -> Any:
    if pd.isna(label):
        return None
    return label.isoformat() if isinstance(label, pd.Timestamp) else label


@router.delete("/{id}", status_code=204)
def delete_dataset(id: str, runner: RunnerDep) -> None:
    """Refused while a job uses the dataset. Its models stay."""
    runner.delete_dataset(id)
