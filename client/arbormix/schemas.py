"""The records that the service keeps and sends."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Generic, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, RootModel, ValidationError

from arbormix.errors import InvalidInputError
from arbormix.methods import Method, Options
from arbormix.reading import Report
from arbormix.variables import Kind, State

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Valid = TypeVar("Valid", bound=BaseModel)

METHODS: tuple[type[Options], ...] = get_args(get_args(Method)[0])


class _AnyMethod(RootModel[Method]):
    pass


def now() -> datetime:
    return datetime.now(UTC)


def explain(faults: Sequence[Mapping[str, Any]], most: int = 5) -> str:
    """The first few of pydantic's complaints, in one line."""
    lines = []
    for fault in faults[:most]:
        place = ".".join(str(part)[:80] for part in fault["loc"])
        unknown = fault["type"] == "extra_forbidden"
        message = "no such option" if unknown else fault["msg"].removeprefix("Value error, ")
        lines.append(f"{place}: {message}" if place else message)
    return "; ".join(lines) + (f"; and {len(faults) - most:,} more" if len(faults) > most else "")


def validated(schema: type[Valid], fields: Mapping[str, Any]) -> Valid:
    """Validate with pydantic, raising `InvalidInputError`."""
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError(explain(error.errors())) from None


def parse_method(options: Mapping[str, Any]) -> Method:
    """`options` holds the method's name as well."""
    return validated(_AnyMethod, options).root


class Problem(BaseModel):
    """An RFC 9457 problem document. `error` names a class of `arbormix.errors`."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    error: str


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    created: datetime = Field(default_factory=now)


class DatasetRecord(Record):
    name: str | None
    kind: Kind
    n_rows: int
    n_variables: int
    report: Report


class Head(BaseModel):
    """The first rows of a dataset, in the order of its variables. Null is a gap."""

    rows: list[list[State | None]]
    labels: list[State | None] | None = Field(description="The row labels, if there are any")
    label_name: str | None = Field(description="The column that they came from")
    label_type: str | None = Field(description="Their pandas dtype; times are ISO 8601 text")


class ModelRecord(Record):
    """`dataset` and `job` are null for an imported model."""

    name: str | None = None
    kind: Kind
    n_variables: int
    method: str
    dataset: str | None = None
    job: str | None = None
    info: dict[str, Any] = Field(default_factory=dict)


class JobRecord(Record):
    dataset: str
    method: str
    options: dict[str, Any]
    state: JobState = "queued"
    stage: str = Field("waiting for earlier jobs", description="What it does, or waits for")
    progress: float = Field(0.0, description="From 0 to 1")
    seconds_left: float | None = None
    finished: datetime | None = None
    model: str | None = Field(None, description="The model's id, once the job has succeeded")
    problem: Problem | None = Field(None, description="Why the job ended without a model")

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")


RecordT = TypeVar("RecordT", bound=Record)


class Page(BaseModel, Generic[RecordT]):
    """Records, oldest first."""

    items: list[RecordT]
    next: int | None = Field(description="Pass it as `after` for the next page; null on the last")
