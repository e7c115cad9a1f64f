"""The client on a connection that breaks."""

import select
import socket
import socketserver
import threading

import httpx2
import pytest

import arbormix
from tests.service.processes import free_port
from tests.service.tables import chain, is_chain


class Relay(socketserver.BaseRequestHandler):
    """Passes bytes on, but hangs up on the first reply that holds each of `server.fatal`."""

    def handle(self):
        with socket.create_connection(self.server.target) as service:
            while True:
                source = select.select([self.request, service], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                if source is service and (hit := [m for m in self.server.fatal if m in data]):
                    return self.server.fatal.remove(hit[0])
                (self.request if source is service else service).sendall(data)


@pytest.fixture
def relay(client):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        server.target = ("127.0.0.1", httpx2.URL(client.url).port)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_lost_replies_make_no_duplicates(client, relay):
    relay.fatal = [b"201 Created", b"202 Accepted", b"data: ", b"204 No Content"]
    before = len(client.datasets()), len(client.jobs()), len(client.models())
    with arbormix.Client(f"http://127.0.0.1:{relay.server_address[1]}", client.token) as flaky:
        model = flaky.learn(chain(400, 12), "chow_liu")
        after = len(client.datasets()), len(client.jobs()), len(client.models())
        assert is_chain(model)
        model.delete()
    assert relay.fatal == []
    assert after == tuple(count + 1 for count in before)


def test_an_absent_service_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(arbormix.UnreachableError, match=f"cannot reach {url}"):
        arbormix.Client(url).datasets()


def test_a_wrong_token_keeps_its_error_class(client):
    with pytest.raises(arbormix.AuthenticationError, match="wrong"):
        arbormix.Client(client.url, "guess").datasets()
