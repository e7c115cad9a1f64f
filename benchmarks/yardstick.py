"""The yardstick G: NumPy's time for the upper half of the float32 product XᵀX, on all cores."""

import os
import subprocess
import sys
import time

import numpy as np

TILE = 4096


def yardstick(n_variables: int, n_rows: int = 512) -> float:
    """G in seconds, measured on a few tiles in a process that is free to use every core."""
    limits = ("OPENBLAS_", "OMP_", "MKL_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(limits)}
    command = [sys.executable, __file__, str(n_rows)]
    return float(subprocess.check_output(command, env=environment)) * n_variables**2 / 2


def _seconds_a_pair(n_rows: int) -> float:
    left, right = np.random.default_rng(0).random((2, TILE, n_rows), np.float32)
    product = np.empty((TILE, TILE), np.float32)
    times = []
    for _ in range(8):
        start = time.perf_counter()
        np.matmul(left, right.T, out=product)
        times.append(time.perf_counter() - start)
    return min(times) / TILE**2


if __name__ == "__main__":
    print(_seconds_a_pair(int(sys.argv[1])))
