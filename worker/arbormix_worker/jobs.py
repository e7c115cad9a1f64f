"""A job, from a stored dataset and a method to a stored model."""

import importlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from arbormix.errors import InvalidInputError
from arbormix.methods import Auto, Committee, Options, Patchwork, RandomEdges, Skeleton, Treewidth
from arbormix.variables import Domain, Variables
from arbormix_worker.learn.continuous.finishing import finish
from arbormix_worker.learn.continuous.search import MOST_LOADINGS
from arbormix_worker.learn.learned import Learned, fit_one
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.model import Model
from arbormix_worker.pairs.forests import NO_EDGES, orient
from arbormix_worker.pairs.sieve import Wanted
from arbormix_worker.storage.datasets import DatasetHeader, read_dataset_variables, write_dataset
from arbormix_worker.storage.models import write_model
from arbormix_worker.tasks.runner import InlineRunner, Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs


def check_job(header: DatasetHeader, method: Options) -> None:
    """Refuse a method or option that cannot work on this dataset."""
    if header.kind not in method.kinds:
        raise InvalidInputError(
            f"{method.method} needs a {method.kinds[0]} dataset and this one is {header.kind}; "
            f'choose another method, or upload it with kind="{method.kinds[0]}"'
        )
    if method.transform and header.kind == "discrete":
        raise InvalidInputError("transform is for continuous datasets, and this one is discrete")
    components = getattr(method, "components", None) or 1
    if components > header.n_rows:
        raise InvalidInputError(
            f"components is {components}; with {header.n_rows} rows it must be from 1 to "
            f"{header.n_rows}"
        )


def estimate_memory(header: DatasetHeader, method: Options) -> int:
    """Roughly the most bytes that one worker holds."""
    n_variables, cells = header.n_variables, header.n_variables * header.n_rows
    n_trees = (getattr(method, "trees", None) or 1) * (getattr(method, "components", None) or 1)
    built_in = 16 if isinstance(method, Auto | Committee | Patchwork | Treewidth) else 0
    n_neighbours = min(getattr(method, "neighbours", built_in), n_variables)
    if isinstance(method, RandomEdges):
        n_neighbours = method.n_pairs(n_variables) // n_variables
    data = cells * (26 if header.kind == "continuous" else 2)
    if header.kind == "continuous" and method.method in ("auto", "factor_tree"):
        data += 45 * min(cells, MOST_LOADINGS)
    return data + n_variables * (400 + 20 * n_trees + 80 * n_neighbours)


def learn(runner: Runner, sample: Sample, method: Options) -> Learned:
    learner = importlib.import_module(f"arbormix_worker.learn.{method.method}")
    learned: Learned = learner.learn(runner, sample, method)
    return learned


def run_job(
    runner: Runner, header: DatasetHeader, method: Options, model_url: str
) -> dict[str, Any]:
    """Learn and store a model, and give its `info`."""
    sample, continuous = Sample.of(header), header.kind == "continuous"
    modelled = replace(sample, ranked=method.transform == "rank")
    with runner.step(0.8 if continuous else 0.95):
        learned = learn(runner, modelled, method)
    distribution, ridge = learned.distribution, None
    if continuous:
        with runner.step(0.15, "calibrating"):
            distribution, ridge = finish(runner, modelled, learned, method)
            runner.wait([distribution, ridge])
    info = {**method.model_dump(), "n_rows": header.n_rows, **learned.info}
    graphs = {
        "independent": runner.submit(orient, NO_EDGES, header.n_variables),
        "tree": learned.tree,
    }
    smoothed_alike = method.model_copy(update={"pseudocount": info["pseudocount"]})
    baselines = {
        name: runner.submit(fit_one, sample, graph, smoothed_alike)
        for name, graph in graphs.items()
        if graph
    }
    baselines |= {"ridge": ridge} if ridge else {}
    with runner.step(1, "storing the model"):
        parts = distribution, tuple(baselines), list(baselines.values())
        runner.result(runner.submit(_store, header, *parts, info, model_url))
    return info


def warm_up() -> None:
    """Load the kernels of a discrete job, or compile them, by running a tiny one."""
    values = np.random.default_rng(0).integers(0, 2, (40, 32), np.uint8)
    names = pd.Index(map(str, range(len(values))))
    variables = Variables(names, (Domain((0, 1)),), np.zeros(len(values), np.int32))
    with tempfile.TemporaryDirectory() as folder:
        header = write_dataset(f"{folder}/dataset", variables, 32, lambda a, b: values[a:b])
        scan_pairs(InlineRunner(), Sample.of(header), Wanted(neighbours=2), n_blocks=3)
        run_job(InlineRunner(), header, Skeleton(trees=2), f"{folder}/model")


def _store(
    header: DatasetHeader,
    distribution: Distribution,
    names: Sequence[str],
    baselines: Sequence[Distribution],
    info: Mapping[str, Any],
    url: str,
) -> None:
    named = dict(zip(names, baselines, strict=True))
    write_model(url, Model(read_dataset_variables(header), distribution, info, named))
