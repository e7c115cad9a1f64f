"""The variables of a table or model, and the matrices that hold their values.

Inside Arbormix a table is a matrix. A discrete one holds `uint8` codes, which index each
variable's states, with `MISSING` in its gaps. A continuous one holds `float64`, with NaN.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Kind = Literal["discrete", "continuous"]
State = bool | int | float | str

MISSING = 255
MAX_STATES = 255


@dataclass(frozen=True, eq=False)
class Domain:
    """The states of a discrete variable, in the order of their codes.

    A binned variable also has `cuts`, one fewer than its states. A number x has the code
    `searchsorted(cuts, x, side="right")`, and each state is a typical value of its bin.
    """

    states: tuple[State, ...]
    cuts: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Variables:
    """Unique names in table order and, if discrete, each variable's index into `domains`.

    Variables share domains, so a million genotypes need one `Domain`.
    """

    names: pd.Index
    domains: tuple[Domain, ...] = ()
    domain_of: NDArray[np.int32] | None = None

    def __len__(self) -> int:
        return len(self.names)

    @property
    def kind(self) -> Kind:
        return "continuous" if self.domain_of is None else "discrete"

    @cached_property
    def n_states(self) -> NDArray[np.int32]:
        """The state count of each variable of a discrete table."""
        return np.array([len(domain.states) for domain in self.domains], np.int32)[self.domain_of]
