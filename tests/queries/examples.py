"""Models whose answers can be worked out on paper."""

import numpy as np
import pandas as pd

from arbormix.variables import Domain, Variables
from arbormix_worker.models.fit import fit_distribution
from arbormix_worker.models.model import Model
from tests.models.reference import joint_table, mixture_of, random_problem

FAIR = ((), [0.5, 0.5])


def copy_of(parent, fidelity, n_states=2):
    """The family of a variable that equals its parent with probability `fidelity`."""
    return (parent,), np.where(np.eye(n_states), fidelity, (1 - fidelity) / (n_states - 1))


def variables_of(states):
    """From each variable's states, or its whole `Domain`."""
    domains = [
        each if isinstance(each, Domain) else Domain(tuple(each)) for each in states.values()
    ]
    return Variables(pd.Index(states), tuple(domains), np.arange(len(domains), dtype=np.int32))


def built(states, *networks, weights=(1.0,), **rest):
    """Each network lists the families of the variables, parents first."""
    variables = variables_of(states)
    networks = [dict(enumerate(families)) for families in networks]
    return Model(variables, mixture_of(variables.n_states, networks, weights), **rest)


def alike(n_variables, n_states=2):
    return {f"X{index}": range(n_states) for index in range(n_variables)}


def random_model(rng, kind):
    """A model and the probability of every row. No state equals its code."""
    table, ensemble = random_problem(rng, kind)
    variables = variables_of({f"v{v}": range(1, k + 1) for v, k in enumerate(table.n_states)})
    model = Model(variables, fit_distribution(table, ensemble, pseudocount=1.0))
    return model, joint_table(table, ensemble, 1.0)


def probability(model, variable, state, evidence=None):
    table = model.marginals(evidence, [variable])
    return table.set_index("state").probability[state]


WEATHER = built(
    {
        "sky": ["clear", "cloudy"],
        "wet": [False, True],
        "cars": [10, 20],
        "mm": Domain((0.5, 7.5), cuts=(2.0,)),
    },
    [((), [0.6, 0.4]), copy_of(0, 0.9), copy_of(1, 0.8), copy_of(1, 1.0)],
)
