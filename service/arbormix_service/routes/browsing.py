"""Small replies about large things, for the console and for notebooks."""

from itertools import islice
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from arbormix.coding import Coder
from arbormix.dataset import Preview
from arbormix.pictures.marks import Picture
from arbormix.pictures.scores import draw_scores
from arbormix.schemas import METHODS
from arbormix.variables import Variables
from arbormix_service.dependencies import CatalogueDep
from arbormix_service.routes.datasets import StoredHeader
from arbormix_service.routes.models import CacheDep
from arbormix_worker.storage.datasets import read_dataset_variables, read_head

router = APIRouter(tags=["browsing"])

PREVIEW_ROWS, PREVIEW_VARIABLES = 6, 10
_MOST_SCORES = 32


class Matches(BaseModel):
    names: list[str]
    count: int = Field(description="Of all the names that match")


class MethodDescription(BaseModel):
    name: str
    description: str
    kinds: tuple[str, ...] = Field(description="The kinds of table that it learns from")
    options: dict[str, Any] = Field(description="The JSON Schema of each option")


class ScoresToDraw(BaseModel):
    """The reply of `evaluate`."""

    scores: dict[str, Annotated[dict[str, float | None], Field(max_length=_MOST_SCORES)]] = Field(
        max_length=_MOST_SCORES
    )


@router.get("/methods")
def list_methods() -> list[MethodDescription]:
    """The learning methods and their options."""
    schemas = [method.model_json_schema() for method in METHODS]
    return [
        MethodDescription(
            name=schema["properties"].pop("method")["const"],
            description=schema["description"],
            kinds=method.kinds,
            options=schema["properties"],
        )
        for method, schema in zip(METHODS, schemas, strict=True)
    ]


@router.get("/datasets/{id}/preview")
def preview_dataset(id: str, header: StoredHeader, catalogue: CatalogueDep) -> Preview:
    """The report in words, and the first rows of the first variables."""
    whole, first = read_dataset_variables(header), slice(PREVIEW_VARIABLES)
    domain_of = None if whole.domain_of is None else whole.domain_of[first]
    variables = Variables(whole.names[first], whole.domains, domain_of)
    matrix, labels = read_head(header._replace(n_variables=len(variables)), PREVIEW_ROWS)
    values = Coder(variables).values(matrix[:, first]).tolist()
    size, *lines = str(catalogue.datasets.get(id).report).split("\n")
    return Preview(
        facts=[("size", size), *(line.partition(": ")[::2] for line in lines)],
        header=["" if labels is None else _cell(labels.name), *variables.names],
        rows=[
            [_cell(label), *map(_cell, row)]
            for label, row in zip(
                range(len(values)) if labels is None else labels, values, strict=True
            )
        ],
    )


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.8g}" if isinstance(value, float) else str(value)


@router.get("/models/{id}/search")
def search_variables(
    id: str,
    cache: CacheDep,
    text: Annotated[str, Query(max_length=1000, description="Part of a name, in any case")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
) -> Matches:
    """The variables whose names hold a text: that very name first, then those that start so."""
    names = cache.get(id).model.variables.names
    names = names[names.str.contains(text, case=False, regex=False)]
    ranks = names == text, names.str.lower().str.startswith(text.lower()), np.ones(len(names), bool)
    places = dict.fromkeys(place for rank in ranks for place in np.flatnonzero(rank)[:limit])
    return Matches(names=[names[place] for place in islice(places, limit)], count=len(names))


@router.post("/pictures/scores")
def picture_scores(evaluation: ScoresToDraw) -> Picture:
    """The picture of an evaluation."""
    return draw_scores(
        {
            name: {measure: value for measure, value in scores.items() if value is not None}
            for name, scores in evaluation.scores.items()
        }
    )
