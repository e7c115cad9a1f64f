"""Models: listing, deletion, export and import."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import FileResponse

from arbormix.schemas import ModelRecord, Page
from arbormix.wire import PACKED, WARNING_HEADER, VariablesDocument
from arbormix_service.catalogue import Catalogue
from arbormix_service.dependencies import (
    FILE_BODY,
    CatalogueDep,
    IdempotencyKey,
    Paging,
    ScratchFolder,
    SettingsDep,
    SpooledBody,
)
from arbormix_service.intake.precisions import GaussianReader, GaussianUpload
from arbormix_service.model_cache import ModelCache
from arbormix_worker.exchange.archive import read_archive
from arbormix_worker.exchange.export import Format, export
from arbormix_worker.models.model import Model
from arbormix_worker.storage.models import read_model, write_model

router = APIRouter(prefix="/models", tags=["models"])


def read(catalogue: Catalogue, id: str) -> Model:
    catalogue.models.get(id)
    return read_model(catalogue.models.url(id))


async def _cache(request: Request) -> ModelCache:
    cache: ModelCache = request.app.state.model_cache
    return cache


CacheDep = Annotated[ModelCache, Depends(_cache)]
Name = Annotated[str | None, Query(max_length=200)]

_GAUSSIAN_BODY = {
    "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
    "application/json": {"schema": GaussianUpload.model_json_schema()},
    PACKED: {"schema": {"type": "string", "format": "binary"}},
}


@router.get("")
def list_models(catalogue: CatalogueDep, paging: Paging) -> Page[ModelRecord]:
    return catalogue.models.page(paging.after, paging.limit)


@router.post("", status_code=201, openapi_extra=FILE_BODY)
def import_model(
    body: SpooledBody,
    catalogue: CatalogueDep,
    settings: SettingsDep,
    key: IdempotencyKey = None,
    name: Name = None,
) -> ModelRecord:
    """Store the model in a .zip that was exported whole. The file is the body."""
    return _store(catalogue, read_archive(body, settings.model_cache_bytes), name, key)


@router.post(
    "/gaussian",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": _GAUSSIAN_BODY}},
)
def upload_gaussian(
    request: Request,
    body: SpooledBody,
    catalogue: CatalogueDep,
    settings: SettingsDep,
    key: IdempotencyKey = None,
    name: Name = None,
) -> ModelRecord:
    """Store a Gaussian given by its precision matrix. A Matrix Market file may be the body."""
    reader = GaussianReader(settings.limits, settings.model_cache_bytes, settings.max_json_bytes)
    return _store(catalogue, reader.read(body, request.headers.get("content-type", "")), name, key)


def _store(catalogue: Catalogue, model: Model, name: str | None, key: str | None) -> ModelRecord:
    def write(id: str, url: str) -> ModelRecord:
        write_model(url, model)
        return ModelRecord(
            id=id,
            name=name,
            kind=model.variables.kind,
            n_variables=len(model.variables),
            method=str(model.info.get("method", "imported")),
            info=dict(model.info),
        )

    return catalogue.models.create(write, key)


@router.get("/{id}")
def get_model(id: str, catalogue: CatalogueDep) -> ModelRecord:
    return catalogue.models.get(id)


@router.delete("/{id}", status_code=204)
def delete_model(id: str, catalogue: CatalogueDep, cache: CacheDep) -> None:
    catalogue.models.delete(id)
    cache.discard(id)


@router.get("/{id}/variables")
def get_model_variables(id: str, cache: CacheDep) -> VariablesDocument:
    """The names of the variables in order, and their states."""
    return VariablesDocument.of(cache.get(id).model.variables)


@router.get(
    "/{id}/export",
    response_class=FileResponse,
    responses={200: {"content": FILE_BODY["requestBody"]["content"]}},
)
def export_model(
    id: str,
    cache: CacheDep,
    folder: ScratchFolder,
    format: Format = "zip",
    tree: Annotated[int | None, Query(ge=0, description="One tree, counting from 0")] = None,
) -> FileResponse:
    """The model as a file. `zip` is the whole model; `bif` and `uai` hold one tree."""
    path = folder / f"model.{format}"
    warning = export(cache.get(id).model, path, format, tree)
    headers = {WARNING_HEADER: warning} if warning else None
    return FileResponse(path, 200, headers, "application/octet-stream", filename=path.name)
