"""A table that the service has stored."""

from functools import cached_property

import pandas as pd
from pydantic import BaseModel, Field

from arbormix import notebook
from arbormix.coding import Coder, objects
from arbormix.errors import ArbormixError
from arbormix.schemas import DatasetRecord, Head
from arbormix.transport import Transport
from arbormix.wire import VariablesDocument


class Preview(BaseModel):
    """A dataset's report, and the first rows of its first variables, all as text."""

    facts: list[tuple[str, str]] = Field(description="The lines of the report, with their topics")
    header: list[str]
    rows: list[list[str]] = Field(description="Each starts with its label; a gap is empty")


class Dataset:
    """`report` says how the table was read."""

    def __init__(self, transport: Transport, record: DatasetRecord) -> None:
        self._transport = transport
        self._path = f"/v1/datasets/{record.id}"
        self.record = record
        self.id = record.id
        self.name = record.name
        self.kind = record.kind
        self.n_rows = record.n_rows
        self.n_variables = record.n_variables
        self.report = record.report

    def __repr__(self) -> str:
        shape = f"{self.n_rows:,} rows x {self.n_variables:,} {self.kind} variables"
        return f"<Dataset {self.id}: {shape}>"

    def _repr_html_(self) -> str | None:
        try:
            preview = self._transport.record(Preview, "GET", f"{self._path}/preview")
        except ArbormixError:  # The client is closed, say. The notebook then shows `repr`.
            return None
        parts = notebook.facts(preview.facts), notebook.grid(preview.header, preview.rows)
        return notebook.document(f"Dataset {self.name or self.id}", *parts)

    @property
    def variables(self) -> list[str]:
        return list(self._coder.variables.names.tolist())

    def head(self, n: int = 5) -> pd.DataFrame:
        """The first rows as they are stored, indexed by the row labels."""
        head = self._transport.record(Head, "GET", f"{self._path}/head", params={"n": n})
        cells = objects(cell for row in head.rows for cell in row)
        matrix = self._coder.encode(cells.reshape(len(head.rows), self.n_variables))
        if head.labels is None:
            return self._coder.decode(matrix)
        index = pd.Index(head.labels, dtype=head.label_type, name=head.label_name)
        return self._coder.decode(matrix, index)

    def delete(self) -> None:
        """Remove the dataset. Models that were learned from it stay."""
        self._transport.request("DELETE", self._path)

    @cached_property
    def _coder(self) -> Coder:
        document = self._transport.record(VariablesDocument, "GET", f"{self._path}/variables")
        return Coder(document.variables())
