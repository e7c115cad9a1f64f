"""The candidates that `auto` knows for a discrete table, and what each would cost.

Costs are reckoned from the table's shape, never measured, so that a seed fixes the model.
"""

from collections.abc import Iterator, Sequence
from math import log

import numpy as np

from arbormix.methods import (
    ChowLiu,
    Committee,
    Em,
    Forest,
    Options,
    Patchwork,
    Skeleton,
    Treewidth,
)
from arbormix_worker.learn import em
from arbormix_worker.learn.auto.trials import EM_STARTS
from arbormix_worker.learn.committee import member_seconds
from arbormix_worker.learn.skeleton import forest_seconds
from arbormix_worker.learn.wide.search import network_seconds
from arbormix_worker.tasks.sample import Sample

RUNGS: dict[tuple[str, str], Sequence[float]] = {
    ("skeleton", "alpha"): (0.0005, 0.005, 0.05, 0.5),
    ("em", "components"): (2, 3, 4, 6, 8, 12, 16),
    ("committee", "components"): (1, 2, 4, 8, 16, 32, 64),
    ("treewidth", "width"): (2, 3, 5, 8),
    ("treewidth", "trees"): (1, 5),
    ("patchwork", "block_size"): (100, 400, 1500),
}
"""The values that each option may take. The search moves one option by one rung at a time."""

_ROWS_A_COMPONENT = 10
_FADING = 2000
"""Past this many variables, networks are averaged block by block rather than whole."""

_VERY_WIDE = 30_000
"""Past this many variables, averaging whole models is not worth its time."""

_MOST_SECONDS = 20.0
_MOST_CELLS = 40_000_000
"""No mixture is tried whose networks would have more cells than this, were they trees."""

_ENLARGED_CELLS = 8_000_000


def openers(sample: Sample) -> list[Options]:
    """One candidate of each method, the likeliest to matter first."""
    n_rows = sample.row_weights.sum()
    # The best of p unrelated variables seems to gain about ln p.
    forest = Forest(penalty=float(f"{(1 + log(sample.n_variables)) / n_rows:.2g}"))
    return [
        ChowLiu(),
        Treewidth(),
        Committee(components=4, runs=2 if sample.n_variables <= _VERY_WIDE else 1),
        Skeleton(),
        forest,
        Patchwork(),
        Treewidth(trees=5) if sample.n_variables <= _FADING else Patchwork(trees=5, width=5),
        Em(components=4),
    ]


def variations(options: Options) -> Iterator[Options]:
    if isinstance(options, Forest):
        assert isinstance(options.penalty, float)
        yield from (Forest(penalty=options.penalty * factor) for factor in (2, 0.5))
    for (method, name), rungs in RUNGS.items():
        if method == options.method:
            now = getattr(options, name)
            above, below = [one for one in rungs if one > now], [one for one in rungs if one < now]
            for value in above[:1] + below[-1:]:
                yield options.model_copy(update={name: value})


def suits(options: Options, sample: Sample) -> bool:
    """Whether the table can tell this candidate from a simpler one, and memory can hold it."""
    n_variables = sample.n_variables
    if _distinct_networks(options) > 1 and _cells(options, sample) > _MOST_CELLS:
        return False
    match options:
        case Em() | Committee():
            n_rows = int(min(sample.row_weights.sum(), np.count_nonzero(sample.row_weights)))
            return n_variables > 2 and n_rows >= _ROWS_A_COMPONENT * options.components
        case Patchwork():
            return n_variables > 2 * options.block_size
        case Skeleton():
            return 2 < n_variables <= _VERY_WIDE
        case Treewidth():
            return n_variables > 2
    return True


def rough_seconds(options: Options, sample: Sample) -> float:
    """The time for a trial on one core, after the shared scan."""
    return _learning_seconds(options, sample) + 1e-7 * _cells(options, sample)


def _learning_seconds(options: Options, sample: Sample) -> float:
    tree = forest_seconds(sample, 16)
    match options:
        case Committee():
            return options.runs * member_seconds(sample, options.components)
        case Em():
            iteration = em.iteration_seconds(sample, options.components, sample.scan_seconds)
            return (EM_STARTS + 1) * em.TRIAL_ITERATIONS * iteration
        case Treewidth() | Patchwork() if options.width > 1:
            return options.trees * network_seconds(sample, options.width)
        case Skeleton() | Patchwork():
            return options.trees * tree
    return tree


def patience(sample: Sample) -> float:
    """The `rough_seconds` that a table of this size deserves for one trial."""
    n_rows = float(sample.row_weights.sum())
    return min(0.1 + sample.n_variables * (2e-3 + 1.5e-6 * n_rows), _MOST_SECONDS)


def allowance(sample: Sample) -> float:
    """`patience`, but always enough for one tree and one wider network."""
    slowest = max(rough_seconds(one, sample) for one in (ChowLiu(), Treewidth()))
    return max(patience(sample), sample.scan_seconds, 1.5 * slowest)


def enlarged(options: Options, size: int, sample: Sample) -> Options:
    """Trials average few models, to be quick. More can only help, while the model stays small."""
    name = "runs" if isinstance(options, Committee) else "trees"
    count = getattr(options, name, 1)
    if count == 1:
        return options
    room = min(_ENLARGED_CELLS / size, 2 * allowance(sample) / rough_seconds(options, sample))
    return options.model_copy(update={name: int(count * np.clip(room, 1, 5))})


def _cells(options: Options, sample: Sample) -> float:
    return _distinct_networks(options) * sample.n_variables * sample.mean_states**2


def _distinct_networks(options: Options) -> int:
    """Bootstrap trees share most of their tables, so any number of them counts as a few."""
    fields = options.model_dump()
    trees = fields.get("trees", 1) if fields.get("width", 1) > 1 else min(fields.get("trees", 1), 4)
    return int(trees * fields.get("components", 1) * fields.get("runs", 1))
