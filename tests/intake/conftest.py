from itertools import count
from typing import NamedTuple

import pandas as pd
import pytest

from arbormix.coding import Coder
from arbormix.errors import ArbormixError
from arbormix.reading import Report, UploadOptions
from arbormix.sending import table_body
from arbormix.variables import Variables
from arbormix_service.intake import Limits, ingest
from arbormix_worker.storage.datasets import DatasetHeader, read_dataset_variables, read_head


class Stored(NamedTuple):
    frame: pd.DataFrame
    report: Report
    variables: Variables
    header: DatasetHeader

    @property
    def columns(self):
        """Each variable's values as a list, with None in the gaps."""
        cells = self.frame.astype(object).where(self.frame.notna(), None)
        return cells.to_dict("list")

    def domain(self, name):
        return self.variables.domains[self.variables.domain_of[self.variables.names.get_loc(name)]]


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a table as the service receives it."""
    numbers = count()

    def save(data, options=None):
        path = tmp_path / f"{next(numbers)}.body"
        if isinstance(data, str | bytes):
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        else:
            path.write_bytes(b"".join(table_body(data, options)))
        return path

    return save


@pytest.fixture
def read(save):
    def read(data, limits=None, **given):
        options = UploadOptions(**given)
        path = save(data, options)
        header, report = ingest(path, str(path.with_suffix(".zarr")), options, limits or Limits())
        variables = read_dataset_variables(header)
        matrix, labels = read_head(header, header.n_rows)
        return Stored(Coder(variables).decode(matrix, labels), report, variables, header)

    return read


@pytest.fixture
def refusal(read, tmp_path):
    """The message with which a table is refused. Checks that nothing is left behind."""

    def refusal(data, **given):
        before = set(tmp_path.iterdir())
        with pytest.raises(ArbormixError) as caught:
            read(data, **given)
        assert 400 <= caught.value.status < 500
        assert [path.suffix for path in set(tmp_path.iterdir()) - before] == [".body"]
        return str(caught.value)

    return refusal
