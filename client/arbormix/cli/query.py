"""`arbormix query`."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import pandas as pd

from arbormix.cli import asking
from arbormix.cli.common import add_model_options, connect, given
from arbormix.errors import InvalidInputError
from arbormix.model import Model
from arbormix.solvers import SolverOptions
from arbormix.wire import dumps


def _marginals(model: Model, args: argparse.Namespace) -> pd.DataFrame:
    options = given(args, SolverOptions) | _evidence(model, args)
    frame = model.marginals(targets=args.targets, **options)
    if report := frame.attrs.get("report"):
        print(dumps(report).decode(), file=sys.stderr)
    return frame


def _joint(model: Model, args: argparse.Namespace) -> pd.DataFrame:
    return model.joint(_needed(args, "targets"), **_evidence(model, args))


def _most_probable(model: Model, args: argparse.Namespace) -> pd.DataFrame | dict[str, Any]:
    found = model.most_probable(**_evidence(model, args))
    if args.json:
        return vars(found)
    verdict = "the most probable" if found.exact else "the best that a search found"
    print(f"log-probability {found.log_probability:.6g}: {verdict}", file=sys.stderr)
    return pd.DataFrame(found.assignment.items(), columns=["variable", "value"], dtype=object)


def _total(model: Model, args: argparse.Namespace) -> dict[str, Any]:
    weights = asking.pairs(args.weights, model) if args.weights else _needed(args, "targets")
    options = {"level": args.level, "calibrated": args.calibrated, **_evidence(model, args)}
    return vars(model.total(weights, **options))


def _log_likelihood(model: Model, args: argparse.Namespace) -> pd.DataFrame:
    values = model.log_likelihood(_needed(args, "rows"), **asking.row_options(args))
    return pd.DataFrame({"log_likelihood": values})


def _anomalies(model: Model, args: argparse.Namespace) -> pd.DataFrame:
    return model.anomalies(_needed(args, "rows"), robust=args.robust, **asking.row_options(args))


def _intervals(model: Model, args: argparse.Namespace) -> pd.DataFrame:
    options = {"robust": args.robust, "calibrated": args.calibrated, **asking.row_options(args)}
    lower, upper = model.intervals(_needed(args, "rows"), args.level, **options)
    ends = {"lower": lower.to_numpy().ravel(), "upper": upper.to_numpy().ravel()}
    cells = pd.MultiIndex.from_product([lower.index, lower.columns], names=["row", "variable"])
    frame = pd.DataFrame(ends, cells).reset_index()
    frame.attrs = lower.attrs
    return frame


def _edges(model: Model, args: argparse.Namespace) -> pd.DataFrame:
    return model.edges(args.tree)


def _walk_sums(model: Model, args: argparse.Namespace) -> pd.DataFrame:
    if len(ends := _needed(args, "targets")) > 2:
        raise InvalidInputError("walk-sums takes two --targets, or one for a variance")
    evidence = asking.pairs(args.evidence, model)
    frame = model.walk_sums(ends[0], ends[-1], evidence=evidence, **given(args, SolverOptions))
    print(f"covariance {frame.attrs['covariance']:.10g}", file=sys.stderr)
    return frame


# Each question's answer, and the inputs that it takes.
QUESTIONS: dict[str, tuple[Callable[[Model, argparse.Namespace], Any], set[str]]] = {
    "marginals": (_marginals, {"evidence", "targets", *SolverOptions.model_fields}),
    "joint": (_joint, {"evidence", "targets"}),
    "most-probable": (_most_probable, {"evidence"}),
    "total": (_total, {"evidence", "targets", "weights"}),
    "log-likelihood": (_log_likelihood, {"rows"}),
    "anomalies": (_anomalies, {"rows"}),
    "intervals": (_intervals, {"rows"}),
    "edges": (_edges, {"tree"}),
    "walk-sums": (_walk_sums, {"evidence", "targets", "length"}),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    asking.add_model(parser)
    parser.add_argument("question", nargs="?", choices=QUESTIONS, default="marginals")
    asking.add_evidence(parser)
    many: Any = {"nargs": "+", "action": "extend"}
    parser.add_argument("-t", "--targets", metavar="NAME", help="variables to report on", **many)
    parser.add_argument("--weights", metavar="NAME=WEIGHT", help="the terms of a total", **many)
    parser.add_argument("--rows", metavar="FILE", help="for log-likelihood, anomalies, intervals")
    parser.add_argument("--tree", type=int, help="the edges of one tree, counting from 0")
    parser.add_argument("--level", type=float, default=0.9, help="of an interval (default: 0.9)")
    asking.add_switch(parser, "robust", "bound the influence of wild readings")
    asking.add_switch(parser, "calibrated", "scale intervals as held-out rows call for")
    asking.add_unknown(parser)
    asking.add_output(parser)
    asking.add_reader(parser)
    add_model_options(parser.add_argument_group("solving a sparse Gaussian"), SolverOptions)


def run(args: argparse.Namespace) -> None:
    answer, taken = QUESTIONS[args.question]
    for name in sorted(set().union(*(inputs for _, inputs in QUESTIONS.values())) - taken):
        if getattr(args, name, None) not in (None, []):
            raise InvalidInputError(f"{args.question} takes no --{name.replace('_', '-')}")
    with connect(args) as client:
        result = answer(asking.find_model(client, args.model), args)
    if isinstance(result, pd.DataFrame):
        asking.show_table(args, result, data=args.question == "anomalies")
    else:
        asking.show_record(args, result)


def _evidence(model: Model, args: argparse.Namespace) -> dict[str, Any]:
    return {"evidence": asking.pairs(args.evidence, model), "unknown": args.unknown}


def _needed(args: argparse.Namespace, name: str) -> Any:
    if getattr(args, name) is None:
        raise InvalidInputError(f"{args.question} needs --{name}")
    return getattr(args, name)
