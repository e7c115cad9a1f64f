"""From a file of rows to a query's matrix."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from arbormix.coding import Coder, Unknown
from arbormix.errors import InvalidInputError
from arbormix.reading import ReaderOptions
from arbormix.variables import Variables
from arbormix_service.intake import kinds
from arbormix_service.intake.formats import read_sheet, scratch_cells
from arbormix_service.intake.labels import joined
from arbormix_service.intake.limits import Limits
from arbormix_service.intake.sheet import Request, is_among
from arbormix_service.intake.tidy import Tidy, tidy
from arbormix_worker.arrays import Array


def read_rows(
    path: Path,
    variables: Variables,
    options: ReaderOptions,
    limits: Limits,
    unknown: Unknown = "error",
) -> tuple[Array, pd.Index | None]:
    """(rows, variables) in the model's order, and the row labels. Absent variables are gaps."""
    coder = Coder(variables)
    words = {state for domain in variables.domains for state in domain.states if type(state) is str}
    known = () if variables.names[0] == "0" else variables.names  # Data can look like 0, 1, 2.
    with scratch_cells(path, limits) as cells:
        sheet = read_sheet(path, Request(options, cells, known, words, partial(_owners, variables)))
        table = tidy(sheet, options, variables.names, query=True)
        table = _by_name(table, variables)
        targets = _targets(table, coder)
        n_rows = len(table.sheet.rows)
        limits.check("piece_bytes", n_rows * len(variables) * coder.dtype.itemsize, "the query")
        if unknown == "error":
            kinds.refuse_infinite(table)
            if variables.kind == "continuous":
                kinds.refuse_strays(table, np.zeros(len(targets), bool))
        matrix = coder.blank(n_rows)
        for span, block in table.sheet.blocks(table.columns):
            values = cells.words.values(block) if table.facts["n_words"][span].any() else block
            matrix[:, targets[span]] = coder.encode(values.T, targets[span], unknown)
    return matrix, joined(table.labels)


def _owners(variables: Variables, state: str) -> pd.Index:
    has_state = np.array([state in domain.states for domain in variables.domains])
    return variables.names[has_state[variables.domain_of]]


def _targets(table: Tidy, coder: Coder) -> Array:
    try:
        return coder.indices(table.names)
    except InvalidInputError as error:
        raise InvalidInputError(
            f"{error}; drop= leaves a column out, and index= labels the rows by it"
        ) from None


def _by_name(table: Tidy, variables: Variables) -> Tidy:
    """Sets constant text aside, as a continuous upload does. Nameless columns go by order."""
    if table.sheet.names is not None:
        aside = kinds.constant_text(table) & (variables.kind == "continuous")
        return table.without(aside & ~is_among(table.names, variables.names))
    n_columns, n_variables = len(table.columns), len(variables)
    if n_columns != n_variables and not n_columns < n_variables <= table.sheet.width:
        raise InvalidInputError(
            f"the file has {n_columns:,} columns without names, and the model has "
            f"{n_variables:,} variables; add a header, or give every variable in order"
        )
    return table._replace(names=variables.names[:n_columns])
