"""The layout of a model: its variables, and a subgroup of arrays for each distribution."""

from typing import Any

import zarr

from arbormix.errors import StorageError
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.layouts import LAYOUTS
from arbormix_worker.models.model import Model
from arbormix_worker.storage.groups import read_bundle, reading, write_bundle, writing
from arbormix_worker.storage.variables import read_variables, write_variables


def write_model(url: str, model: Model) -> None:
    attributes = {
        "kind": model.variables.kind,
        "info": dict(model.info),
        "baselines": list(model.baselines),
    }
    with writing(url, attributes) as group:
        write_variables(group, model.variables)
        _write_distribution(group, "distribution", model.distribution)
        for name, baseline in model.baselines.items():
            _write_distribution(group, f"baseline_{name}", baseline)


def read_model(url: str) -> Model:
    with reading(url) as group:
        attributes: dict[str, Any] = dict(group.attrs)
        return Model(
            read_variables(group, attributes["kind"]),
            _read_distribution(group, "distribution"),
            attributes["info"],
            {
                name: _read_distribution(group, f"baseline_{name}")
                for name in attributes["baselines"]
            },
        )


def _write_distribution(parent: zarr.Group, name: str, distribution: Distribution) -> None:
    write_bundle(parent, name, distribution.to_arrays(), {"layout": distribution.layout})


def _read_distribution(parent: zarr.Group, name: str) -> Distribution:
    arrays, attributes = read_bundle(parent, name)
    if (layout := attributes["layout"]) not in LAYOUTS:
        raise StorageError(f"the model has the unknown layout {layout!r}; upgrade Arbormix")
    return LAYOUTS[layout].from_arrays(arrays)
