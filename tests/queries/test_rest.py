import csv
import gzip
import io

import numpy as np
import pytest

from arbormix.wire import PACKED, pack
from tests.queries.examples import FAIR, built, copy_of


@pytest.fixture
def post(http, weather):
    return lambda query, **request: http.post(f"/v1/models/{weather.id}/{query}", **request)


def test_json_needs_no_content_type(post):
    body = '{"evidence": {"sky": "cloudy"}, "targets": ["wet"]}'
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert post("marginals", content=body, headers=form).json()["marginals"] == [
        {"variable": "wet", "state": False, "probability": pytest.approx(0.1)},
        {"variable": "wet", "state": True, "probability": pytest.approx(0.9)},
    ]


def test_json_replies_speak_in_names_and_states(post, http, weather):
    wet = {"sky": "cloudy", "wet": True, "cars": 20, "mm": 7.5}
    rows = [{"mm": 3.25}, [None, True, None, None]]
    assert post("impute", json={"rows": rows[:1]}).json()["rows"] == [wet | {"mm": 3.25}]
    assert post("impute", json={"rows": rows[1:]}).json() == {"rows": [wet], "bounded": []}
    assert post("most-probable", json={"evidence": {"mm": 9}}).json()["assignment"] == wet
    assert post("sample?n=2", json={"evidence": wet}).json() == {"rows": [wet, wet]}
    assert post("anomalies", json={"rows": [{"sky": "clear"}]}).json()["surprise"] == [
        {"sky": pytest.approx(-np.log(0.6)), "wet": None, "cars": None, "mm": None}
    ]
    first = post("joint", json={"targets": ["wet", "sky"]}).json()["joint"][0]
    assert first == {"sky": "clear", "wet": False, "probability": pytest.approx(0.54)}
    edges = http.get(f"/v1/models/{weather.id}/edges?tree=0").json()
    assert edges == post("edges").json() == {"edges": weather.edges().to_dict("records")}


@pytest.mark.parametrize("squeeze", [bytes, gzip.compress])
def test_a_file_is_a_body_and_csv_a_reply(post, squeeze):
    body = squeeze(b"day;mm;sky\nmon;3,25;\ntue;;clear\n")
    reply = post("impute?index=day", content=body, headers={"Accept": "text/csv"})
    assert reply.text.splitlines() == [
        "day,sky,wet,cars,mm",
        "mon,cloudy,True,20,3.25",
        "tue,clear,False,10,0.5",
    ]
    assert post("log-likelihood?index=day", content=body).json() == {
        "log_likelihood": pytest.approx(np.log([0.42, 0.6])),
        "labels": ["mon", "tue"],
    }


def test_a_npy_body_holds_values_not_codes(serve, http):
    model = serve(built({"a": [1, 2], "b": [1, 2]}, [((), [0.3, 0.7]), copy_of(0, 0.9)]))
    np.save(body := io.BytesIO(), np.array([[1, 1], [2, 1]], np.uint8))
    reply = http.post(f"/v1/models/{model.id}/log-likelihood", content=body.getvalue())
    assert np.exp(reply.json()["log_likelihood"]) == pytest.approx([0.27, 0.07])


def test_a_long_json_reply_is_whole(post, weather):
    rows = post("sample", json={"n": 40_000, "seed": 3}).json()["rows"]
    assert rows == weather.sample(40_000, seed=3).to_dict("records")


def test_csv_holds_no_formula_and_reads_back(serve, http):
    states = {"=SUM(A1)": ["+/-", "@x"], 'b,"c': ["-1", "-1+1"]}
    model = serve(built(states, [FAIR, copy_of(0, 1)]))
    url, accept = f"/v1/models/{model.id}", {"Accept": "text/csv"}
    text = http.post(f"{url}/impute", json={"rows": [["+/-", None], ["@x", None]]}, headers=accept)
    assert list(csv.reader(io.StringIO(text.text))) == [
        ["'=SUM(A1)", 'b,"c'],
        ["'+/-", "-1"],
        ["'@x", "'-1+1"],
    ]
    scores = http.post(f"{url}/log-likelihood", content=text.content).json()["log_likelihood"]
    assert np.exp(scores) == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("query", "body", "named"),
    [
        ("marginals", '{"evidence": {"sky": "green"}}', "'green'"),
        ("marginals", '{"evidence": {"sky": ["clear"]}}', "single state"),
        ("marginals", '{"evidence": {"mm": Infinity}}', "finite"),
        ("marginals", '{"evidence": {"ski": "clear"}}', "'ski'"),
        ("marginals", '{"evidense": {}}', "evidense"),
        ("marginals?tragets=sky", "", "tragets"),
        ("marginals", '{"targets": []}', "at least one"),
        ("marginals", '{"evidence": ', "not valid JSON"),
        ("marginals", "[]", "JSON object"),
        ("joint", "{}", "needs targets"),
        ("impute", "", "needs rows"),
        ("impute", '{"rows": [[1, 2]]}', "shape"),
        ("impute", '{"rows": [{"sky": "clear"}, [1, 2, 3, 4]]}', "shape"),
        ("impute", "sky,wet\ngreen,true\n", "green"),
        ("impute?delimitre=x", "sky,wet\nclear,true\n", "delimitre"),
        ("intervals", '{"rows": [{}], "level": 90}', "level"),
        ("total", '{"weights": {"cars": "many"}}', "finite"),
        ("sample", '{"n": -1}', "n:"),
    ],
)
def test_a_bad_request_names_its_fault(post, query, body, named):
    reply = post(query, content=body)
    assert reply.status_code == 422
    assert named in reply.json()["detail"]


@pytest.mark.parametrize(
    ("query", "message", "cut"),
    [
        ("impute", {"rows": np.full((1, 4), 2, np.uint8)}, None),
        ("impute", {"rows": np.zeros((1, 3), np.uint8)}, None),
        ("impute", {"rows": np.zeros((1, 4))}, None),
        ("impute", {"rows": np.zeros((2, 4), np.uint8)}, -1),
        ("impute", {"rows": np.zeros((2, 4), np.uint8)}, 9),
        ("marginals", {"evidence": np.full(4, 200, np.uint8)}, None),
        ("marginals", {"evidence": np.zeros((4, 1), np.uint8)}, None),
        ("marginals", {"targets": np.array([4], np.int32)}, None),
        ("marginals", {"targets": np.array([-1], np.int32)}, None),
        ("marginals", {"unknown": np.zeros(1)}, None),
    ],
)
def test_unsound_arrays_never_reach_a_kernel(post, query, message, cut):
    body = b"".join(pack(message))[:cut]
    assert post(query, content=body, headers={"Content-Type": PACKED}).status_code == 422


def test_an_unknown_model_is_not_found(http):
    assert http.post("/v1/models/none/marginals").status_code == 404
    assert http.get("/v1/models/none/export").status_code == 404


def test_the_schema_describes_requests_and_replies(http):
    impute = http.get("/openapi.json").json()["paths"]["/v1/models/{id}/impute"]["post"]
    assert "rows" in impute["requestBody"]["content"]["application/json"]["schema"]["properties"]
    assert {"id", "robust", "delimiter"} <= {each["name"] for each in impute["parameters"]}
    assert set(impute["responses"]["200"]["content"]) == {"application/json", "text/csv", PACKED}
