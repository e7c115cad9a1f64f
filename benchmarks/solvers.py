"""The sparse Gaussian solvers in process, beside scipy's and each target, in CPU seconds.

`--matrices` is a folder with SuiteSparse's 1138_bus.mtx. `--grid` is the susceptance matrix of
case9241pegase as a .mtx file, which this makes if the file is absent and pandapower is installed.
A model is checked once, at upload; each timed query then starts from its stored arrays.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sparse
from scipy.sparse.linalg import cg, eigsh, splu
from threadpoolctl import threadpool_limits

from arbormix.solvers import SolverOptions
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian


def lattice(side):
    path = sparse.diags_array([np.ones(side - 1)] * 2, offsets=[-1, 1])
    return sparse.csr_array(sparse.eye_array(side**2) - 0.2475 * sparse.kronsum(path, path))


def random_graph(n):
    """Attractive, with mean degree 6 and ρ = 0.99."""
    ends = np.random.default_rng(0).integers(0, n, (2, 3 * n))
    links = sparse.coo_array((np.ones(3 * n), ends), (n, n))
    links = sparse.triu(links + links.T, 1)
    links = links + links.T
    radius = eigsh(links, 1, which="LA", tol=1e-6, return_eigenvectors=False)[0]
    return sparse.csr_array(sparse.eye_array(n) - 0.99 / radius * links)


def write_grid(path):
    """With absolute reactances, and without the slack bus."""
    from pandapower.converter.pypower import to_ppc
    from pandapower.networks import case9241pegase

    case = to_ppc(case9241pegase(), init="flat")
    branches, free = case["branch"].real, case["bus"][:, 1] != 3
    shape, ends = (len(free), len(free)), branches[:, :2].T.astype(int)
    links = sparse.coo_array((1 / np.abs(branches[:, 3]), ends), shape).tocsr()
    scipy.io.mmwrite(path, sparse.csgraph.laplacian(links + links.T).tocsr()[free][:, free])


def timed(call, repeats=1):
    """The least time, and the last result."""
    times = []
    for _ in range(repeats):
        start, result = time.process_time(), call()
        times.append(time.process_time() - start)
    return min(times), result


def factorise(matrix):
    return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


class Case:
    def __init__(self, matrix):
        self.matrix, self.n = sparse.csr_array(matrix), matrix.shape[0]
        self.potential = np.random.default_rng(1).standard_normal(self.n)
        self.check_seconds, model = timed(lambda: SparseGaussian.checked(matrix, self.potential))
        self.arrays, self.blank = model.to_arrays(), np.full(self.n, np.nan)

    def model(self):
        """With nothing cached."""
        return SparseGaussian.from_arrays(self.arrays)

    def by_cg(self, vector, tolerance=1e-8):
        jacobi = sparse.diags_array(1 / self.matrix.diagonal())
        return cg(self.matrix, vector, rtol=tolerance, M=jacobi, maxiter=100_000)[0]


def show(name, figures, target):
    print(f"{name:<38}{figures}\n{'':<38}target: {target}", flush=True)


def means(name, case, with_splu):
    ours, mean = timed(lambda: case.model().impute(case.blank[None]).rows[0], 5)
    peers = {"cg": timed(lambda: case.by_cg(case.potential), 3)[0]}
    if with_splu:
        columns = case.matrix.tocsc()
        peers["splu"], _ = timed(lambda: factorise(columns).solve(case.potential), with_splu)
    left = np.linalg.norm(case.matrix @ mean - case.potential) / np.linalg.norm(case.potential)
    theirs = ", ".join(f"{peer} {seconds:.4f} s" for peer, seconds in peers.items())
    figures = f"{ours:.4f} s, residual {left:.0e}; {theirs}; checked in {case.check_seconds:.2f} s"
    show(f"means, {name}", figures, f"1.2 of the better; is {ours / min(peers.values()):.2f}")


def errors_at_random(case, sd, n_nodes):
    nodes = np.random.default_rng(2).choice(case.n, n_nodes, replace=False)
    exact = [case.by_cg(np.eye(1, case.n, node)[0], 1e-7)[node] for node in nodes]
    return np.abs(sd[nodes] ** 2 / exact - 1)


def lattice_variances(case):
    ours, (_, sd, report) = timed(lambda: case.model().marginals(case.blank), 2)
    columns = case.matrix.tocsc()
    theirs, _ = timed(lambda: factorise(columns), 2)
    error = errors_at_random(case, sd, 4).max()
    figures = f"{ours:.2f} s by {report['solver']}, error {error:.0e}; splu {theirs:.2f} s"
    show("variances, lattice of 250,000", figures, f"exact, 3 times splu; is {ours / theirs:.2f}")


def random_variances(case):
    ours, (_, sd, report) = timed(lambda: case.model().marginals(case.blank), 2)
    errors = (
        f"{errors_at_random(case, sd, 100).mean():.3%} (reported {report['variance_error']:.3%})"
    )
    figures = f"{ours:.2f} s by {report['solver']}, mean error {errors}"
    show("variances, random graph of 100,000", figures, "under 1 s and 0.5%")


def diagnosis(name, case, target):
    seconds, found = timed(lambda: case.model().diagnose())
    bounds = "{:.9f} to {:.9f}".format(*found.spectral_radius_bounds)
    figures = f"{seconds:.3f} s; walk-summable: {found.walk_summable}; ρ from {bounds}"
    show(f"diagnose, {name}", figures, f"decided, in under {target} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matrices", type=Path)
    parser.add_argument("--grid", type=Path)
    args = parser.parse_args()
    warm = Case(lattice(20))
    for solver in ("auto", "gabp"):
        warm.model().marginals(warm.blank, None, SolverOptions(solver=solver))
    small, large, tangled = Case(lattice(500)), Case(lattice(1000)), Case(random_graph(100_000))
    means("lattice of 250,000", small, with_splu=1)
    means("lattice of 1,000,000", large, with_splu=1)
    means("random graph of 100,000", tangled, with_splu=0)  # splu would take many minutes.
    if args.grid:
        if not args.grid.exists():
            write_grid(args.grid)
        means("9,241-bus grid", Case(scipy.io.mmread(args.grid)), with_splu=5)
    lattice_variances(small)
    random_variances(tangled)
    if args.matrices:
        diagnosis("1138_bus", Case(scipy.io.mmread(args.matrices / "1138_bus.mtx")), 0.1)
    diagnosis("lattice of 1,000,000", large, 5)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
