"""Ridge regression of any variables on any others, as a baseline for `evaluate`."""

from math import ceil

from arbormix_worker.learn.continuous.calibrating import calibrate, stand_in
from arbormix_worker.learn.continuous.candidates import find_spectrum, fit_factors
from arbormix_worker.learn.continuous.screening import load_screened
from arbormix_worker.learn.continuous.trials import FEW, Trials
from arbormix_worker.learn.holdout import Split, split
from arbormix_worker.models.gaussian.continuous import Continuous
from arbormix_worker.models.gaussian.factors import Settings
from arbormix_worker.models.gaussian.measured import MeasuredModel
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.forests import NO_EDGES, orient
from arbormix_worker.table import Table
from arbormix_worker.tasks.sample import Sample

MOST_LOADINGS = 12_000_000
"""Past this many numbers, the baseline keeps only the leading principal components."""

_MOST_FACTORS = 512
_PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6)
_TUNING_VARIABLES = 1500


def fit_ridge(sample: Sample, tree: Structure, seed: int) -> MeasuredModel:
    """The covariance of the rows plus a penalty, which is chosen on held-out rows."""
    table = load_screened(sample)
    ridge = Settings(min(_MOST_FACTORS, MOST_LOADINGS // table.n_variables), 1.0, 1.0, forest=False)
    if sides := split(sample, seed):
        ridge, rehearsal, trials = _tune(table, sides, tree, ridge, seed)
    final = fit_factors(find_spectrum(table, tree, ridge.factors), ridge, None)
    if not sides:
        return MeasuredModel(final)
    calibration = calibrate(stand_in(rehearsal, final), trials, [FEW], alike=True)
    return MeasuredModel(final, calibration=calibration)


def _tune(
    table: Table, sides: Split, tree: Structure, ridge: Settings, seed: int
) -> tuple[Settings, Continuous, Trials]:
    """On every nth variable of a wide table. All of them then call for n times the penalty."""
    stride = ceil(table.n_variables / _TUNING_VARIABLES)
    if stride > 1:
        table = table._replace(values=table.values[::stride].copy())
        tree = orient(NO_EDGES, table.n_variables)
    trials = Trials.of(table, sides, tree, seed)
    spectrum = find_spectrum(table._replace(weights=sides.training.weights), tree, ridge.factors)
    models = {each: fit_factors(spectrum, ridge._replace(noise=each), None) for each in _PENALTIES}
    best = min(models, key=lambda penalty: trials.error(models[penalty], FEW))
    return ridge._replace(noise=best * stride), models[best], trials
