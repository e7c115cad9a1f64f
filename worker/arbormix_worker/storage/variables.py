"""The arrays that hold the names and states of a dataset's or model's variables."""

import json

import numpy as np
import pandas as pd
import zarr

from arbormix.variables import Domain, Variables
from arbormix_worker.storage.groups import read_array, write_arrays


def write_variables(group: zarr.Group, variables: Variables) -> None:
    arrays = {"names": variables.names.to_numpy(dtype=object)}
    if variables.domain_of is not None:
        # JSON keeps apart the states 1, 1.0, true and "1".
        domains = [json.dumps([domain.states, domain.cuts]) for domain in variables.domains]
        arrays |= {"domains": np.array(domains, object), "domain_of": variables.domain_of}
    write_arrays(group, arrays)


def read_variables(group: zarr.Group, kind: str) -> Variables:
    names = pd.Index(read_array(group, "names").tolist(), dtype=str)
    if kind == "continuous":
        return Variables(names)
    domains = tuple(
        Domain(tuple(states), None if cuts is None else tuple(cuts))
        for states, cuts in map(json.loads, read_array(group, "domains"))
    )
    return Variables(names, domains, read_array(group, "domain_of"))
