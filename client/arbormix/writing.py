"""Writing files so that a failure leaves what was there before."""

import secrets
from collections.abc import Iterable
from pathlib import Path

from arbormix.errors import InvalidInputError


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """The file takes its name only once it is complete. A device or a pipe is written as it is."""
    if path.exists() and not path.is_file():
        partial = target = path
    else:
        target = path.resolve()
        partial = target.with_name(f".arbormix-{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.replace(target)
    except OSError as error:
        raise InvalidInputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if partial != target:
            partial.unlink(missing_ok=True)
