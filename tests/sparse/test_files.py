"""Uploads as people save them, and the reasons for refusing some."""

import gzip
import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from arbormix.errors import InvalidInputError, LimitError
from arbormix_service.intake import Limits
from arbormix_service.intake.precisions import GaussianReader

MATRIX = np.array([[4, -1.5, 0], [-1.5, 3, 1], [0, 1, 200]])
HEADER = "%%MatrixMarket matrix coordinate real symmetric\n"
TEXT = f"{HEADER}% Zürich\n3 3 5\n1 1 4\n2 1 -1.5\n2 2 3\n3 2 1\n3 3 2e2\n"


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "body").write_bytes(data.encode() if isinstance(data, str) else data)
        return GaussianReader(Limits(), 1 << 30, 1 << 20).read(tmp_path / "body", "")

    return read


@pytest.mark.parametrize(
    "data",
    [
        TEXT,
        TEXT.replace("\n", "\r\n\r\n").replace(" ", "\t "),
        TEXT.strip().upper(),
        f"% Saved by hand\n\n{TEXT}% The end\n",
        TEXT.replace("2 1 -1.5", "1 2 -1.5 % above the diagonal"),
        TEXT.replace("3 3 5", "3 3 6").replace("1 1 4", "1 1 1\n1 1 3"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        gzip.compress(TEXT.encode(), mtime=0),
        json.dumps({"precision": TEXT}),
    ],
)
def test_spellings_of_one_matrix(read, data):
    np.testing.assert_array_equal(read(data).distribution.precision.toarray(), MATRIX)


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
def test_what_scipy_writes(read, tmp_path, form, symmetry):
    scipy.io.mmwrite(tmp_path / "a.mtx", form(MATRIX), symmetry=symmetry)
    found = read((tmp_path / "a.mtx").read_bytes()).distribution.precision
    np.testing.assert_array_equal(found.toarray(), MATRIX)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (HEADER, "", "not a Matrix Market header"),
        (TEXT, "\n", "is empty"),
        ("real", "pattern", "real or integer"),
        ("symmetric", "skew-symmetric", "general or symmetric"),
        ("symmetric", "general", r"not symmetric: entry \(1, 2\)"),
        ("symmetric\n% Zürich\n3 3", "general\n3 4", "must be square"),
        ("3 3 5", "3 3", "line 3 .* then the entries"),
        ("3 3 5", "3 3 6", "declares 6 entries, and has only 5"),
        ("3 3 5", "3 3 4", "and has more"),
        ("3 3 5", "3000000 3000000 5", "cannot fill a diagonal"),
        ("-1.5", "-1,5", "line 5 of the file, '2 1 -1,5'"),
        ("2e2", "2D+02", "line 8"),
        ("1 1 4", "1 1 4 0", "line 4"),
        ("1 1 4", "0 0 4", "counts from 1"),
        ("3 2 1", "1 2 -1.5", r"lists both \(1, 2\) and \(2, 1\)"),
        ("-1.5", "nan", "not finite"),
        ("2 2 3", "2 2 -3", r"not positive definite: entry \(2, 2\).* on the diagonal"),
        ("-1.5", "-15", "partial correlation beyond"),
        ("3 2 1", "3 2 24", "negative eigenvalue"),
    ],
)
def test_refusals_name_the_cause(read, old, new, reason):
    with pytest.raises(InvalidInputError, match=reason):
        read(TEXT.replace(old, new))


@pytest.mark.parametrize("size", ["3 3 1000000000000", "9999999999 9999999999 5"])
def test_a_declared_size_is_refused_before_it_is_taken(read, size):
    with pytest.raises(LimitError, match="limit"):
        read(TEXT.replace("3 3 5", size))


def test_damaged_and_endless_files(read):
    with pytest.raises(InvalidInputError, match="cut short"):
        read(gzip.compress(TEXT.encode())[:-12])
    with pytest.raises(InvalidInputError, match="too many comments"):
        read(gzip.compress((HEADER + f"{'%' * 99}\n" * 50_000).encode()))
