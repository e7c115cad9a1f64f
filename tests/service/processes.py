"""Arbormix's commands as real processes on loopback, for tests to start and kill."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

import arbormix

TOKEN = "a-token-for-tests"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def wait_until(condition, seconds=180, step=0.05):
    """The first true value of `condition()`. The time allows for compiling on a busy machine."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(step)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def health(url):
    try:
        return httpx2.get(f"{url}/health", timeout=60, trust_env=False, verify=False).json()
    except httpx2.TransportError:
        return {}


def listeners(processes):
    sockets = (each for process in processes for each in process.net_connections())
    return [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Node:
    """A command in a process group of its own."""

    def __init__(self, log, *command, **environment):
        self.log = log
        self._command = [str(word) for word in command]
        self._environment = {"PATH": PATH} | {name: str(v) for name, v in environment.items()}
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("a") as log:
            self.process = psutil.Popen(
                self._command,
                env=os.environ | self._environment,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        if self.process.returncode is None:
            self.signal(signal.SIGKILL)
            self.process.wait()

    def says(self, text):
        return text in self.log.read_text()

    def workers(self):
        """The forked workers: the children of the template process."""
        return [worker for child in self.process.children() for worker in child.children()]

    @contextmanager
    def frozen(self):
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)


class Cluster:
    """A scheduler and a coordinator that share a key and a store. Workers join on request."""

    def __init__(self, folder, stack, store=None, **environment):
        self.folder, self._stack = folder, stack
        self.store = store or folder / "store"
        self.key = folder / "cluster.pem"
        self._environment = {"ARBORMIX_CLUSTER_KEY": self.key, **environment}
        scheduler_port, self.port = free_port(), free_port()
        self.address = f"tls://127.0.0.1:{scheduler_port}"
        self.url = f"http://127.0.0.1:{self.port}"
        self.scheduler = self.run("scheduler", "scheduler", "--port", scheduler_port)
        wait_until(self.key.exists)
        self.coordinator = self.run(
            "coordinator",
            *("serve", "--port", self.port, "--scheduler", self.address),
            *("--data-dir", folder / "data", "--store", self.store),
            ARBORMIX_TOKEN=TOKEN,
        )
        self.client = stack.enter_context(arbormix.Client(self.url, TOKEN))
        wait_until(lambda: health(self.url).get("scheduler"))

    def run(self, name, *words, **environment):
        log = self.folder / f"{name}.log"
        node = Node(log, "arbormix", *words, **self._environment | environment)
        return self._stack.enter_context(node)

    def add_workers(self, name, count, **environment):
        options = ("--workers", count, "--worker-memory", "1.5GB")
        return self.run(name, "worker", self.address, *options, **environment)

    def wait_for_workers(self, count):
        wait_until(lambda: health(self.url).get("workers") == count)

    def stored(self, shelf):
        return {path.name for path in (self.store / shelf).glob("*")}
