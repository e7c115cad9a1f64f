"""`arbormix serve`."""

import argparse

from arbormix.cli.common import add_data_dir
from arbormix.cli.processes import add_cluster_key, add_worker_options, become
from arbormix.embedded import environment_with

_SETTINGS = ("host", "port", "data_dir", "store", "scheduler", "cluster_key", "workers")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Each option is also a variable, such as ARBORMIX_DATA_DIR for --data-dir."
    parser.add_argument("--host", help="the address to listen at (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, help="default: 8750; 0 picks a free one")
    add_data_dir(parser)
    parser.add_argument("--store", help="a folder or s3://bucket/prefix that the workers share")
    parser.add_argument("--scheduler", help="tls://HOST:PORT or tcp://... (default: embedded)")
    add_cluster_key(parser)
    add_worker_options(parser)


def run(args: argparse.Namespace) -> None:
    settings = {name: getattr(args, name) for name in (*_SETTINGS, "worker_memory")}
    become("arbormix_service", environment=environment_with(settings))
