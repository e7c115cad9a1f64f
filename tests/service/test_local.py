"""`arbormix.local()`: its processes, its ports, and the data that it leaves."""

import socket
import ssl
import stat
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import arbormix
from tests.service.processes import Node, health, is_alive, listeners, wait_until
from tests.service.tables import chain, is_chain

OWNER = """
import sys, time, numpy, arbormix
client = arbormix.local(sys.argv[1], workers=1)
print("model", client.learn(numpy.load(sys.argv[2]), "chow_liu").id, "learned", flush=True)
time.sleep(600)
"""


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    """Another process that has called `local()` and learned a model."""
    folder = tmp_path_factory.mktemp("owner")
    np.save(folder / "table.npy", chain(400, 12))
    command = (sys.executable, "-c", OWNER, folder / "data", folder / "table.npy")
    elsewhere = {"ARBORMIX_SCHEDULER": "tls://127.0.0.1:1"}  # Which `local()` must ignore.
    with Node(folder / "log", *command, **elsewhere) as node:
        wait_until(lambda: node.says("learned"))
        node.data_dir, node.family = folder / "data", node.process.children(recursive=True)
        yield node


def test_every_port_is_on_loopback_and_none_takes_work_without_the_key(owner):
    addresses = listeners(owner.family)
    assert {address.ip for address in addresses} == {"127.0.0.1"}
    stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    kinds = []
    for address in addresses:
        reply = b""
        with socket.create_connection(address) as plain, suppress(ConnectionResetError):
            plain.sendall(b"GET /api/v1/get_workers HTTP/1.1\r\nHost: localhost\r\n\r\n")
            reply = plain.makefile("rb").read(12)
        if not reply.startswith(b"HTTP"):
            secured = stranger.wrap_socket(socket.create_connection(address))
            with secured, pytest.raises(ssl.SSLError, match="certificate required"):
                secured.recv(1)
            reply = b"TLS"
        kinds.append(reply[-3:].decode())
    # The service; the empty HTTP ports of the scheduler and the worker; their Dask ports.
    assert sorted(kinds) == ["401", "404", "404", "TLS", "TLS"]


def test_only_the_owner_can_read_the_token_and_the_data(owner):
    for name in ("", "token", "catalogue.sqlite", "store"):
        assert stat.S_IMODE((owner.data_dir / name).stat().st_mode) & 0o077 == 0


def test_a_token_meant_for_another_service_does_not_hinder_attaching(owner, monkeypatch):
    monkeypatch.setenv("ARBORMIX_TOKEN", "for-the-team-service")
    with arbormix.local(owner.data_dir) as attached:
        assert len(attached.models()) == 1


def test_a_second_service_is_refused_the_folder(owner):
    command = ("arbormix", "serve", "--port", 0, "--data-dir", owner.data_dir)
    with Node(owner.log.with_name("second"), *command) as second:
        assert second.process.wait(180) == 1
        assert second.says(f"already owns {owner.data_dir}")


def test_the_service_ends_with_its_last_client_and_its_data_stays(owner):
    with arbormix.local(owner.data_dir) as attached:
        (model,) = attached.models()
        owner.process.kill()
        owner.process.wait()
        assert is_chain(model)
    wait_until(lambda: not any(map(is_alive, owner.family)), seconds=60)
    with pytest.raises(arbormix.UnreachableError, match="closed"):
        model.edges()

    with arbormix.local(owner.data_dir, workers=1) as restarted:
        assert is_chain(restarted.model(model.id))
        assert [job.state for job in restarted.jobs()] == ["succeeded"]
    assert health(restarted.url) == {}


def test_no_process_is_left_when_the_only_client_is_killed(tmp_path):
    script = (
        "import arbormix, time; print(arbormix.local(workers=1).url, flush=True); time.sleep(600)"
    )
    with Node(tmp_path / "log", sys.executable, "-c", script, ARBORMIX_DATA_DIR=tmp_path) as node:
        url = wait_until(lambda: node.log.read_text().strip())
        wait_until(lambda: health(url)["workers"])
        family = node.process.children(recursive=True)
        node.process.kill()
    assert len(family) >= 3
    wait_until(lambda: not any(map(is_alive, family)), seconds=60)


def test_a_failure_to_start_gives_its_cause(tmp_path):
    with pytest.raises(arbormix.UnreachableError, match="workers: Input should be greater"):
        arbormix.local(tmp_path, workers=0)


def test_importing_and_help_load_nothing_heavy():
    script = """
import sys, contextlib, arbormix.cli
with contextlib.suppress(SystemExit):
    arbormix.cli.main(["--help"])
assert not {"numpy", "pandas", "pydantic", "httpx2"} & set(sys.modules)
import arbormix.client
assert not {"dask", "distributed", "fastapi", "numba", "zarr"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "learn" in done.stdout
