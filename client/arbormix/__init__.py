"""Learn a probability model of a very wide table, then ask it questions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from arbormix.errors import (
    ArbormixError,
    AuthenticationError,
    BusyError,
    ConflictError,
    ImpossibleEvidenceError,
    InvalidInputError,
    JobCancelledError,
    JobFailedError,
    JobTimeoutError,
    LimitError,
    NotFoundError,
    StorageError,
    UnanswerableError,
    UnreachableError,
)

if TYPE_CHECKING:
    from arbormix.client import Client
    from arbormix.dataset import Dataset
    from arbormix.embedded import local
    from arbormix.job import Job
    from arbormix.model import Model

__version__ = "0.1.0"
__all__ = [
    "ArbormixError",
    "AuthenticationError",
    "BusyError",
    "Client",
    "ConflictError",
    "Dataset",
    "ImpossibleEvidenceError",
    "InvalidInputError",
    "Job",
    "JobCancelledError",
    "JobFailedError",
    "JobTimeoutError",
    "LimitError",
    "Model",
    "NotFoundError",
    "StorageError",
    "UnanswerableError",
    "UnreachableError",
    "local",
]

# These need pandas, which takes far longer to import than all the rest.
_MODULE_OF = {
    "Client": "client",
    "Dataset": "dataset",
    "Job": "job",
    "Model": "model",
    "local": "embedded",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
