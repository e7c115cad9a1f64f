"""Latent factors plus a Gaussian forest, with the settings that predict held-out rows best."""

from arbormix.methods import ChowLiu, FactorTree, Skeleton
from arbormix_worker.learn import chow_liu
from arbormix_worker.learn.continuous.search import (
    Search,
    default_budget,
    factor_counts,
    fitter_of,
    learn_settings,
    most_factors,
    trials_of,
)
from arbormix_worker.learn.holdout import split
from arbormix_worker.learn.learned import Learned
from arbormix_worker.models.gaussian.factors import Settings
from arbormix_worker.pairs.sieve import Wanted
from arbormix_worker.tasks.runner import Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs


def learn(runner: Runner, sample: Sample, options: FactorTree) -> Learned:
    if options.factors == 0:
        return chow_liu.learn(runner, sample, ChowLiu())
    with runner.step(0.3, "scanning pairs"):
        found = scan_pairs(runner, sample, Wanted(neighbours=Skeleton().neighbours, alpha=1))
    tree = runner.submit(chow_liu.spanning_tree, found, sample.n_variables)
    most = max(options.factors or 0, most_factors(sample))
    counts = [options.factors] if options.factors else factor_counts(most)
    settings, training, trials = Settings(counts[0], 0.6, 0.01, forest=True), None, None
    noiseless = False
    if sides := split(sample, options.seed):
        trials = runner.submit(trials_of, sample, sides, tree, options.seed)
        training = fitter_of(runner, sides.training, found, tree, most, trials)
        search = Search(runner, training, trials, counts, default_budget(sample))
        with runner.step(0.6, "trying factors"):
            search.run(ridge=False)
        settings, noiseless = search.best, search.noiseless
    whole = fitter_of(runner, sample, found, tree, most, trials, noiseless)
    return learn_settings(runner, whole, training, settings, tree)
