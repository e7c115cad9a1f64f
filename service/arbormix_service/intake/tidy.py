"""From a sheet as it was saved to one with a variable in each column and a sample in each row."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix.reading import ReaderOptions
from arbormix_service.intake.footers import closing_run, skip_empty_rows, skip_summaries
from arbormix_service.intake.labels import guess_labels, levels
from arbormix_service.intake.markers import annotations, marker_names, refuse_markers
from arbormix_service.intake.reshape import refuse_long, transposed, widened
from arbormix_service.intake.sheet import Sheet, find_columns, is_among
from arbormix_service.intake.survey import survey
from arbormix_worker.arrays import Array, Bools, Offsets


class Tidy(NamedTuple):
    """`columns` are the sheet's variables; `facts` and the unique `names` go with them."""

    sheet: Sheet
    columns: Offsets
    facts: Array
    names: pd.Index
    labels: list[pd.Index]
    dropped: list[str]

    def without(self, unwanted: Bools) -> "Tidy":
        if unwanted.all():
            raise InvalidInputError("the table has no variables")
        kept = ~unwanted
        return self._replace(
            columns=self.columns[kept], facts=self.facts[kept], names=self.names[kept]
        )


def tidy(sheet: Sheet, options: ReaderOptions, reserved: Collection[str], *, query: bool) -> Tidy:
    """`reserved` names columns that are never taken for labels. A `query` keeps its empty rows."""
    if options.long:
        sheet = widened(sheet, options.long)
        options = ReaderOptions(index=[], drop=options.drop)
    elif options.transpose:
        sheet, options = _turned(sheet, options)
    elif options.index is None and not len(reserved):
        refuse_markers(sheet)
    if sheet.names is not None:
        _rename(sheet, sheet.names, sheet.names.duplicated() & (sheet.names != ""))
    dropped = find_columns(sheet.names, sheet.width, options.drop, "drop")
    facts, row_counts = survey(sheet)
    label_columns = _label_columns(sheet, facts, options, dropped, reserved)
    if sheet.lines is not None:
        if skip_summaries(sheet, label_columns, row_counts):
            facts, row_counts = survey(sheet)
            label_columns = _label_columns(sheet, facts, options, dropped, reserved)
        skip_empty_rows(sheet, label_columns, row_counts, query)
    if not len(sheet.rows):
        raise InvalidInputError("the file has no data rows")
    is_variable = ~_padding(sheet, facts)
    is_variable[[*label_columns, *dropped]] = False
    columns, labels = np.flatnonzero(is_variable), levels(sheet, label_columns)
    if not len(columns):
        found = f", only the row labels {listed([part.name for part in labels])}" if labels else ""
        raise InvalidInputError(f"the table has no variables{found}; see index= and delimiter=")
    if options.index is None:
        refuse_long(sheet, facts, columns, labels)
    if sheet.names is not None:
        _rename(sheet, sheet.names, is_variable & (sheet.names == ""))
    names = pd.RangeIndex(len(columns)).astype(str) if sheet.names is None else sheet.names[columns]
    return Tidy(sheet, columns, facts[columns], names, labels, list(map(sheet.name, dropped)))


def _turned(sheet: Sheet, options: ReaderOptions) -> tuple[Sheet, ReaderOptions]:
    """`index` names the file's column of names. `drop` takes its columns or its variables."""
    in_file = [name for name in options.drop if sheet.names is not None and name in sheet.names]
    index, described = options.index, annotations(sheet)
    if index is None and sheet.textual and sheet.names is not None:
        index = [sheet.name(0) or "0"]
    if described:
        index = options.index or marker_names(sheet, described)
        described = [name for name in described if name not in index]
    table = tidy(sheet, ReaderOptions(index=index, drop=[*in_file, *described]), (), query=True)
    is_text = table.facts["n_words"] > table.facts["n_values"] / 2
    if options.index is None and is_text.mean() < 0.5:  # Leading text beside numbers.
        leading = np.logical_and.accumulate(is_text)
        described += list(table.names[leading])
        table = table.without(leading)
    if described:
        sheet.source.notes.append(f"left out the descriptions in {listed(described)}")
    rest = ReaderOptions(index=[], drop=[name for name in options.drop if name not in in_file])
    return transposed(table.sheet, table.columns, table.labels), rest


def _label_columns(
    sheet: Sheet, facts: Array, options: ReaderOptions, dropped: Offsets, reserved: Collection[str]
) -> list[int]:
    if options.index == ["0"] and sheet.name(0) == "":
        return [0]
    if options.index is not None:
        own = {part.name for part in sheet.index}
        wanted = [name for name in options.index if name not in own]
        typed = [at for at, labels in sheet.exact.items() if labels.dtype.kind == "M"]
        named = find_columns(sheet.names, sheet.width, wanted, "index").tolist()
        return list(dict.fromkeys([*named, *(at for at in typed if at not in dropped)]))
    is_candidate = np.ones(sheet.width, bool)
    is_candidate[dropped] = False
    if sheet.names is not None and len(reserved):
        is_candidate &= ~is_among(sheet.names, reserved)
    return guess_labels(sheet, facts, is_candidate)


def _padding(sheet: Sheet, facts: Array) -> Bools:
    """Columns with neither a name nor a value, which trailing delimiters and margins make."""
    empty = facts["n_values"] == 0
    if sheet.names is not None:
        return np.asarray(empty & (sheet.names == ""))
    return np.asarray(closing_run(empty) & sheet.textual)


def _rename(sheet: Sheet, old_names: pd.Index, clashing: Bools) -> None:
    """A repeat of `a` becomes `a.1`, as in pandas, and a column without a name takes its place."""
    if not clashing.any():
        return
    names = old_names.tolist()
    taken, counts = set(names), dict[str, int]()
    for column in np.flatnonzero(clashing):
        name = stem = names[column] or str(column)
        while name in taken:
            counts[stem] = counts.get(stem, 0) + 1
            name = f"{stem}.{counts[stem]}"
        taken.add(name)
        names[column] = name
        sheet.source.renamed.append(name)
    sheet.names = pd.Index(names, dtype=str)
