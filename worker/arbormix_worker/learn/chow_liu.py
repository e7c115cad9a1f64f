"""Chow and Liu's tree: the spanning tree of greatest total mutual information."""

from arbormix.methods import ChowLiu
from arbormix_worker.learn.learned import Learned, fit_one
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.forests import orient
from arbormix_worker.pairs.sieve import Found
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs


def learn(runner: Runner, sample: Sample, options: ChowLiu) -> Learned:
    with runner.step(1, "scanning pairs"):
        tree = find_tree(runner, sample)
    return Learned(runner.submit(fit_one, sample, tree, options), tree=None)


def find_tree(runner: Runner, sample: Sample) -> Pending[Structure]:
    return runner.submit(spanning_tree, scan_pairs(runner, sample), sample.n_variables)


def spanning_tree(found: Found, n_variables: int) -> Structure:
    return orient(found.forest, n_variables, span=True)
