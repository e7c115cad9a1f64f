import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from arbormix.coding import Coder
from arbormix.errors import InvalidInputError
from arbormix.variables import MISSING, Domain, Variables

DOMAINS = {
    "count": Domain((1, 2, 5)),
    "word": Domain(("off", "on", "1")),
    "flag": Domain((False, True)),
    "load": Domain((0.5, 1.5, 9.0), cuts=(1.0, 2.0)),
    "code": Domain((0, 1)),
}
MIXED = Coder(Variables(pd.Index(DOMAINS), tuple(DOMAINS.values()), np.arange(5, dtype=np.int32)))
BINARY = Coder(Variables(pd.Index(["0", "1"]), (Domain((0, 1)),), np.zeros(2, np.int32)))
CONTINUOUS = Coder(Variables(pd.Index(["x", "y"])))


def test_states_keep_their_types_both_ways():
    codes = np.array([[0, 1, 1, 2, 0], [2, 2, 0, 0, 1]], np.uint8)
    frame = MIXED.decode(codes, index=["a", "b"])
    assert list(map(type, frame.to_dict("records")[0].values())) == [int, str, bool, float, int]
    assert frame.loc["b"].tolist() == [5, "1", False, 0.5, 1]
    np.testing.assert_array_equal(MIXED.encode_rows(frame), codes)


def test_gaps_survive_both_ways():
    codes = np.array([[MISSING] * 5, [1] * 5], np.uint8)
    frame = MIXED.decode(codes)
    assert frame.iloc[0].isna().all()
    assert MIXED.values(codes).tolist() == [[None] * 5, [2, "on", True, 1.5, 1]]
    np.testing.assert_array_equal(MIXED.encode_rows(frame), codes)
    np.testing.assert_array_equal(MIXED.encode_rows(frame.convert_dtypes()), codes)


def test_text_spells_numbers_and_booleans():
    evidence = {"count": "5.0", "word": 1, "flag": "TRUE", "load": "1.25", "code": "0"}
    assert MIXED.encode_evidence(evidence).tolist() == [2, 2, 1, 1, 0]


def test_bins_take_raw_numbers():
    loads = np.array([-1e300, 0.999, 1.0, 1.999, 2.0, 1e300])
    codes = MIXED.encode_rows(pd.DataFrame({"load": loads}))[:, 3]
    np.testing.assert_array_equal(codes, np.searchsorted((1.0, 2.0), loads, side="right"))


@pytest.mark.parametrize("value", [2, -1, 256, 255, 0.5, np.inf, "yes"])
def test_a_value_outside_the_states_is_refused_or_unobserved(value):
    rows = pd.DataFrame({0: [1], 1: [value]})
    with pytest.raises(InvalidInputError, match=r"variable '1' has the value .*states=.*unknown="):
        BINARY.encode_rows(rows)
    assert BINARY.encode_rows(rows, "missing").tolist() == [[1, MISSING]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"z": 1.0}], "no variable 'z'"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "'x' is given more than once"),
        (np.zeros((2, 3)), r"shape \(rows, 2\)"),
        ([[1.0, 2.0], [1.0]], "not a finite number"),
        ([{"x": "high"}], "'high', which is not a finite number"),
        ([{"x": np.inf}], "not a finite number"),
    ],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(InvalidInputError, match=message):
        CONTINUOUS.encode_rows(rows)


def test_sparse_and_masked_matrices():
    values = np.array([[0, 1], [1, 0]])
    assert BINARY.encode_rows(csr_array(values)).tolist() == values.tolist()
    assert BINARY.encode_rows(np.ma.masked_equal(values, 0)).tolist() == [
        [MISSING, 1],
        [1, MISSING],
    ]


def test_absent_names_are_unobserved():
    matrix = CONTINUOUS.encode_rows([{"y": 2}, {}, {"x": "1.5", "y": None}])
    np.testing.assert_array_equal(matrix, [[np.nan, 2], [np.nan, np.nan], [1.5, np.nan]])
