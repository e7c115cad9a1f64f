"""Jobs: submit, watch, cancel, list and delete."""

from collections.abc import AsyncIterable
from functools import reduce
from operator import or_
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.sse import EventSourceResponse
from pydantic import Field, RootModel, create_model, model_validator
from pydantic_core import from_json

from arbormix.methods import Options
from arbormix.schemas import METHODS, JobRecord, Page, parse_method
from arbormix_service.dependencies import CatalogueDep, IdempotencyKey, Paging, RunnerDep
from arbormix_service.live_job import LiveJob

router = APIRouter(prefix="/jobs", tags=["jobs"])


def _with_dataset(options: type[Options]) -> type[Options]:
    dataset = (str, Field(max_length=64, pattern=r"^\w+$", description="A dataset's id"))
    name = f"{options.__name__}Job"
    return create_model(name, __base__=options, __doc__=options.__doc__, dataset=dataset)


_ANY_JOB: Any = reduce(or_, map(_with_dataset, METHODS))


class JobRequest(RootModel[Any]):
    """A dataset, a method, and that method's options."""

    root: _ANY_JOB = Field(discriminator="method")

    @model_validator(mode="before")
    @classmethod
    def _read(cls, body: Any) -> Any:
        if isinstance(body, bytes):  # FastAPI leaves it so if, as with `curl -d`, it is not typed.
            body = from_json(body)
        return {"method": "auto", **body} if isinstance(body, dict) else body


def _find(id: str, runner: RunnerDep) -> LiveJob:
    return runner.find(id)


FoundJob = Annotated[LiveJob, Depends(_find)]


@router.post("", status_code=202)
def submit_job(request: JobRequest, runner: RunnerDep, key: IdempotencyKey = None) -> JobRecord:
    """Queue a job that learns a model. Without a `method`, it is `auto`."""
    method = parse_method(request.root.model_dump(exclude={"dataset"}))
    return runner.submit(request.root.dataset, method, key)


@router.get("")
def list_jobs(paging: Paging, catalogue: CatalogueDep, runner: RunnerDep) -> Page[JobRecord]:
    live = {job.record.id: job.record for job in runner.live_jobs()}
    page = catalogue.jobs.page(paging.after, paging.limit)
    return Page(items=[live.get(record.id, record) for record in page.items], next=page.next)


@router.get("/{id}")
async def get_job(job: FoundJob) -> JobRecord:
    return job.record


@router.get("/{id}/events", response_class=EventSourceResponse)
async def watch_job(
    job: FoundJob, seconds: Annotated[float, Query(ge=0, le=1e9)] = 1e9
) -> AsyncIterable[JobRecord]:
    """The job's record as server-sent events, until it ends or `seconds` have passed."""
    async for record in job.watch(seconds):
        yield record


@router.post("/{id}/cancel")
def cancel_job(id: str, runner: RunnerDep) -> JobRecord:
    """Stop a job. One that has ended stays as it is."""
    return runner.cancel(id)


@router.delete("/{id}", status_code=204)
def delete_job(id: str, runner: RunnerDep) -> None:
    """Forget a job that has ended. Its model stays."""
    runner.delete_job(id)
