"""Stored tables for the learners' tests."""

import uuid

import numpy as np
import pandas as pd

from arbormix.variables import Domain, Variables
from arbormix_worker import jobs
from arbormix_worker.storage.datasets import write_dataset
from arbormix_worker.tasks.runner import InlineRunner
from arbormix_worker.tasks.sample import Sample


def stored(folder, table, timed=False):
    """A `Table` as a dataset in `folder`, and the `Sample` of all of it."""
    names = pd.Index(map(str, range(table.n_variables)))
    variables = Variables(names)
    if table.n_states is not None:
        sizes, domain_of = np.unique(table.n_states, return_inverse=True)
        domains = tuple(Domain(tuple(range(size))) for size in sizes)
        variables = Variables(names, domains, domain_of.astype(np.int32))
    header = write_dataset(
        f"{folder}/{uuid.uuid4().hex}",
        variables,
        table.n_rows,
        lambda start, stop: table.values[start:stop],
        weights=table.weights,
        timed=timed,
    )
    return Sample.of(header)


def learned(sample, options, runner=None):
    """The distribution that a method learns, and its details."""
    runner = runner or InlineRunner()
    distribution, _, info, *_ = jobs.learn(runner, sample, options)
    return runner.result(distribution), info
