"""From an uploaded file to a stored dataset and its report."""

import tempfile
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from arbormix.errors import InvalidInputError
from arbormix.reading import Report, UploadOptions
from arbormix.variables import Variables
from arbormix_service.intake import kinds
from arbormix_service.intake.cells import WORD
from arbormix_service.intake.chronology import in_time_order, time_order
from arbormix_service.intake.domains import Codebook, declared_states
from arbormix_service.intake.doubts import doubts
from arbormix_service.intake.formats import detach_options, read_sheet, scratch_cells
from arbormix_service.intake.labels import joined
from arbormix_service.intake.limits import Limits
from arbormix_service.intake.sheet import Request, find_columns, listing
from arbormix_service.intake.tidy import Tidy, tidy
from arbormix_worker.arrays import Floats
from arbormix_worker.storage.datasets import DatasetHeader, write_dataset


def ingest(
    path: Path, url: str, options: UploadOptions, limits: Limits
) -> tuple[DatasetHeader, Report]:
    """Store the table in a file at `url`. Nothing is written there until it has been checked."""
    options = detach_options(path, options, limits)
    named = options.states if isinstance(options.states, dict) else {}
    states = options.states if isinstance(options.states, list) else chain(*named.values())
    words = {state for state in states if isinstance(state, str)}
    owners = (lambda word: [name for name in named if word in named[name]]) if named else None
    reserved = [*named, options.weights] if isinstance(options.weights, str) else list(named)
    with scratch_cells(path, limits) as cells:
        sheet = read_sheet(path, Request(options, cells, states=words, owners=owners))
        table, weights = _take_weights(tidy(sheet, options, reserved, query=False), options.weights)
        table, codebook = _interpret(table, options)
        sheet.source.notes += doubts(table, codebook)
        table, weights, timed = _oldest_first(table, weights)
        header = write_dataset(
            url,
            Variables(table.names) if codebook is None else codebook.variables,
            len(table.sheet.rows),
            partial(_numbers, table) if codebook is None else codebook.codes,
            weights=weights,
            row_labels=joined(table.labels),
            timed=timed,
        )
    return header, _report(table, codebook, header)


def warm_up() -> None:
    """Load the kernels, so that the first upload does not wait for them."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        path.write_text("a,b\n0,1\n1,0\n")
        ingest(path, str(path.with_suffix(".zarr")), UploadOptions(), Limits())


def _take_weights(table: Tidy, given: str | list[float] | None) -> tuple[Tidy, Floats | None]:
    if given is None:
        return table, None
    sheet = table.sheet
    if isinstance(given, str):
        column = int(find_columns(sheet.names, sheet.width, [given], "weights")[0])
        weights, table = sheet.column(column), table.without(table.columns == column)
    elif len(given) in (len(sheet.rows), sheet.height):
        weights = np.array(given) if len(given) == len(sheet.rows) else np.array(given)[sheet.rows]
    else:
        raise InvalidInputError(f"there are {len(given):,} weights for {len(sheet.rows):,} rows")
    if (unfit := ~((weights >= 0) & (weights < WORD))).any():
        row = int(unfit.argmax())
        place = sheet.where(row, column) if isinstance(given, str) else f"weight {row}"
        raise InvalidInputError(f"weights must be finite numbers, 0 or more, and {place} is not")
    if not weights.any():
        raise InvalidInputError("all the weights are 0")
    if np.count_nonzero(weights) > 1 and weights.sum() < 1.01:
        raise InvalidInputError(
            f"a row of weight w counts as w rows, and these weights add up to {weights.sum():.3g}; "
            "scale them to a mean of 1"
        )
    return table, weights


def _oldest_first(table: Tidy, weights: Floats | None) -> tuple[Tidy, Floats | None, bool]:
    """Sorts a time series, and says whether the rows are then in time order."""
    sheet, timed = table.sheet, in_time_order(table.labels)
    if timed is not False or len(sheet.rows) == 1:
        return table, weights, bool(timed)
    if (order := time_order(table.labels)) is not None:
        labels = [part[order] for part in table.labels]
        if in_time_order(labels):
            sheet.take(order)
            sheet.source.notes.append("the rows were sorted by time")
            return table._replace(labels=labels), None if weights is None else weights[order], True
    sheet.source.notes.append("the rows keep their order, in which the times do not ascend")
    return table, weights, False


def _interpret(table: Tidy, options: UploadOptions) -> tuple[Tidy, Codebook | None]:
    """The table's variables, with their codebook if they are discrete."""
    if not table.facts["n_values"].any():
        raise InvalidInputError("the table has no values: every cell is a gap")
    declared = declared_states(table, options)
    kinds.refuse_infinite(table)
    kinds.refuse_strays(table, declared.list_of >= 0)
    kind = kinds.table_kind(table, declared.list_of >= 0, options)
    kinds.refuse_inexact(table, kind)
    if kind == "discrete":
        return table, Codebook(table, declared, options.bins)
    if options.states is not None or options.bins is not None:
        raise InvalidInputError(
            'the table is continuous, so states= and bins= do not apply; pass kind="discrete"'
        )
    constant = kinds.constant_text(table)
    table.dropped.extend(table.names[constant])
    table = table.without(constant)
    kinds.refuse_text(table)
    return table, None


def _numbers(table: Tidy, start: int, stop: int) -> Floats:
    block = table.sheet.read(table.columns[start:stop])
    if table.facts["n_words"][start:stop].any():
        for truth in (False, True):
            block[block == table.sheet.cells.words.cell(truth)] = truth
    return block


def _report(table: Tidy, codebook: Codebook | None, header: DatasetHeader) -> Report:
    source, facts, names = table.sheet.source, table.facts, table.names
    return Report(
        format=source.format,
        n_rows=header.n_rows,
        n_variables=header.n_variables,
        kind=header.kind,
        settings=source.settings,
        row_labels=listing([part.name for part in table.labels]).first,
        timed=header.timed,
        skipped_lines=listing(np.sort(np.concatenate([np.arange(0), *source.skipped]))),
        gaps=header.n_rows * header.n_variables - int(facts["n_values"].sum()),
        constant_columns=listing(names[facts["n_distinct"] == 1]),
        empty_columns=listing(names[facts["n_distinct"] == 0]),
        binned_columns=listing([] if codebook is None else names[codebook.binned]),
        dropped_columns=listing(table.dropped),
        renamed_columns=listing(source.renamed),
        notes=source.notes,
    )
