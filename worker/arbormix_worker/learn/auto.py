"""The default method."""

from arbormix.methods import Auto, Skeleton
from arbormix_worker.learn import auto_continuous, skeleton
from arbormix_worker.learn.learned import Learned
from arbormix_worker.tasks.runner import Runner
from arbormix_worker.tasks.sample import Sample


def learn(runner: Runner, sample: Sample, options: Auto) -> Learned:
    if sample.header.kind == "continuous":
        return auto_continuous.learn(runner, sample, options)
    return skeleton.learn(runner, sample, Skeleton(**options.model_dump(exclude={"method"})))
