"""The default method: try candidates on held-out rows, and refit the best on all rows."""

from typing import Any

from arbormix.methods import Auto, ChowLiu, Options
from arbormix_worker import jobs
from arbormix_worker.learn import auto_continuous
from arbormix_worker.learn.auto.menu import enlarged
from arbormix_worker.learn.auto.search import search
from arbormix_worker.learn.auto.trials import USUAL_PSEUDOCOUNT, Trial, describe
from arbormix_worker.learn.duplicates import fold_duplicates
from arbormix_worker.learn.holdout import Split, split
from arbormix_worker.learn.learned import Learned
from arbormix_worker.tasks.runner import Runner
from arbormix_worker.tasks.sample import Sample


def learn(runner: Runner, sample: Sample, options: Auto) -> Learned:
    if sample.header.kind == "continuous":
        return auto_continuous.learn(runner, sample, options)
    parts = split(sample, options.seed)
    if parts is None:
        given = USUAL_PSEUDOCOUNT if options.pseudocount is None else options.pseudocount
        return _refit(runner, sample, ChowLiu(seed=options.seed, pseudocount=given), tried=[])
    parts = Split(*(fold_duplicates(runner, part)[0] for part in parts))
    with runner.step(0.55, "trying candidates"):
        trials = search(runner, parts, options)
    tried = [trial.summary() for trial in trials]
    best = max(trials, key=Trial.merit)
    return _refit(runner, sample, enlarged(best.fitted, best.size, parts.training), tried)


def _refit(runner: Runner, sample: Sample, chosen: Options, tried: list[dict[str, Any]]) -> Learned:
    with runner.step(1, f"refitting {chosen.method}"):
        learned = jobs.learn(runner, sample, chosen)
    record = {"pseudocount": chosen.pseudocount, "chosen": describe(chosen), "candidates": tried}
    return learned._replace(info={**learned.info, **record})
