"""The JSON replies, as the OpenAPI schema describes them."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from arbormix.solvers import Diagnosis
from arbormix.variables import State

Number = float | Literal["Infinity", "-Infinity"]
Row = dict[str, State]


class OfRows(BaseModel):
    labels: list[State | None] | None = Field(None, description="The labels of a file's rows")


class OfMeasuredRows(OfRows):
    bounded: list[tuple[State | None, str]] = Field(
        description="The row and variable of each wild reading whose influence was cut"
    )


class LogLikelihoods(OfRows):
    log_likelihood: list[Number]


class FilledRows(OfMeasuredRows):
    rows: list[Row]


class IntervalEnds(OfMeasuredRows):
    lower: list[dict[str, Number]]
    upper: list[dict[str, Number]]


class Surprises(OfMeasuredRows):
    surprise: list[dict[str, Number | None]]


class StateProbability(BaseModel):
    variable: str
    state: State
    probability: float


class MeanAndSd(BaseModel):
    variable: str
    mean: float
    sd: float


class Posteriors(BaseModel):
    marginals: list[StateProbability] | list[MeanAndSd]
    report: dict[str, Any] | None = Field(None, description="How a solver reached them")


class JointTable(BaseModel):
    joint: list[Row] = Field(
        description="Each target's state and `probability`; or `variable`, `mean` and covariances"
    )


class SampledRows(BaseModel):
    rows: list[Row]


class Edge(BaseModel):
    source: str
    target: str
    weight: Number = Field(description="Mutual information, in nats")
    support: float = Field(description="The mixture weight of the trees that hold the edge")


class EdgeTable(BaseModel):
    edges: list[Edge]


class Diagnosed(BaseModel):
    diagnosis: Diagnosis


class Walks(BaseModel):
    length: int
    walk_sum: float = Field(description="Of the walks of this length")
    total: float = Field(description="Of the walks up to this length")
    bound: float = Field(description="On what all longer walks add")


class WalkSums(BaseModel):
    walks: list[Walks]
    covariance: float


class Scores(BaseModel):
    scores: dict[str, dict[str, Number | None]] = Field(
        description="The measures of `model` and of each baseline"
    )
    summary: str
    n_rows: int
