"""Who is let in, and how requests are refused."""

import re
from contextlib import closing, contextmanager

import pytest
from starlette.testclient import TestClient

from arbormix.errors import InvalidInputError
from arbormix.schemas import validated
from arbormix_service.app import build_app
from arbormix_service.catalogue import Catalogue
from arbormix_service.settings import Settings
from arbormix_worker.tasks.cluster import Cluster

OPEN_PATHS = {"/", "/health", "/openapi.json"}
BEARER = {"Authorization": "Bearer right"}


@contextmanager
def application(folder, token="right", **settings):
    """The application alone, with no cluster behind it."""
    with closing(Catalogue(folder / "catalogue", str(folder))) as catalogue:
        cluster = Cluster(str(folder), "tls://127.0.0.1:1", None)
        app = build_app(Settings(data_dir=folder, **settings), catalogue, cluster, token)
        yield TestClient(app, "http://127.0.0.1:8750", raise_server_exceptions=False)


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", "Basic right", "Bearer é"])
def test_every_route_needs_the_token(http, authorization):
    paths = http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths.keys() - OPEN_PATHS for method in paths[path]]
    assert {("post", "/v1/jobs"), ("get", "/metrics"), ("get", "/v1/models")} < set(routes)
    for method, path in [*routes, ("get", "/a-route-of-tomorrow")]:
        headers = {"Authorization": authorization.encode()}
        reply = http.request(method, re.sub("{.*?}", "x", path), headers=headers)
        assert reply.status_code == 401, (method, path)
        assert reply.headers["WWW-Authenticate"] == "Bearer"
        assert reply.json()["error"] == "AuthenticationError"


@pytest.mark.parametrize("token", ["right", None])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:8750", "Origin": "http://localhost:8750"}, 200),
        ({"Host": "[::1]:8750"}, 200),
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "127.0.0.1.elsewhere.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:9999"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(tmp_path, token, headers, status):
    with application(tmp_path, token) as http:
        credentials = BEARER if token else {}
        assert http.get("/v1/datasets", headers=headers | credentials).status_code == status


def test_allowed_hosts_admit_a_proxy_and_no_other(tmp_path):
    with application(tmp_path, host="0.0.0.0", allowed_hosts="Team.example, b.example") as http:
        proxied = {"Origin": "https://team.example"}
        assert http.get("/health", headers={"Host": "team.example"} | proxied).status_code == 200
        assert http.get("/health", headers=proxied).status_code == 200
        assert http.get("/health", headers={"Host": "other.example"}).status_code == 403


@pytest.mark.parametrize("exposure", [{"host": "0.0.0.0"}, {"allowed_hosts": "team.example"}])
def test_the_token_can_be_switched_off_only_on_loopback(exposure):
    assert not Settings(require_token=False).require_token
    with pytest.raises(InvalidInputError, match="only for a service on loopback"):
        validated(Settings, {"require_token": False, **exposure})


def test_a_blank_token_is_refused():
    with pytest.raises(InvalidInputError, match="token"):
        validated(Settings, {"token": " "})


def test_credentials_in_the_store_url_are_refused_and_not_repeated():
    with pytest.raises(InvalidInputError, match="no credentials") as caught:
        validated(Settings, {"store": "s3://user:hidden@bucket/prefix"})
    assert "hidden" not in str(caught.value)


def test_settings_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("ARBORMIX_MODEL_CACHE_BYTES", "3GiB")
    monkeypatch.setenv("ARBORMIX_LIMITS__ROWS", "7")
    settings = validated(Settings, {})
    assert (settings.model_cache_bytes, settings.limits.rows) == (3 << 30, 7)


@pytest.mark.parametrize("media_type", ["application/json", "text/plain"])
def test_a_body_that_is_held_in_memory_is_bounded(tmp_path, media_type):
    with application(tmp_path, max_json_bytes=100) as http:
        headers = BEARER | {"Content-Type": media_type}
        reply = http.post("/v1/jobs", content=b" " * 101, headers=headers)
    assert reply.status_code == 413
    assert "ARBORMIX_MAX_JSON_BYTES" in reply.json()["detail"]


def test_an_unforeseen_error_shows_no_text_of_its_own(tmp_path, caplog):
    with application(tmp_path) as http:
        http.app.get("/broken")(lambda: {}["a private detail"])
        reply = http.get("/broken", headers=BEARER)
    assert (reply.status_code, reply.json()["error"]) == (500, "ArbormixError")
    assert "private" not in reply.text
    assert "a private detail" in caplog.text


def test_problems_are_bounded(http):
    reply = http.post(
        "/v1/jobs", json={"dataset": "x"} | {"y" * 200 + str(i): 1 for i in range(5000)}
    )
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert reply.json().keys() == {"type", "title", "status", "detail", "error"}
    assert reply.json()["detail"].endswith("and 4,995 more")
    assert len(reply.content) < 2500
