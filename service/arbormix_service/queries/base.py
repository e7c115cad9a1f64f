"""The shapes of a query. Its fields are its JSON request; `queries.kinds` holds the real ones."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from arbormix import answers
from arbormix.coding import Array, Coder, Unknown, as_table, check_cells, slices
from arbormix.errors import ImpossibleEvidenceError
from arbormix.spreadsheet import WRITTEN_CELLS
from arbormix.wire import Message
from arbormix_service.queries.given import Given
from arbormix_worker.models.model import Model

PIECE_CELLS = 1 << 22
"""Rows times variables that are worked on at once."""

MAX_JSON_CELLS = 50_000_000

Document = dict[str, Any]
"""A JSON object in which a table is a DataFrame, or an iterator of its parts."""

# The coder checks values, and names the variable when it refuses one.
Value = Annotated[Any, WithJsonSchema({"type": ["number", "string", "boolean", "null"]})]

Names = Annotated[list[str], Field(fail_fast=True)]

_SHORT_BYTES = 1 << 26
"""The most bytes of a model that a short query passes over, counting one pass a row."""


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    path: ClassVar[str]
    reply: ClassVar[Any]
    """The schema of the JSON reply."""
    table: ClassVar[str | None] = None
    """The field of the JSON reply that can be had as CSV."""
    searches: ClassVar[bool] = False
    """Whether it may pass over the model many times, and so is never short."""

    def encode(self, coder: Coder) -> Given:
        """The fields that hold names and values, in indices and codes."""
        return Given(coder, self.arrays(coder))

    def arrays(self, coder: Coder) -> dict[str, Array]:
        return {}

    def is_short(self, given: Given, model_bytes: int) -> bool:
        return not self.searches and self.n_rows(given) * model_bytes <= _SHORT_BYTES

    def n_rows(self, given: Given) -> int:
        return 1

    @abstractmethod
    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        """The packed reply, in pieces whose arrays follow on from each other."""

    @abstractmethod
    def present(self, coder: Coder, reply: Message) -> Document:
        """The JSON reply."""


class OnValues(Query):
    unknown: Unknown = Field("error", description="What a value outside the states counts as")


class OnEvidence(OnValues):
    evidence: dict[str, Value] | None = Field(None, description="The observed values, by variable")

    def arrays(self, coder: Coder) -> dict[str, Array]:
        if self.evidence is None:
            return {}
        return {"evidence": coder.encode_evidence(self.evidence, self.unknown)}


class OnTargets(OnEvidence):
    targets: Names | str | None = Field(None, description="The variables to report on")

    def arrays(self, coder: Coder) -> dict[str, Array]:
        targets = {} if self.targets is None else {"targets": coder.indices(self.targets)}
        return super().arrays(coder) | targets


class OnRows(OnValues):
    keeps_readings: ClassVar[bool] = False
    """Whether the reply repeats the numbers of binned variables, which codes do not hold."""

    rows: Annotated[list[dict[str, Value] | list[Value]], Field(fail_fast=True)] | None = Field(
        None, description="Objects by variable, or lists in the model's order; null is unobserved"
    )

    def encode(self, coder: Coder) -> Given:
        if self.rows is None:
            return Given(coder, {})
        check_cells(len(self.rows), len(coder.variables), MAX_JSON_CELLS, "rows in JSON")
        # Unknown names are refused first, as a table of them all could have any size.
        coder.indices(dict.fromkeys(chain(*(row for row in self.rows if isinstance(row, dict)))))
        rows = coder.encode_rows(table := as_table(self.rows), self.unknown)
        readings = coder.readings(table) if self.keeps_readings else None
        return Given(coder, {"rows": rows}, {"readings": readings})

    def n_rows(self, given: Given) -> int:
        return given.n_rows


class OnEachRow(OnRows):
    @abstractmethod
    def answer(self, model: Model, rows: Array) -> Message:
        """The reply for some of the rows."""

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        for part in slices(given.n_rows, given.n_variables, PIECE_CELLS):
            rows = given.rows(part)
            try:
                piece = self.answer(model, rows)
            except ImpossibleEvidenceError as error:
                row = part.start + np.argmin(model.distribution.log_likelihood(rows))
                raise ImpossibleEvidenceError(
                    f"row {row}, counting from 0, is impossible: the model gives its values "
                    "probability zero; correct them, or learn with a pseudocount above 0"
                ) from error
            if "bounded" in piece:
                cells = np.empty((0, 2)) if piece["bounded"] is None else piece["bounded"]
                piece["bounded"] = cells.astype(np.int64) + np.array([part.start, 0])
            yield piece | {"n_rows": given.n_rows}


def parts(
    reply: Message, width: int, frame: Callable[[slice, pd.Index], pd.DataFrame]
) -> Iterator[pd.DataFrame]:
    """A table with the reply's rows, built by `frame(rows, their labels)` as it is written."""
    index = answers.row_index(reply)
    return (frame(part, index[part]) for part in slices(len(index), width, WRITTEN_CELLS))
