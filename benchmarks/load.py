"""32 clients query a 1,000-variable model, each without a pause, while a large job runs."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from json import dumps
from urllib.parse import urlsplit

import numpy as np
import psutil

from benchmarks import tables
from benchmarks.measuring import fresh_service

N_CLIENTS = 32


def requests_of(table, rng):
    """In turn: ten marginals given half of a row, all marginals given ten values, and a score."""
    names = np.arange(table.shape[1]).astype(str)
    for row in table[:20]:
        cells = list(zip(names.tolist(), row.tolist(), strict=True))
        cells = [cells[i] for i in rng.permutation(len(cells))]
        targets = [name for name, _ in cells[-10:]]
        yield "marginals", dumps({"evidence": dict(cells[:500]), "targets": targets}).encode()
        yield "marginals", dumps({"evidence": dict(cells[:10])}).encode()
        yield "log-likelihood", dumps({"rows": [dict(cells)]}).encode()


def query_until(deadline, client, model, requests):
    """The time and status of each reply. Bare HTTP leaves the cores to the service."""
    connection, replies = HTTPConnection(urlsplit(client.url).netloc), []
    headers = {"Authorization": f"Bearer {client.token}", "Content-Type": "application/json"}
    while (start := time.perf_counter()) < deadline:
        route, body = requests[len(replies) % len(requests)]
        connection.request("POST", f"/v1/models/{model.id}/{route}", body, headers)
        with connection.getresponse() as reply:
            reply.read()
        replies.append((time.perf_counter() - start, reply.status))
    return replies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    table, rng = tables.random_tree(1000), np.random.default_rng(0)
    requests = [list(requests_of(table, rng)) for _ in range(N_CLIENTS)]
    with fresh_service() as client, ThreadPoolExecutor(N_CLIENTS) as threads:
        (coordinator,) = psutil.Process().children()
        model = client.learn(table, "skeleton")
        for _ in range(2):
            query_until(time.perf_counter() + 1, client, model, requests[0])
        job = client.submit(tables.random_tree(100_000), "bagged", trees=200)
        deadline, memory = time.perf_counter() + seconds, []
        runs = [threads.submit(query_until, deadline, client, model, each) for each in requests]
        for _ in range(6):
            time.sleep(seconds / 6)
            memory.append(f"{coordinator.memory_info().rss / 1e6:.0f}")
        times, statuses = np.concatenate([run.result() for run in runs]).T
        print(f"The job was {job.state} at the end, and {job.progress:.1%} done")
        job.cancel()
    p50, p99 = np.percentile(times, [50, 99]) * 1e3
    print(
        f"{len(times) / seconds:.0f} queries a second; {(statuses != 200).sum()} errors (target 0)"
    )
    print(f"p50 {p50:.0f} ms; p99 {p99:.0f} ms (target 250)")
    print(f"The coordinator's memory over the run: {', '.join(memory)} MB (target: flat)")


if __name__ == "__main__":
    main()
