"""The search for the settings of "factors plus a forest", by their error on held-out rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from arbormix_worker.learn.continuous.candidates import find_spectrum, fit_factors
from arbormix_worker.learn.continuous.screening import list_screened, load_screened
from arbormix_worker.learn.continuous.trials import FEW, Score, Trials
from arbormix_worker.learn.holdout import Split
from arbormix_worker.learn.learned import Learned
from arbormix_worker.learn.skeleton import Pairs, candidates
from arbormix_worker.models.gaussian.factors import Settings, Spectrum
from arbormix_worker.models.gaussian.guard import REACH
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.sieve import Found
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample

SHARES = (0.3, 0.6, 0.8, 0.95, 1.0)
NOISES = (0.0, 1e-6, 1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 0.7, 1.5, 3.0, 6.0)

MOST_LOADINGS = 1 << 25
"""Unless a user asks for more, factors times variables stay below this."""

_MOST_FACTORS = 512
_FIRST_NOISES = (0.03, 1e-4, 1.5)
_STARTS = ((1.0, 0.8), (1.0, 1.0), (0.07, 0.8), (0.01, 1.0))
"""The number of factors, as a share of the rank, and `Settings.share`."""

_EXACT_NOISE = 1e-6
_EXACT_ERROR = 0.05
_FULL_SCAN_SECONDS = 0.3
_STEP = 4
_MOST_LAG = 1.08


def most_factors(sample: Sample) -> int:
    rank = min(sample.n_variables, sample.header.n_rows)
    return max(1, min(rank, _MOST_FACTORS, MOST_LOADINGS // sample.n_variables))


def default_budget(sample: Sample) -> int:
    return int(np.clip(12 / _candidate_seconds(sample), 12, 40))


class Fitter(NamedTuple):
    """In a wide table, forests of residuals keep to the `pairs` of the table's own skeleton."""

    sample: Sample
    spectrum: Pending[Spectrum]
    pairs: Pending[Pairs] | None
    noiseless: bool


def fitter_of(
    runner: Runner,
    sample: Sample,
    found: Pending[Found],
    tree: Pending[Structure],
    most: int,
    trials: Pending[Trials] | None,
    noiseless: bool = False,
) -> Fitter:
    wide = sample.scan_seconds > _FULL_SCAN_SECONDS
    pairs = runner.submit(candidates, found) if wide else None
    return Fitter(
        sample, runner.submit(_spectrum, sample, tree, most, trials, noiseless), pairs, noiseless
    )


@dataclass
class Search:
    """`counts` are the numbers of factors to choose from, rising."""

    runner: Runner
    fitter: Fitter
    trials: Pending[Trials]
    counts: Sequence[int]
    budget: int
    scores: dict[Settings, Score] = field(default_factory=dict)
    noiseless: bool = False

    @property
    def best(self) -> Settings:
        return min(self.scores, key=lambda settings: self.rank(self.scores[settings]))

    @property
    def _wide(self) -> bool:
        return self.fitter.sample.n_variables >= 2 * self.fitter.sample.header.n_rows

    def rank(self, score: Score) -> tuple[float, float]:
        """In a wide table, a model must first keep up with ridge on each group; then loss decides.

        The few variables of a narrow table make those errors too noisy to rule anything out.
        """
        ridges = [each.group_errors for tried, each in self.scores.items() if not tried.forest]
        if not (ridges and self._wide):
            return 0.0, score.loss
        lag = score.group_errors / np.maximum(np.min(ridges, axis=0), 1e-100)
        return max(float(lag.max()), _MOST_LAG), score.loss

    def run(self, *, ridge: bool) -> None:
        """Find the rough level of noise, try a few shapes at it, and climb from the best."""
        exact = Settings(self.counts[-1], 1.0, _EXACT_NOISE, forest=False)
        task = self.runner.submit(_is_noiseless, self.fitter.spectrum, self.trials, exact)
        if len(self.counts) > 1 and self.runner.result(task):
            self.noiseless = self._try(exact._replace(tilt=tilt) for tilt in (1, 2))
            return
        first = [Settings(self.counts[-1], 1.0, noise, not ridge) for noise in _FIRST_NOISES]
        self._try([*first, first[1]._replace(tilt=1)] if self._wide else first)
        noise = NOISES[max(0, NOISES.index(self.best.noise) - 1)]
        self._try(Settings(self._nearest(part), share, noise, True) for part, share in _STARTS)
        while self._try(self._neighbours(self.best), _STEP):
            pass

    def _nearest(self, part: float) -> int:
        return min(self.counts, key=lambda count: abs(count - part * self.counts[-1]))

    def _neighbours(self, settings: Settings) -> Iterator[Settings]:
        axes: dict[str, Sequence[float]] = {"noise": NOISES, "factors": self.counts}
        for name, values in (axes | {"share": SHARES} if settings.forest else axes).items():
            at = values.index(getattr(settings, name))
            for value in values[max(0, at - 1) : at + 2]:
                changed: dict[str, Any] = {name: value}
                yield settings._replace(**changed)
        yield settings._replace(forest=True)

    def _try(self, offered: Iterable[Settings], most: int | None = None) -> bool:
        """Try those that are new and within the budget, and say whether there were any."""
        new = [each for each in dict.fromkeys(offered) if each not in self.scores]
        new = new[:most][: self.budget - len(self.scores)]
        if new:
            sample, *shared, _ = self.fitter
            with self.runner.step(len(new) / self.budget):
                scores = self.runner.map(
                    _scores, new, _candidate_seconds(sample), *shared, self.trials
                )
                self.scores.update(zip(new, self.runner.result(scores), strict=True))
        return bool(new)


def factor_counts(most: int) -> list[int]:
    return sorted({ceil(most / 2**halvings) for halvings in range(most.bit_length() + 1)})


def trials_of(sample: Sample, split: Split, tree: Structure, seed: int) -> Trials:
    return Trials.of(load_screened(sample), split, tree, seed)


def learn_settings(
    runner: Runner,
    whole: Fitter,
    training: Fitter | None,
    settings: Settings,
    tree: Pending[Structure],
) -> Learned:
    """Fit to all rows, and to the training rows for calibration."""
    distribution = runner.submit(fit_factors, whole.spectrum, settings, whole.pairs)
    rehearsal = training and runner.submit(fit_factors, training.spectrum, settings, training.pairs)
    n_factors = min(settings.factors, runner.result(runner.submit(_rank, whole.spectrum)))
    ignored = runner.result(runner.submit(list_screened, whole.sample, whole.noiseless))
    info = settings._replace(factors=n_factors)._asdict() | {
        "noiseless": whole.noiseless,
        "ignored": ignored,
    }
    return Learned(distribution, tree, info, rehearsal)


def _candidate_seconds(sample: Sample) -> float:
    """A rough time to fit and try one candidate on one core."""
    cells = sample.n_variables * sample.header.n_rows
    return (
        0.02
        + min(sample.scan_seconds, _FULL_SCAN_SECONDS)
        + cells * (5e-8 + 2e-10 * most_factors(sample))
    )


def _spectrum(
    sample: Sample, tree: Structure, most: int, trials: Trials | None, noiseless: bool
) -> Spectrum:
    reach = np.inf if trials is None or trials.loose else REACH
    return find_spectrum(load_screened(sample, noiseless), tree, most, reach).cross_fitted()


def _is_noiseless(spectrum: Spectrum, trials: Trials, exact: Settings) -> bool:
    """Whether linear laws, beyond mere copies, fix most variables also in the held-out rows.

    Such a table comes from a simulation or an estimator. Noise would be a hedge against gaps in
    random places, and would spoil the exact answer to its main question: effects given causes.
    """
    n_distinct = int(np.sum(spectrum.units.varies & (trials.tree.links.noise[0] > 1e-8)))
    if 2 * spectrum.rank > min(n_distinct, len(spectrum.weights)):
        return False
    errors = trials.errors(fit_factors(spectrum, exact, None), trials.masks(FEW))
    return bool(np.count_nonzero(errors < _EXACT_ERROR) > np.count_nonzero(errors >= _EXACT_ERROR))


def _rank(spectrum: Spectrum) -> int:
    return spectrum.rank


def _scores(
    offered: Sequence[Settings], spectrum: Spectrum, pairs: Pairs | None, trials: Trials
) -> list[Score]:
    return [trials.score(fit_factors(spectrum, settings, pairs)) for settings in offered]
