"""A learned model as it is stored and served."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from arbormix.variables import Variables
from arbormix_worker.models.distribution import Distribution


@dataclass(frozen=True)
class Model:
    """`info` is JSON. `baselines` are simple models of the same rows, for `evaluate`."""

    variables: Variables
    distribution: Distribution
    info: Mapping[str, Any] = field(default_factory=dict)
    baselines: Mapping[str, Distribution] = field(default_factory=dict)
