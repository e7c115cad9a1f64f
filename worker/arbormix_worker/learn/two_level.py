"""An EM mixture, against bias, in which each tree is replaced by bagged trees, against variance."""

from arbormix.methods import TwoLevel
from arbormix_worker.learn.bagged import bootstrap_trees
from arbormix_worker.learn.chow_liu import find_tree
from arbormix_worker.learn.em import find_mixture
from arbormix_worker.learn.learned import Learned, fit
from arbormix_worker.learn.nesting import bag_components
from arbormix_worker.models.structure import Structure
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample


def learn(runner: Runner, sample: Sample, options: TwoLevel) -> Learned:
    def bag(runner: Runner, own: Sample, index: int) -> Pending[list[Structure]]:
        return bootstrap_trees(runner, own, options.trees, (options.seed, index))

    bagging = options.trees / (options.trees + 30)
    with runner.step(0.97 - bagging):
        clustering = find_mixture(runner, sample, options.components, options)
    with runner.step(bagging, "scanning replicates"):
        ensemble = bag_components(runner, clustering, bag)
    with runner.step(1, "scanning pairs"):
        tree = find_tree(runner, sample)
    return Learned(runner.submit(fit, sample, ensemble, options), tree, clustering.info)
