"""docker-compose.yml, with its commands and health checks run as processes on loopback."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import yaml

import arbormix
from tests.service.processes import PATH, Node, free_port, wait_until
from tests.service.tables import chain, is_chain

COMPOSE = (Path(__file__).parents[2] / "docker-compose.yml").read_text()


def test_only_the_api_is_published_and_nothing_runs_as_root():
    services = yaml.safe_load(COMPOSE)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["coordinator"]
    for service in services.values():
        assert int(service["user"]) > 0
        assert service["restart"] == "unless-stopped"


def on_this_host(folder, port):
    """The services, with this host's addresses and folders in place of the containers'."""
    text = COMPOSE
    for theirs, ours in {
        "8750": str(port),
        "8786": str(free_port()),
        "0.0.0.0": "127.0.0.1",
        "//scheduler:": "//127.0.0.1:",
        "--host, scheduler": "--host, 127.0.0.1",
        '("scheduler",': '("127.0.0.1",',
        **{f": /{volume}": f": {folder}/{volume}" for volume in ("data", "keys", "store")},
    }.items():
        assert theirs in text
        text = text.replace(theirs, ours)
    return yaml.safe_load(text)["services"]


def is_healthy(service):
    _, *command = service["healthcheck"]["test"]
    environment = os.environ | {"PATH": PATH, "no_proxy": "*"}
    return subprocess.run(command, env=environment, capture_output=True).returncode == 0


def test_its_commands_make_a_working_cluster(tmp_path):
    port = free_port()
    services = on_this_host(tmp_path, port)
    assert not any(map(is_healthy, services.values()))
    with ExitStack() as stack:
        for name, service in services.items():
            for needed in service.get("depends_on", []):
                wait_until(lambda needed=needed: is_healthy(services[needed]), step=0.5)
            environment = {key: value for key, value in service["environment"].items() if value}
            stack.enter_context(Node(tmp_path / f"{name}.log", *service["command"], **environment))
        wait_until(lambda: all(map(is_healthy, reversed(services.values()))), step=1)
        token = (tmp_path / "data" / "token").read_text()
        with arbormix.Client(f"http://127.0.0.1:{port}", token) as client:
            assert is_chain(client.learn(chain(400, 12), "chow_liu"))
