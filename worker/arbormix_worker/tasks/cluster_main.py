"""The processes that `arbormix scheduler` and `arbormix worker` become.

The arguments are a role and its options as JSON.
"""

import json
import signal
import sys
from pathlib import Path

from arbormix.errors import ArbormixError
from arbormix.folder import write_secret
from arbormix_worker.tasks.cluster_keys import key_for, make_key, read_key
from arbormix_worker.tasks.cluster_nodes import run_scheduler, share_of_host
from arbormix_worker.tasks.cluster_pool import (
    WorkerPool,
    WorkerSpec,
    configure_logging,
    start_template,
)


def scheduler(key_path: Path, host: str, port: int) -> None:
    def announce(address: str) -> None:
        print(f"The scheduler is at {address}\nIts key is in {key_path}", flush=True)

    if not key_path.exists():
        key_path.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_secret(key_path, make_key())
    run_scheduler(host, port, read_key(key_path), announce)


def workers(
    key_path: Path, address: str, count: int | None, memory: int | None, host: str | None
) -> None:
    key = key_for(address, key_path)
    count, memory = share_of_host(count, memory)
    start_template()
    print(f"Joining {address} with {count} worker process{'es' * (count > 1)}", flush=True)
    with WorkerPool(WorkerSpec(address, key, memory, host), count) as pool:
        pool.refused.wait()
    sys.exit(1)


def main() -> None:
    role, options = sys.argv[1], json.loads(sys.argv[2])
    configure_logging()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    try:
        run = scheduler if role == "scheduler" else workers
        run(Path(options.pop("key_path")), **options)
    except (ArbormixError, OSError, RuntimeError) as error:  # Dask wraps a failure to listen.
        sys.exit(f"arbormix: {error.__cause__ if isinstance(error, RuntimeError) else error}")


if __name__ == "__main__":
    main()
