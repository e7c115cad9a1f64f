"""Files of rows for a query, and uploads through the service."""

import numpy as np
import pandas as pd
import pytest

from arbormix.errors import InvalidInputError
from arbormix.reading import ReaderOptions
from arbormix.variables import MISSING, Domain, Variables
from arbormix_service.intake import Limits, read_rows

CONTINUOUS = Variables(pd.Index(["time", "17", "b"]))
DISCRETE = Variables(
    pd.Index(["region", "flag", "age"]),
    (Domain(("EU", "NA")), Domain((False, True)), Domain((20.0, 60.0), (40.0,))),
    np.arange(3, dtype=np.int32),
)


@pytest.fixture
def rows(save):
    def rows(data, variables, unknown="error", **options):
        return read_rows(save(data), variables, ReaderOptions(**options), Limits(), unknown)

    return rows


def test_columns_are_matched_by_name_and_empty_rows_stay(rows):
    matrix, labels = rows("id;b;17\n;-;-\nx;1,5;2\ny;;\nz;3;4\n;;\n", CONTINUOUS)
    expected = [[np.nan, 2, 1.5], [np.nan] * 3, [np.nan, 4, 3]]
    np.testing.assert_array_equal(matrix, expected)
    assert labels.tolist() == ["x", "y", "z"]


def test_a_variable_is_never_a_label(rows):
    matrix, labels = rows("time,17\n1,5\n2,6\n", CONTINUOUS)
    assert (matrix[:, :2].tolist(), labels) == ([[1, 5], [2, 6]], None)
    assert rows("17\n5\n6\n", CONTINUOUS)[0][:, 1].tolist() == [5, 6]


def test_states_and_bins(rows):
    matrix, _ = rows("age,flag,region\n39.5,TRUE,NA\n71,false,\n", DISCRETE)
    assert matrix.tolist() == [[1, 1, 0], [MISSING, 0, 1]]


def test_unknown_values_and_columns(rows):
    with pytest.raises(InvalidInputError, match=r"'region'.*'Asia'"):
        rows("region\nAsia\n", DISCRETE)
    assert rows("region\nAsia\nEU\n", DISCRETE, "missing")[0][:, 0].tolist() == [MISSING, 0]
    with pytest.raises(InvalidInputError, match=r"line 3.*'oops'"):
        rows("b\n1.5\noops\n", CONTINUOUS)
    with pytest.raises(InvalidInputError, match=r"'c'.*drop="):
        rows("b,c\n1.5,2\n", CONTINUOUS)
    with pytest.raises(InvalidInputError, match="'regoin'"):
        rows("regoin,age\nEU,30\n", DISCRETE)


def test_columns_without_names_go_by_order(rows):
    for data in ("1.5,2.5,3.5\n", np.array([[1.5, 2.5, 3.5]])):
        assert rows(data, CONTINUOUS)[0].tolist() == [[1.5, 2.5, 3.5]]
    numbered = Variables(pd.Index(list("01234")))
    assert rows("4,2,0,1,3\n0,0,1,4,4\n", numbered)[0][0].tolist() == [4, 2, 0, 1, 3]
    with pytest.raises(InvalidInputError, match="2 columns without names"):
        rows("1.5,2.5\n", CONTINUOUS)


def test_options_reach_the_service_from_the_client(client, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("title\nid\ta\tb\tc\n1\t0\t-9\t5\n2\t1\t1\t5\n")
    states = {"a": [1, 0, 2], "id": range(200)}
    options = {"delimiter": "\t", "skip_rows": 1, "header": True, "index": False, "missing": -9}
    dataset = client.upload(path, states=states, weights=[1, 2], drop=["c"], **options)
    expected = pd.DataFrame({"id": [1, 2], "a": [0, 1], "b": [np.nan, 1]})
    pd.testing.assert_frame_equal(dataset.head(), expected)


def test_options_reach_the_service_from_a_url(http):
    body = "t,v,x,w\n1,a,0,1\n1,b,1,1\n2,a,1,1\n"
    reply = http.post("/v1/datasets?long=t,v,x&states=[0,1,5]", content=body)
    variables = http.get(f"/v1/datasets/{reply.json()['id']}/variables")
    assert "[0,1,5]" in variables.text
    reply = http.post("/v1/datasets?weights=w&drop=t&drop=v", content=body)
    assert reply.json()["n_variables"] == 1
    assert http.post("/v1/datasets?header=0", content=body).status_code == 422
