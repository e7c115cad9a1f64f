"""The order of trials: one candidate of each method, then variations on those that do well."""

from collections.abc import Callable, Collection, Iterator
from functools import cache, partial

from arbormix.methods import Auto, ChowLiu, Options
from arbormix_worker.learn.auto.menu import (
    allowance,
    openers,
    patience,
    rough_seconds,
    suits,
    variations,
)
from arbormix_worker.learn.auto.trials import SHARED_SCAN, Trial, try_candidate
from arbormix_worker.learn.holdout import Split
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs

ALLOWANCES = 3
"""With no budget given, all trials together may take this many times what one may."""

CONTENDING = 0.85
"""A method is varied while it gains this share of what the best gains over one tree."""


def search(runner: Runner, parts: Split, options: Auto) -> list[Trial]:
    """A small table's whole search is one task, as waiting for each trial would take longer."""
    sample = parts.training
    first = [one for one in openers(sample) if _allowed(one, (), sample, options)]
    seconds = sample.scan_seconds + 1.5 * sum(rough_seconds(one, sample) for one in first)
    run = partial(_search, options=options, seconds=seconds)
    return runner.result(runner.each(run, [parts], seconds))[0]


def _search(runner: Runner, parts: Split, options: Auto, seconds: float) -> Pending[list[Trial]]:
    sample = parts.training
    with runner.step(sample.scan_seconds / seconds, "scanning pairs"):
        found = scan_pairs(runner, sample, SHARED_SCAN)
    # Only variations wait for results, so one opener's serial steps overlap the next one's.
    trials: dict[Options, Pending[Trial]] = {}
    merit = cache(lambda candidate: runner.result(trials[candidate]).merit())
    while len(trials) != options.budget:
        proposals = _proposals(sample, trials, merit, thorough=options.budget is not None)
        fresh = (one for one in proposals if _allowed(one, trials, sample, options))
        if (candidate := next(fresh, None)) is None:
            break
        seeded = candidate.model_copy(update={"seed": options.seed})
        with runner.step(rough_seconds(candidate, sample) / seconds, f"trying {candidate.method}"):
            trials[candidate] = try_candidate(runner, parts, found, seeded, options.pseudocount)
    return runner.submit(list, list(trials.values()))


def _proposals(
    sample: Sample, tried: Collection[Options], merit: Callable[[Options], float], thorough: bool
) -> Iterator[Options]:
    """Candidates, the most promising first. Unless `thorough`, only those that might win."""
    yield from openers(sample)
    ranked, tree = sorted(tried, key=merit, reverse=True), merit(ChowLiu())
    leaders: dict[str, Options] = {}
    for candidate in ranked:
        if merit(candidate) - tree > CONTENDING * (merit(ranked[0]) - tree):
            leaders.setdefault(candidate.method, candidate)
    for candidate in [*leaders.values(), *(ranked if thorough else ())]:
        yield from variations(candidate)


def _allowed(candidate: Options, tried: Collection[Options], sample: Sample, options: Auto) -> bool:
    if candidate in tried or not suits(candidate, sample):
        return False
    if options.budget is not None:
        return True
    seconds = [rough_seconds(one, sample) for one in (*tried, candidate)]
    if candidate in openers(sample):
        most, besides = allowance(sample), 0.0
    else:
        # A variation gains less than a new method, so it must leave time for the scans and refit.
        most, besides = patience(sample), 2 * sample.scan_seconds + max(seconds)
    return seconds[-1] <= most and sum(seconds) + besides <= ALLOWANCES * most
