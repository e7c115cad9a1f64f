"""`python -m arbormix_service` runs the service, as `arbormix serve` and `local()` do."""

import argparse
import gc
import os
import signal
import sys

from arbormix.errors import ArbormixError
from arbormix_worker.tasks.cluster_pool import start_template


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--ready-fd", type=int, help="close this once ready, and stop with the last local client"
    )
    args = parser.parse_args()
    if not os.environ.get("ARBORMIX_SCHEDULER"):
        start_template()  # The workers' imports then run beside those below, on another core.

    gc.disable()  # Imports make many objects and no garbage.
    from arbormix_service.server import serve

    gc.freeze()
    gc.enable()
    try:
        serve(args.ready_fd)
    except (ArbormixError, OSError) as error:
        sys.exit(f"arbormix: {error}")
    signal.alarm(5)  # All is saved, so do not wait for long on a thread with abandoned work.


if __name__ == "__main__":
    main()
