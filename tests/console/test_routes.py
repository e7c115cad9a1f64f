"""The routes behind the console."""

import re
from pathlib import Path

import httpx2
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import arbormix
from arbormix.schemas import METHODS
from arbormix_service import console
from tests.queries.examples import FAIR, alike, built, copy_of


def test_the_files_need_no_token_and_allow_no_other_source(client):
    files = sorted((Path(console.__file__).parent / "static").iterdir())
    with httpx2.Client(base_url=client.url, trust_env=False) as http:
        for file in files:
            reply = http.get("/" if file.name == "index.html" else f"/console/{file.name}")
            assert reply.content == file.read_bytes()
            policy = reply.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy
            assert {word for rule in policy.split("; ") for word in rule.split()[1:]} == {
                "'none'",
                "'self'",
                "'script'",
            }
            assert set(re.findall(r"https?://[^\"]*", reply.text)) <= {"http://www.w3.org/2000/svg"}
        for path in ("files.py", "..%2Ffiles.py", "%2E%2E/v1/models", ""):
            assert http.get(f"/console/{path}").status_code in (401, 404)


def test_search_puts_the_very_name_first_and_takes_no_patterns(serve, http):
    names = ["a bus", "BUS 1", "line", "bus", "b.s", "Énergie"]
    model = serve(built(dict.fromkeys(names, (0, 1)), [FAIR] * len(names)))

    def search(**query):
        return http.get(f"/v1/models/{model.id}/search", params=query).json()

    assert search(text="bus") == {"names": ["bus", "BUS 1", "a bus"], "count": 3}
    assert search(text="bus", limit=1) == {"names": ["bus"], "count": 3}
    assert search(text="b.s")["names"] == ["b.s"]
    assert search(text="éner")["names"] == ["Énergie"]
    assert search(text="(") == {"names": [], "count": 0}
    assert search()["names"] == names


def test_a_preview_is_a_corner_of_the_table(client, http):
    table = pd.DataFrame(np.arange(240).reshape(20, 12) + 0.5).add_prefix("v")
    table.index = pd.date_range("2025-01-01", periods=20, name="day")
    table.iloc[1, 0] = np.nan
    preview = http.get(f"/v1/datasets/{client.upload(table).id}/preview").json()
    assert preview["header"] == ["day", *table.columns[:10]]
    assert np.shape(preview["rows"]) == (6, 11)
    assert preview["rows"][1][:3] == ["2025-01-02 00:00:00", "", "13.5"]
    assert dict(preview["facts"])["gaps"] == "1 (0.4%)"


def test_methods_are_listed_with_their_options(http):
    methods = {method["name"]: method for method in http.get("/v1/methods").json()}
    assert len(methods) == len(METHODS)
    assert methods["pooled"]["kinds"] == ["continuous"]
    assert methods["bagged"]["options"]["parameters"]["enum"] == ["full", "bootstrap"]


def test_scores_that_are_missing_or_infinite_are_drawn(http):
    scores = {
        "model": {"log_likelihood": "-Infinity", "new_measure": 2.0},
        "tree": {"log_likelihood": -3.0, "new_measure": None},
    }
    marks = http.post("/v1/pictures/scores", json={"scores": scores}).json()["marks"]
    texts = [mark["text"] for mark in marks if mark.get("text")]
    assert texts[2:] == ["model", "−∞", "tree", "−3.000", "New measure", "model", "2.000"]


def test_a_neighbourhood_has_posteriors_and_priors(weather, http):
    body = {"targets": "sky", "evidence": {"wet": True}}
    nodes = http.post(f"/v1/models/{weather.id}/neighbourhood", json=body).json()["nodes"]
    sky, wet, mm, cars = nodes
    assert [node["parent"] for node in nodes] == [None, 0, 1, 1]
    assert [node["observed"] for node in nodes] == [False, True, False, False]
    assert [each["prior"] for each in sky["states"]] == pytest.approx([0.6, 0.4])
    assert [each["probability"] for each in sky["states"]] == pytest.approx([1 / 7, 6 / 7])
    assert [each["state"] for each in cars["states"]] == [10, 20]
    assert [each["label"] for each in mm["states"]] == ["< 2.000", "≥ 2.000"]
    assert [edge["variable"] for edge in wet["edges"]] == ["mm", "sky", "cars"]


def test_the_tree_of_a_mixture_has_its_strongest_edges(serve):
    rng = np.random.default_rng(0)
    networks = [
        [FAIR, *(copy_of(int(rng.integers(v)), rng.uniform(0.6, 0.99)) for v in range(1, 8))]
        for _ in range(3)
    ]
    model = serve(built(alike(8), *networks, weights=(0.5, 0.3, 0.2)))
    graph = nx.from_pandas_edgelist(model.edges().eval("worth = weight * support"), edge_attr=True)
    nodes = model.neighbourhood("X3", depth=8).nodes
    shown = nx.Graph((node.variable, nodes[node.parent].variable) for node in nodes[1:])
    assert nx.utils.edges_equal(shown.edges, nx.maximum_spanning_tree(graph, "worth").edges)
    for node in nodes:
        supports = {name: edge["support"] for name, edge in graph[node.variable].items()}
        assert {edge.variable: edge.support for edge in node.edges} == supports


def test_the_leaves_of_a_hub_do_not_hide_its_other_branches(serve):
    families = [FAIR, *[copy_of(0, 0.99)] * 40, copy_of(0, 0.6), copy_of(41, 0.6), FAIR]
    model = serve(built(alike(44), families))
    hub, *others = model.neighbourhood("X0").nodes
    assert {"X41", "X42"} <= {node.variable for node in others}
    assert (hub.n_edges, hub.n_beyond) == (41, 41 - sum(node.parent == 0 for node in others))
    assert len(model.neighbourhood("X0", size=3).nodes) == 3
    assert len(model.neighbourhood("X42", depth=1).nodes) == 2
    assert [node.n_edges for node in model.neighbourhood("X43").nodes] == [0]


def test_a_model_without_edges_has_a_picture(serve):
    (node,) = serve(built(alike(2, 20), [((), np.full(20, 0.05))] * 2)).neighbourhood().nodes
    assert [each.probability for each in node.states] == pytest.approx([0.05] * 20)


def test_intervals_are_those_of_the_model(load_model):
    for evidence in ({"load_2": 104.0}, {"load_2": 97.0}, {}):
        lower, upper = load_model.intervals([evidence], robust=False)
        means = load_model.marginals(evidence).set_index("variable")["mean"]
        for node in load_model.neighbourhood("load_3", evidence).nodes:
            expected = [means[node.variable], lower[node.variable][0], upper[node.variable][0]]
            assert [value for _, value in node.posterior] == pytest.approx(expected)


def test_the_intervals_of_a_precision_matrix_are_normal(client):
    model = client.upload_gaussian(np.array([[4.0, -1.0], [-1.0, 4.0]]))
    _, other = model.neighbourhood("0", {"0": 8.0}).nodes
    assert [value for _, value in other.posterior] == pytest.approx([2, 1.17757, 2.82243], abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"around": "fog"}, "no variable 'fog'"), ({"size": 201}, "size"), ({"around": []}, "one")],
)
def test_bad_neighbourhoods_are_refused(weather, options, message):
    with pytest.raises(arbormix.InvalidInputError, match=message):
        weather.neighbourhood(**options)
