"""Every error that Arbormix raises. `status` is the HTTP status that carries it."""

from typing import ClassVar


class ArbormixError(Exception):
    """The base of all errors below."""

    status: ClassVar[int] = 500


class InvalidInputError(ArbormixError, ValueError):
    """A file, option, variable or value that cannot be used. The message names the remedy."""

    status = 422


class ImpossibleEvidenceError(InvalidInputError):
    """Evidence to which the model gives probability zero."""


class UnanswerableError(ArbormixError):
    """A well-formed query that this model cannot answer, or cannot afford to answer."""

    status = 422


class LimitError(ArbormixError):
    """Input past a stated limit."""

    status = 413


class AuthenticationError(ArbormixError):
    """A missing or wrong token."""

    status = 401


class NotFoundError(ArbormixError):
    """No dataset, job or model has that id."""

    status = 404


class ConflictError(ArbormixError):
    """The resource is in use, or in the wrong state."""

    status = 409


class BusyError(ArbormixError):
    """The service has no room for the request now."""

    status = 429


class StorageError(ArbormixError):
    """Stored data is damaged, of a newer format, or cannot be written."""

    status = 507


class JobFailedError(ArbormixError):
    """A job ended without a model."""


class JobCancelledError(JobFailedError):
    """A job was cancelled."""


class JobTimeoutError(ArbormixError, TimeoutError):
    """A job did not end in the time given. It goes on."""


class UnreachableError(ArbormixError):
    """The service did not answer."""

    status = 503
