"""The means and variances of one system by a named solver, with a report of how far to trust them.

Every variance that is not exact comes with a bound, or with its error at sampled nodes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from arbormix.errors import UnanswerableError
from arbormix.solvers import Solver, SolverOptions
from arbormix_worker.arrays import Array, Floats
from arbormix_worker.models.gaussian.sparse import gabp, walks
from arbormix_worker.models.gaussian.sparse.graph import peel
from arbormix_worker.models.gaussian.sparse.inversion import inverse_diagonal
from arbormix_worker.models.gaussian.sparse.probing import probed_variances
from arbormix_worker.models.gaussian.sparse.propagation import Propagation, residual
from arbormix_worker.models.gaussian.sparse.radius import spectral_radius
from arbormix_worker.models.gaussian.sparse.system import System

Report = dict[str, Any]

N_CHECKED = 24

_GOOD_ENOUGH = 0.005
_FEW_TARGETS = 64
_SPARE_LOADING = 0.1


class Problem(NamedTuple):
    """Answers are wanted at `nodes`. Dividing a mean by `scale` puts it in the user's units."""

    system: System
    potential: Floats
    scale: Floats
    nodes: Array


class Solution(NamedTuple):
    """`mean` is of all nodes, and `variance` of those wanted."""

    mean: Floats
    variance: Floats
    report: Report


def solve(problem: Problem, options: SolverOptions) -> Solution:
    mean, variance, details = _SOLVERS[options.solver](problem, options)
    left = residual(problem.system.graph.matrix, problem.potential, mean)
    return Solution(mean, variance, {"solver": options.solver, "residual": left} | details)


def default_variances(system: System, nodes: Array) -> tuple[Floats, Report]:
    """Exact where that can be afforded, and otherwise the better of two checked estimates."""
    if not system.iterates(len(nodes)) and (factor := system.affordable_factor):
        report = {"solver": "direct", "exact": True, "factor_entries": factor.fill.entries}
        return inverse_diagonal(system.graph, factor)[nodes], report
    if len(nodes) <= _FEW_TARGETS:
        return system.variances_at(nodes), {"solver": "conjugate_gradients", "exact": True}
    check = _checker(system, nodes)
    found: list[tuple[Floats, Report]] = []
    run = Propagation(system.graph).run(np.zeros(system.graph.n_nodes), 1e-6, system.most_sweeps)
    if run.converged:
        found.append((run.variance, {"solver": "gabp", "sweeps": run.sweeps} | check(run.variance)))
    if not found or found[0][1]["variance_error"] > _GOOD_ENOUGH:
        try:
            probed = probed_variances(system, SolverOptions().colours)
            found.append((probed, {"solver": "probing"} | check(probed)))
        except UnanswerableError:
            if not found:
                raise
    variance, report = min(found, key=lambda each: each[1]["variance_error"])
    return variance[nodes], report


def _checker(system: System, nodes: Array) -> Callable[[Floats], Report]:
    """Compares estimates for all nodes with exact solves at a fixed sample of those wanted."""
    sample = np.random.default_rng(0).choice(nodes, min(N_CHECKED, len(nodes)), replace=False)
    exact = system.variances_at(sample, 1e-4)

    def check(variance: Floats) -> Report:
        errors = np.abs(variance[sample] / exact - 1)
        return {
            "exact": False,
            "checked_nodes": len(sample),
            "variance_error": float(errors.sum() / max(1, len(errors))),
            "worst_variance_error": float(errors.max(initial=0)),
        }

    return check


def _auto(problem: Problem, options: SolverOptions) -> Solution:
    system = problem.system
    if len(peel(system.graph)) == system.graph.n_nodes:
        return solve(problem, SolverOptions(solver="gabp"))
    variance, report = default_variances(system, problem.nodes)
    return Solution(system.solve(problem.potential[None])[0], variance, report)


def _direct(problem: Problem, options: SolverOptions) -> Solution:
    problem.system.factor("the direct solver", "the default solver gives a checked estimate")
    variance, report = default_variances(problem.system, problem.nodes)
    return Solution(problem.system.solve(problem.potential[None])[0], variance, report)


def _gabp(problem: Problem, options: SolverOptions) -> Solution:
    graph, loading = problem.system.graph, options.loading
    if loading == "auto":
        radius = spectral_radius(graph, problem.scale)
        loading = 0 if radius.below_one else radius.upper - 1 + _SPARE_LOADING
    if not loading:
        return _propagated(problem, gabp.propagate(graph, problem.potential, options))
    mean, sweeps, n_steps = gabp.loaded_mean(graph, problem.potential, loading, options)
    # The loop's own variances are those of the loaded matrix, which is another model.
    variance, report = default_variances(problem.system, problem.nodes)
    report |= {"solver": "gabp", "variances_by": report["solver"], "loading": loading}
    report |= {"converged": True, "sweeps": sweeps, "outer_steps": n_steps}
    return Solution(mean, variance, report)


def _feedback(problem: Problem, options: SolverOptions) -> Solution:
    graph = problem.system.graph
    chosen = gabp.feedback_nodes(graph, options.feedback_nodes)
    found = _propagated(problem, gabp.with_feedback(graph, problem.potential, chosen, options))
    return found._replace(report=found.report | {"feedback_nodes": len(chosen)})


def _propagated(problem: Problem, found: gabp.Propagated) -> Solution:
    report: Report = {"converged": True, "sweeps": found.sweeps, "exact": True}
    if not found.exact:
        report |= _checker(problem.system, problem.nodes)(found.variance)
    return Solution(found.mean, found.variance[problem.nodes], report)


def _walk_sum(problem: Problem, options: SolverOptions) -> Solution:
    system, potential, scale, nodes = problem
    walks.require_summable(radius := spectral_radius(system.graph, scale))
    length = options.length
    if length is None:
        length = walks.length_for(radius, options.tolerance)
    variance = walks.walks_returning(system.graph, nodes, length)
    mean_bounds = walks.mean_error_bounds(radius, potential, length) / scale
    report = {
        "exact": False,
        "length": length,
        "mean_error_bound": float(mean_bounds[nodes].max(initial=0)),
        # No variance is below 1 here, so the bound is relative too.
        "variance_error_bound": float(walks.tail(radius, length)),
    }
    return Solution(walks.walks_ending(system.graph, potential, length), variance, report)


def _probing(problem: Problem, options: SolverOptions) -> Solution:
    system = problem.system
    variance = probed_variances(system, options.colours)
    report = {"colours": options.colours} | _checker(system, problem.nodes)(variance)
    return Solution(system.solve(problem.potential[None])[0], variance[problem.nodes], report)


_SOLVERS: dict[Solver, Callable[[Problem, SolverOptions], Solution]] = {
    "auto": _auto,
    "direct": _direct,
    "gabp": _gabp,
    "feedback": _feedback,
    "walk_sum": _walk_sum,
    "probing": _probing,
}
