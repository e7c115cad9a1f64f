"""`arbormix jobs`."""

import argparse

from arbormix.cli.common import add_common, connect, show, show_records
from arbormix.errors import InvalidInputError

_ACTIONS = {
    "--wait": ("result", "show its progress until it ends"),
    "--cancel": ("cancel", "stop it"),
    "--delete": ("delete", "forget it; its model stays"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", help="show this job")
    actions = parser.add_mutually_exclusive_group()
    for flag, (call, summary) in _ACTIONS.items():
        actions.add_argument(flag, dest="call", action="store_const", const=call, help=summary)
    add_common(parser)


def run(args: argparse.Namespace) -> None:
    if args.id is None and args.call:
        raise InvalidInputError("give the id of a job")
    with connect(args) as client:
        if args.id is None:
            records = [job.record for job in client.jobs()]
            return show_records(args, records, "dataset", "method", "state", "progress", "model")
        job = client.job(args.id)
        if args.call:
            getattr(job, args.call)()
        if args.call != "delete":
            show(args, job.record.model_dump(mode="json"))
