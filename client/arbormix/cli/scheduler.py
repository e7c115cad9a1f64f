"""`arbormix scheduler`."""

import argparse

from arbormix.cli.common import add_data_dir
from arbormix.cli.processes import add_cluster_key, become_node


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It speaks TLS only, and makes the cluster key if there is none."
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen at")
    parser.add_argument("--port", type=int, default=8786, help="default: 8786; 0 picks a free one")
    add_cluster_key(parser)
    add_data_dir(parser)


def run(args: argparse.Namespace) -> None:
    become_node("scheduler", args, host=args.host, port=args.port)
