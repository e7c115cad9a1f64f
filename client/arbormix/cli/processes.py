"""What the long-running commands share. Each becomes a process of the service or the worker."""

import argparse
import json
import os
from collections.abc import Mapping

from arbormix.embedded import module_command
from arbormix.folder import DataFolder


def add_cluster_key(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cluster-key",
        default=_setting("CLUSTER_KEY"),
        help="the PEM file that a TLS cluster shares (default: cluster.pem in the data folder)",
    )


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=count,
        default=_setting("WORKERS"),
        help="worker processes (default: one for each core)",
    )
    parser.add_argument(
        "--worker-memory",
        type=size,
        default=_setting("WORKER_MEMORY"),
        help="the memory of each, such as 8GB (default: an even share of the host's)",
    )


def become(module: str, *arguments: str, environment: Mapping[str, str] = os.environ) -> None:
    command = module_command(module, *arguments)
    os.execve(command[0], command, environment)


def become_node(role: str, args: argparse.Namespace, **options: object) -> None:
    key_path = args.cluster_key or str(DataFolder(args.data_dir).cluster_key)
    become(
        "arbormix_worker.tasks.cluster_main", role, json.dumps({"key_path": key_path, **options})
    )


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def size(text: str) -> int:
    from arbormix.units import parse_bytes

    return int(parse_bytes(text))


def _setting(name: str) -> str | None:
    return os.environ.get(f"ARBORMIX_{name}") or None
