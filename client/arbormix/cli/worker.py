"""`arbormix worker`."""

import argparse
import os

from arbormix.cli.common import add_data_dir
from arbormix.cli.processes import add_cluster_key, add_worker_options, become_node
from arbormix.errors import InvalidInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("address", nargs="?", help="the scheduler: tls://HOST:PORT or tcp://...")
    parser.add_argument(
        "--scheduler", default=os.environ.get("ARBORMIX_SCHEDULER"), help="the same, as an option"
    )
    parser.add_argument("--host", help="the address to listen at (default: towards the scheduler)")
    add_worker_options(parser)
    add_cluster_key(parser)
    add_data_dir(parser)


def run(args: argparse.Namespace) -> None:
    if not (address := args.address or args.scheduler):
        raise InvalidInputError("give the scheduler's address, or set ARBORMIX_SCHEDULER")
    options = {"count": args.workers, "memory": args.worker_memory, "host": args.host}
    become_node("workers", args, address=address, **options)
