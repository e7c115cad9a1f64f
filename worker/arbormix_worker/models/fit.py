"""From structures to a distribution, by the kind of the table."""

from arbormix_worker.models.discrete.fit import fit_discrete
from arbormix_worker.models.gaussian.fit import fit_gaussian
from arbormix_worker.models.mixture import Mixture
from arbormix_worker.models.structure import Ensemble
from arbormix_worker.table import Table


def fit_distribution(table: Table, ensemble: Ensemble, *, pseudocount: float) -> Mixture:
    """Fit the parameters of every component of `ensemble` to the rows of `table`."""
    if table.n_states is None:
        return fit_gaussian(table, ensemble)
    return fit_discrete(table, ensemble, pseudocount)
