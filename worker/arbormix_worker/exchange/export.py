"""Writing a model in a named format."""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Literal

from arbormix.errors import InvalidInputError, LimitError, UnanswerableError
from arbormix.variables import Variables
from arbormix_worker.exchange.archive import new_zip, write_archive
from arbormix_worker.exchange.graphml import graphml
from arbormix_worker.exchange.matrix_market import write_precision
from arbormix_worker.exchange.networks import bif, uai
from arbormix_worker.models.discrete.mixture import DiscreteMixture, Network
from arbormix_worker.models.edges import check_tree
from arbormix_worker.models.model import Model

Format = Literal["zip", "graphml", "mtx", "bif", "uai", "bif.zip", "uai.zip"]

MAX_TABLES = 10_000_000
"""Trees times variables in one export of every tree."""

_NETWORKS: dict[str, Callable[[Variables, Network, str], Iterator[str]]] = {"bif": bif, "uai": uai}


def export(model: Model, path: Path, format: Format, tree: int | None = None) -> str | None:
    """Write the file. If it holds less of the model than was asked for, say so."""
    if tree is not None and format.endswith(("zip", "mtx")):
        raise InvalidInputError(f"a .{format} holds every tree, so it takes no tree option")
    match format:
        case "zip":
            write_archive(path, model)
        case "graphml":
            _write(path.open("wb"), graphml(model.variables, model.distribution.edges(tree)))
        case "mtx":
            return write_precision(path, model.distribution)
        case "bif.zip" | "uai.zip":
            _write_every_tree(path, model, format.removesuffix(".zip"))
        case "bif" | "uai":
            n_trees = len(_discrete(model).weights)
            check_tree(tree or 0, n_trees)
            _write(path.open("wb"), _tree(model, format, tree or 0))
            if tree is None and n_trees > 1:
                return (
                    f"the file holds only the first of the model's {n_trees} trees; "
                    f"export to .{format}.zip for all of them, with their weights"
                )
    return None


def _write_every_tree(path: Path, model: Model, format: str) -> None:
    """A file for each tree, and `mixture.json`, which says how they mix and what they name."""
    mixture, variables = _discrete(model), model.variables
    assert variables.domain_of is not None
    if len(mixture.weights) * len(variables) > MAX_TABLES:
        raise LimitError(
            f"{len(mixture.weights):,} trees of {len(variables):,} variables are past the limit of "
            f"{MAX_TABLES:,} tables; export them one at a time with tree=, or export to .zip"
        )
    files = [f"tree-{tree}.{format}" for tree in range(len(mixture.weights))]
    description = {
        "files": files,
        "weights": mixture.weights.tolist(),
        "blocks": None if mixture.block_of is None else mixture.block_of.tolist(),
        "variables": variables.names.tolist(),
        "states": [variables.domains[domain].states for domain in variables.domain_of.tolist()],
    }
    with new_zip(path) as archive:
        archive.writestr("mixture.json", json.dumps(description))
        for tree, file in enumerate(files):
            _write(archive.open(file, "w", force_zip64=True), _tree(model, format, tree))


def _tree(model: Model, format: str, tree: int) -> Iterator[str]:
    mixture = _discrete(model)
    title = (
        f"Tree {tree} of {len(mixture.weights)}, counting from 0; weight {mixture.weights[tree]}"
    )
    return _NETWORKS[format](model.variables, mixture.network(tree), title)


def _discrete(model: Model) -> DiscreteMixture:
    if not isinstance(model.distribution, DiscreteMixture):
        raise UnanswerableError("BIF and UAI hold discrete models; export this one to .zip")
    return model.distribution


def _write(file: IO[bytes], lines: Iterable[str]) -> None:
    with io.TextIOWrapper(file, "utf-8", newline="") as text:
        text.writelines(lines)
