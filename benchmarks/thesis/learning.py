"""The service's learners, run in this process so that its CPU clock sees all their work."""

import tempfile
from contextlib import contextmanager

import numpy as np
import pandas as pd

from arbormix.variables import Domain, Variables
from arbormix_worker import jobs
from arbormix_worker.storage.datasets import write_dataset
from arbormix_worker.tasks.runner import InlineRunner
from arbormix_worker.tasks.sample import Sample


@contextmanager
def learning_set(target, n_rows, seed):
    """Stored rows of a target. All its states are declared, also those that no row has."""
    values = np.ascontiguousarray(target.sample(n_rows, seed).T)
    sizes, domain_of = np.unique(target.n_states, return_inverse=True)
    domains = tuple(Domain(tuple(range(size))) for size in sizes)
    variables = Variables(pd.RangeIndex(len(values)).map(str), domains, domain_of.astype(np.int32))
    with tempfile.TemporaryDirectory() as folder:
        yield Sample.of(write_dataset(f"{folder}/set", variables, n_rows, lambda a, b: values[a:b]))


def learn(sample, options, seed):
    runner = InlineRunner()
    learned = jobs.learn(runner, sample, options.model_copy(update={"seed": seed}))
    return runner.result(learned.distribution)
