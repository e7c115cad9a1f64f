import json

import numpy as np
import pytest

from tests.queries.examples import FAIR, WEATHER, built, copy_of


@pytest.fixture
def rows(tmp_path):
    (tmp_path / "rows.csv").write_text("id,sky,mm\nmon,,3.25\ntue,clear,\n")
    return tmp_path / "rows.csv"


@pytest.fixture
def ask(cli):
    def ask(*words):
        status, out, err = cli(*words, "--json")
        assert status == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    return ask


def test_query_reads_evidence_as_states(ask, weather):
    found = ask("query", weather.id, "-e", "wet=true", "cars=20", "-t", "sky")
    assert found == weather.marginals({"wet": True, "cars": 20}, ["sky"]).to_dict("records")
    assert ask("query", weather.id, "most-probable", "-e", "mm=9")["assignment"]["wet"] is True
    assert len(ask("query", weather.id, "joint", "-t", "sky", "wet")) == 4
    assert len(ask("query", weather.id, "edges", "--tree", 0)) == 3


def test_query_prints_a_table(cli, weather):
    _, out, _ = cli("query", weather.id, "-t", "sky")
    assert out.split()[:6] == ["variable", "state", "probability", "sky", "clear", "0.6"]
    _, out, err = cli("query", weather.id, "most-probable")
    assert out.split()[2:] == ["sky", "clear", "wet", "False", "cars", "10", "mm", "0.5"]
    assert "the most probable" in err


def test_names_and_states_may_hold_an_equals_sign(ask, serve):
    serve(built({"a=b": ["<=1", ">1"], "c": [0, 1]}, [FAIR, copy_of(0, 1)]))
    assert ask("sample", "last", "-e", "a=b=<=1") == [{"a=b": "<=1", "c": 0}]


def test_query_scores_the_rows_of_a_file(ask, weather, rows):
    scores = ask("query", weather.id, "log-likelihood", "--rows", rows)
    assert [row["log_likelihood"] for row in scores] == pytest.approx(np.log([0.42, 0.6]))
    surprise = ask("query", weather.id, "anomalies", "--rows", rows)[1]
    assert (surprise["id"], surprise["sky"]) == ("tue", pytest.approx(-np.log(0.6)))
    rows.write_text("wet,mm\nfalse,9\n")
    scores = ask("query", weather.id, "log-likelihood", "--rows", rows)
    assert scores == [{"log_likelihood": "-Infinity"}]


def test_impute_writes_csv_even_over_its_input(cli, weather, rows):
    filled = ["id,sky,wet,cars,mm", "mon,cloudy,True,20,3.25", "tue,clear,False,10,0.5"]
    assert cli("impute", weather.id, rows)[1].splitlines() == filled
    assert cli("impute", weather.id, rows, "-o", rows)[0] == 0
    assert rows.read_text().splitlines() == filled


def test_a_seed_gives_the_sample_of_the_client(ask, weather):
    drawn = ask("sample", weather.id, "-n", 5, "--seed", 2)
    assert drawn == weather.sample(5, seed=2).to_dict("records")


def test_evaluate(ask, cli, weather, rows):
    scores = ask("evaluate", weather.id, rows)["scores"]
    assert scores["model"]["log_likelihood"] == pytest.approx(np.log([0.42, 0.6]).mean())
    assert "no baselines" in cli("evaluate", weather.id, rows)[1]


def test_export_import_list_and_delete(ask, cli, serve, tmp_path):
    assert cli("export", serve(WEATHER).id, tmp_path / "kept.zip")[0] == 0
    imported = ask("models", "--import", tmp_path / "kept.zip")
    assert ask("models", "last") == imported
    assert imported["id"] in cli("models")[1]
    assert cli("models", imported["id"], "--delete")[0] == 0
    assert imported["id"] not in cli("models")[1]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["-e", "sky"], "NAME=VALUE"),
        (["-e", "sky=green"], "'green'"),
        (["-e", "sky=clear", "sky=cloudy"], "more than once"),
        (["joint"], "needs --targets"),
        (["--rows", "rows.csv"], "takes no --rows"),
        (["anomalies", "--rows", "absent.csv"], "absent.csv"),
        (["-o", "absent/out.csv"], "cannot write absent/out.csv"),
    ],
)
def test_a_mistake_gets_a_message(cli, weather, words, named):
    status, out, err = cli("query", weather.id, *words)
    assert (status, out) == (1, "")
    assert named in err
