"""The command line. Each command is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import arbormix
from arbormix.errors import ArbormixError

COMMANDS = {
    "demo": "learn and query a generated power-grid table",
    "upload": "store a table as a dataset",
    "upload-gaussian": "store a sparse precision matrix as a model",
    "learn": "learn a model from a file or a dataset",
    "query": "ask a model about its variables, given evidence",
    "impute": "fill the gaps in a table",
    "sample": "draw rows from a model",
    "evaluate": "score a model on held-out rows",
    "diagnose": "tell if belief propagation can be trusted on a Gaussian model",
    "export": "write a model to a file",
    "datasets": "list, show or delete datasets",
    "jobs": "list, show, follow, cancel or delete jobs",
    "models": "list, show or delete models",
    "serve": "run the service",
    "scheduler": "run a Dask scheduler for a service and its workers",
    "worker": "join a scheduler as workers",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parser(words[0] if words else None).parse_args(words)
        args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has all it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ArbormixError, OSError) as error:
        print(f"arbormix: {error}", file=sys.stderr)
        return 1
    return 0


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    """Only the chosen command is imported, so that the others cost nothing."""
    parser = argparse.ArgumentParser(prog="arbormix", description=arbormix.__doc__)
    parser.add_argument("--version", action="version", version=arbormix.__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = import_module(f"{__name__}.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
