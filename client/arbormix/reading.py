"""How a table is to be read, and the report of how it was read."""

import json
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from arbormix.variables import MAX_STATES, Kind, State


def _plain(value: Any) -> Any:
    """Lists and Python scalars in place of other collections and NumPy's types."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [item.item() if isinstance(item, np.generic) else item for item in value]
    return value


def _texts(value: Any) -> list[str]:
    value = _plain(value)
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def _index(value: Any) -> list[str] | None:
    if value is None:
        return None
    return [] if _texts(value) in (["False"], ["false"]) else _texts(value)


def _long(value: Any) -> list[str] | None:
    if value is None:
        return None
    names = _texts(value)
    return names[0].split(",") if len(names) == 1 else names


def _header(value: Any) -> Any:
    # To pandas, header=0 means that there is one, so a number is not taken for a truth value.
    if str(value).lower() not in ("true", "false", "none"):
        raise ValueError("header is true or false; skip_rows passes over the lines above it")
    return value


def _delimiter(value: Any) -> Any:
    return {"tab": "\t", "\\t": "\t", "space": " ", "\\s+": " "}.get(str(value), value)


def _states(value: Any) -> Any:
    value = _plain(value)
    text = value[0] if isinstance(value, list) and len(value) == 1 else value
    return json.loads(text) if isinstance(text, str) and text[:1] in ("[", "{") else value


def _weights(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        return value[0]
    return str(value) if isinstance(value, int) else value


class ReaderOptions(BaseModel):
    """Overrides of the reader's guesses. A column is given by name, or by position from 0."""

    model_config = ConfigDict(extra="forbid")

    delimiter: Annotated[str | None, BeforeValidator(_delimiter)] = Field(
        None, pattern=r"^[\t !#-~]$", description="One character; a space means any run of blanks"
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark")
    thousands: Literal[".", ",", " ", "'", ""] | None = Field(
        None, description="The mark between groups of digits"
    )
    encoding: str | None = Field(None, description="The text encoding, such as shift_jis")
    header: Annotated[bool | None, BeforeValidator(_header)] = Field(
        None, description="Whether the first row holds the names"
    )
    skip_rows: int | None = Field(None, ge=0, description="Lines above the header to pass over")
    index: Annotated[list[str] | None, BeforeValidator(_index)] = Field(
        None, description="The columns that label the rows, or false for none"
    )
    drop: Annotated[list[str], BeforeValidator(_texts)] = Field(
        [], description="Columns to leave out"
    )
    missing: Annotated[list[str], BeforeValidator(_texts)] = Field(
        [], description="Further words or numbers that mean a gap"
    )
    sheet: str | None = Field(
        None, coerce_numbers_to_str=True, description="The sheet of a workbook, or file of a zip"
    )
    transpose: bool = Field(False, description="The file has one variable in each row")
    long: Annotated[list[str] | None, BeforeValidator(_long)] = Field(
        None, min_length=3, max_length=3, description="The time, variable and value columns"
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nones(cls, options: Any) -> Any:
        if not isinstance(options, dict):
            return options
        return {name: value for name, value in options.items() if value is not None}

    @model_validator(mode="after")
    def _consistent(self) -> "ReaderOptions":
        if self.decimal is not None and self.decimal == self.thousands:
            raise ValueError("decimal and thousands must differ")
        if self.long and (self.transpose or len(set(self.long)) < 3):
            raise ValueError("long takes three different columns, and excludes transpose")
        return self

    def bulky(self) -> dict[str, Any]:
        """The options that can outgrow a URL, and so travel at the end of the body."""
        return {}

    def to_query(self) -> dict[str, Any]:
        """The other options, as query parameters."""
        query = self.model_dump(exclude_defaults=True, exclude=set(self.bulky()))
        return query | ({"index": "false"} if self.index == [] else {})


class UploadOptions(ReaderOptions):
    """Reader options, and how the columns become variables."""

    name: str | None = Field(None, max_length=200, description="A name for the dataset")
    kind: Literal["auto", "discrete", "continuous"] = "auto"
    states: Annotated[list[State] | dict[str, list[State]] | None, BeforeValidator(_states)] = (
        Field(None, description="JSON: one list of states for all columns, or lists by name")
    )
    bins: int | None = Field(
        None, ge=2, le=MAX_STATES, description="Quantile bins for numbers in a discrete table"
    )
    weights: Annotated[str | list[float] | None, BeforeValidator(_weights)] = Field(
        None, description="The column that holds the weight of each row, or the weights"
    )

    def bulky(self) -> dict[str, Any]:
        options = {"states": self.states, "weights": self.weights}
        return {name: value for name, value in options.items() if isinstance(value, list | dict)}


class Listing(BaseModel):
    """How many there are, and the first few."""

    count: int = 0
    first: list[str] = []

    def __str__(self) -> str:
        more = self.count - len(self.first)
        return ", ".join(self.first) + (f" and {more:,} more" if more else "")


class Report(BaseModel):
    """How a table was read. `settings` holds each guess under the option that overrides it."""

    format: str
    n_rows: int
    n_variables: int
    kind: Kind
    settings: dict[str, State] = {}
    row_labels: list[str] = []
    timed: bool = False
    skipped_lines: Listing = Listing()
    gaps: int = 0
    constant_columns: Listing = Listing()
    empty_columns: Listing = Listing()
    binned_columns: Listing = Listing()
    dropped_columns: Listing = Listing()
    renamed_columns: Listing = Listing()
    notes: list[str] = []

    def __str__(self) -> str:
        share = self.gaps / (self.n_rows * self.n_variables)
        settings = "".join(f", {name}={value!r}" for name, value in self.settings.items())
        labels = ", ".join(self.row_labels) or "none"
        lines = [
            f"{self.n_rows:,} rows x {self.n_variables:,} {self.kind} variables",
            f"read as: {self.format}{settings}",
            f"row labels: {labels}" + (" (in time order)" if self.timed else ""),
            f"gaps: {self.gaps:,} ({share:.1%})",
        ]
        for name, value in self:
            if isinstance(value, Listing) and value.count:
                lines.append(f"{name.replace('_', ' ')}: {value}")
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])
