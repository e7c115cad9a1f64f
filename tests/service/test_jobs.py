"""Jobs through the client, plain HTTP and the command line."""

import json

import numpy as np
import pytest

import arbormix
from arbormix_service.live_job import Pace
from tests.service.tables import chain, is_chain


@pytest.fixture(scope="module")
def dataset(client):
    return client.upload(chain(400, 12), name="chain")


def test_a_job_gives_its_model_and_stays_listed(client, dataset):
    job = client.submit(dataset, "bagged", trees=np.int64(3), seed=5)
    model = job.result()
    assert (job.state, job.progress) == ("succeeded", 1)
    assert (model.name, model.record.job, model.info["seed"]) == ("chain", job.id, 5)
    job.cancel()
    assert client.jobs()[-1].result().id == model.id
    job.delete()
    assert job.id not in [job.id for job in client.jobs()]
    assert client.model(model.id).method == "bagged"


def test_events_rise_to_the_end(http, dataset):
    reply = http.post("/v1/jobs", json={"dataset": dataset.id, "method": "skeleton"})
    assert reply.status_code == 202
    with http.sse(f"/v1/jobs/{reply.json()['id']}/events") as source:
        events = [event.json() for event in source]
    progress = [event["progress"] for event in events]
    assert progress == sorted(progress)
    assert events[-1] == http.get(f"/v1/jobs/{reply.json()['id']}").json()
    assert events[-1]["state"] == "succeeded"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "chowliu"}, "chow_liu"),
        ({"method": "chow_liu", "trees": 3}, "trees: no such option"),
        ({"method": "bagged", "trees": 0}, "trees must be at least 1 and at most 2,000"),
        ({"method": "chow_liu", "transform": "rank"}, "continuous"),
    ],
)
def test_a_bad_job_is_refused_with_its_cause(client, http, dataset, options, cause):
    reply = http.post("/v1/jobs", json={"dataset": dataset.id, **options})
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
    with pytest.raises(arbormix.InvalidInputError, match=cause):
        client.submit(dataset, **options)


def test_a_job_is_read_as_json_whatever_its_media_type(client, http, dataset):
    as_curl = {"Content-Type": "application/x-www-form-urlencoded"}
    body = f'{{"dataset": "{dataset.id}", "method": "chow_liu"}}'
    reply = http.post("/v1/jobs", content=body, headers=as_curl)
    assert client.job(reply.json()["id"]).result().method == "chow_liu"
    for broken in (b"dataset=x", b"\xff", b"[" * 10_000):
        assert http.post("/v1/jobs", content=broken, headers=as_curl).status_code == 422


def test_a_bad_option_is_found_before_the_table_is_uploaded(client):
    n_datasets = len(client.datasets())
    with pytest.raises(arbormix.InvalidInputError):
        client.learn(chain(10, 3), "skeleton", tress=3)
    assert len(client.datasets()) == n_datasets


def test_a_key_cannot_stand_for_two_jobs(http, dataset):
    def submit(seed):
        body = {"dataset": dataset.id, "method": "chow_liu", "seed": seed}
        return http.post("/v1/jobs", json=body, headers={"Idempotency-Key": "one"})

    assert submit(1).json()["id"] == submit(1).json()["id"]
    assert submit(2).status_code == 409


def test_the_time_left_follows_the_recent_pace():
    pace = Pace()
    assert pace.seconds_left(0, 0.0) is None
    assert pace.seconds_left(10, 0.5) == 10
    estimates = [pace.seconds_left(10 + tick, 0.5 + tick / 1000) for tick in range(1, 101)]
    assert estimates[-1] == pytest.approx(400)


def test_health_and_metrics(client, http, dataset):
    client.learn(dataset, "chow_liu")
    assert http.get("/health").json()["status"] == "ok"
    http.get("/v1/jobs/an-id-that-is-no-label")
    text = http.get("/metrics").text
    assert 'arbormix_job_seconds_count{method="chow_liu",state="succeeded"}' in text
    assert f'arbormix_stored{{kind="models"}} {len(client.models())}.0' in text
    assert '/jobs/{id}",status="404"' in text
    assert "no-label" not in text


def test_commands_go_from_a_file_to_a_model(client, cli, tmp_path):
    path = tmp_path / "chain.csv"
    names = ";".join(["junk", *map(str, range(6))])
    np.savetxt(path, chain(400, 7), "%d", ";", header=names, comments="")
    status, out, _ = cli("upload", path, "--drop", "junk", "--header", "--json")
    id = json.loads(out)["id"]
    assert status == 0
    assert "400 rows x 6 discrete variables" in cli("datasets", id)[1]
    assert "chain.csv" in cli("datasets")[1]
    assert len(json.loads(cli("datasets", id, "--head", 2, "--json")[1])) == 2

    model = json.loads(cli("learn", id, "--method", "chow_liu", "--json")[1])
    assert is_chain(client.model(model["id"]))
    job = json.loads(cli("learn", path, "--method=bagged", "--trees=2", "--no-wait", "--json")[1])
    assert job["options"]["trees"] == 2
    assert "succeeded" in cli("jobs", job["id"], "--wait")[1]
    assert job["id"] in cli("jobs")[1]
    assert cli("datasets", id, "--delete") == (0, "", "")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["learn", "absent.csv"], "cannot read absent.csv"),
        (["learn", "absent.csv", "--method", "chow_liu", "--trees", "2"], "no such option"),
        (["jobs", "0000", "--cancel"], "no job has the id"),
        (["datasets", "--delete"], "give the id"),
        (["datasets", "--url", "localhost:8750"], "must start with http"),
        (["datasets", "--url", "http://127.0.0.1:port"], "port"),
    ],
)
def test_a_failed_command_gives_a_message(cli, words, cause):
    status, out, err = cli(*words)
    assert (status, out) == (1, "")
    assert cause in err


def test_commands_find_the_token_only_for_the_folders_own_service(
    client, cli, data_dir, monkeypatch
):
    monkeypatch.delenv("ARBORMIX_TOKEN")
    assert "the token is missing" in cli("jobs")[2]
    assert cli("jobs", "--url", client.url, "--data-dir", data_dir)[0] == 0
    assert cli("jobs", "--data-dir", data_dir)[0] == 0


def test_a_name_cannot_drive_the_terminal(client, cli):
    client.upload(chain(5, 2), name="\x1b[2Jname")
    assert r"\x1b[2Jname" in cli("datasets")[1]
