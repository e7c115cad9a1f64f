"""One worker against two, measured; then larger clusters, projected from measured tasks.

The projection runs the task graph of the largest cluster in this process, with cold caches,
and notes each task's processor time, inputs and output size. It then replays that graph on paper.
"""

import argparse
import bisect
import pickle
import tempfile
import time
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from arbormix.methods import ChowLiu, Skeleton
from arbormix.variables import Domain, Variables
from arbormix_worker.jobs import run_job, warm_up
from arbormix_worker.storage.datasets import write_dataset
from arbormix_worker.tasks import loading
from arbormix_worker.tasks.runner import InlineRunner, is_pending
from benchmarks import tables
from benchmarks.learning import job_seconds, warm
from benchmarks.measuring import fresh_service

CLUSTERS = (16, 32, 64, 128, 256)
LINK_BYTES_A_SECOND = 1.25e9
DISPATCH_SECONDS = 0.002


class Task(NamedTuple):
    """`inputs` are the tasks whose results it takes; the coordinator awaited `awaited` before."""

    name: str
    seconds: float
    result_bytes: int
    inputs: list[int]
    awaited: list[int]


class Recorder(InlineRunner):
    def __init__(self, workers):
        super().__init__()
        self.workers, self.tasks, self._awaited = workers, [], []

    def submit(self, function, *arguments):
        start = time.process_time()
        pending = super().submit(function, *arguments)
        seconds = time.process_time() - start
        lists = [
            each if isinstance(each, list) else [each] for each in arguments if is_pending(each)
        ]
        inputs = [part.number for parts in lists for part in parts]
        vars(pending)["number"] = len(self.tasks)
        size = len(pickle.dumps(pending.handle))
        self.tasks.append(Task(function.__name__.strip("_"), seconds, size, inputs, self._awaited))
        self._awaited = []
        return pending

    def result(self, pending):
        self.wait([pending])
        return super().result(pending)

    def wait(self, pendings):
        self._awaited += [pending.number for pending in pendings]


def replay(tasks, n_workers):
    """Seconds until the last task ends, if every input crosses the network."""
    free, ends, dispatched = [0.0] * n_workers, [], 0.0
    for task in tasks:
        dispatched = max([dispatched, *(ends[i] for i in task.awaited)]) + DISPATCH_SECONDS
        ready = max([dispatched, *(ends[i] for i in task.inputs)])
        start = max(ready, free.pop(max(0, bisect.bisect(free, ready) - 1)))
        transfer = sum(tasks[i].result_bytes for i in task.inputs) / LINK_BYTES_A_SECOND
        ends.append(start + transfer + task.seconds)
        bisect.insort(free, ends[-1])
    return max(ends)


def measure(n_variables):
    table, seconds = tables.random_tree(n_variables), {}
    for n_workers in (1, 2):
        with fresh_service(n_workers) as client:
            warm(client)
            seconds[n_workers] = job_seconds(client, table, "skeleton")
    print(
        f"Measured: skeleton, {n_variables:,} x 512: one worker {seconds[1]:.1f} s, "
        f"two {seconds[2]:.1f} s; speed-up {seconds[1] / seconds[2]:.2f}, of 2 at best"
    )


def record(n_variables, method):
    values = tables.random_tree(n_variables).T
    names = pd.Index(map(str, range(n_variables)))
    variables = Variables(names, (Domain((0, 1)),), np.zeros(n_variables, np.int32))
    recorder = Recorder(max(CLUSTERS))
    with tempfile.TemporaryDirectory() as folder:
        header = write_dataset(f"{folder}/data", variables, 512, lambda a, b: values[a:b])
        run_job(recorder, header, method, f"{folder}/model")
    return recorder.tasks


def project(n_variables, method):
    tasks = record(n_variables, method)
    work = sum(task.seconds for task in tasks)
    print(f"\n{method.method}, {n_variables:,} x 512: {len(tasks):,} tasks, {work:.1f} s of work")
    kinds = defaultdict(list)
    for task in tasks:
        kinds[task.name].append(task)
    for name, kind in kinds.items():
        seconds, size = sum(t.seconds for t in kind), sum(t.result_bytes for t in kind)
        print(
            f"  measured  {name:<16}{len(kind):6,} tasks {seconds:8.2f} s {size / 1e6:9.1f} MB out"
        )
    for n_workers in CLUSTERS:
        seconds = replay(tasks, n_workers)
        print(f"  PROJECTED {n_workers:3} workers {seconds:8.2f} s, speed-up {work / seconds:5.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", type=int, default=100_000, help="variables; 0 skips it")
    parser.add_argument("--project", type=int, default=300_000, help="variables; 0 skips it")
    parser.add_argument("--method", choices=["chow_liu", "skeleton"], default="skeleton")
    args = parser.parse_args()
    if args.measure:
        measure(args.measure)
    if args.project:
        warm_up()
        loading.CACHE_BYTES = 0
        print(
            f"Assumed: {LINK_BYTES_A_SECOND * 8e-9:g} Gbit/s, {DISPATCH_SECONDS * 1e3:g} ms a task"
        )
        project(args.project, Skeleton() if args.method == "skeleton" else ChowLiu())


if __name__ == "__main__":
    main()
