"""Uploads through the client, beside pandas reading the same file.

python -m benchmarks.upload [--quick]
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.measuring import PeakMemory, fresh_service, seconds_of

MB = 1e6


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def write_codes(path: Path, n_rows: int, n_columns: int) -> Path:
    """A CSV of 0, 1 and 2 under a header."""
    random = np.random.default_rng(0)
    step = max(1, (1 << 24) // n_columns)
    with path.open("wb") as file:
        file.write(",".join(f"v{column}" for column in range(n_columns)).encode() + b"\n")
        for start in range(0, n_rows, step):
            text = np.full((min(step, n_rows - start), 2 * n_columns), ord(","), np.uint8)
            text[:, ::2] = ord("0") + random.integers(0, 3, (len(text), n_columns), np.uint8)
            text[:, -1] = ord("\n")
            file.write(text.data)
    return path


def write_floats(path: Path, n_rows: int, n_columns: int) -> Path:
    values = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    header = ",".join(f"v{column}" for column in range(n_columns))
    np.savetxt(path, values, "%.6g", ",", header=header, comments="")
    return path


def measure(work: Callable[[], object]) -> Cost:
    """The time that `work` takes, and the most memory that it adds to all our processes."""
    with PeakMemory() as memory:
        seconds = seconds_of(work)
    return Cost(seconds, memory.added / MB)


def upload(table: Any, folder: Path) -> Cost:
    """On a fresh service, which holds no spare memory from an earlier upload."""
    with fresh_service(workers=1) as client:
        for write in (write_codes, write_floats):
            small = client.upload(write(folder / "small.csv", 20, 20))
        client.learn(small, "chow_liu")  # Waits for the worker, whose start would count as ours.
        return measure(lambda: client.upload(table))


def beside_pandas(name: str, path: Path, targets: str) -> Cost:
    ours = upload(path, path.parent)
    pandas = measure(lambda: pd.read_csv(path, low_memory=False))
    print(
        f"{name}: {ours.seconds:.2f} s, {ours.seconds / pandas.seconds:.2f} x pandas "
        f"({pandas.seconds:.2f} s), {ours.megabytes:.0f} MB added (target: {targets})"
    )
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the million columns")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = folder / "table.csv"
        beside_pandas("CSV, 512 x 20,000 floats", write_floats(path, 512, 20_000), "2 x")
        base = beside_pandas("CSV, 512 x 100,000", write_codes(path, 512, 100_000), "1.5 x, 400 MB")
        seconds_a_byte = base.seconds / path.stat().st_size
        for shape in [(500_000, 100)] if quick else [(500_000, 100), (512, 1_000_000)]:
            cost = upload(write_codes(path, *shape), folder)
            ratio = cost.seconds / path.stat().st_size / seconds_a_byte
            print(
                f"CSV, {shape[0]:,} x {shape[1]:,}: {cost.seconds:.2f} s, {ratio:.2f} x the time "
                f"a byte of 512 x 100,000, {cost.megabytes:.0f} MB added (target: 1 x, 1,000 MB)"
            )
        if not quick:
            codes = np.random.default_rng(0).integers(0, 3, (512, 1_000_000), np.int8)
            cost = upload(pd.DataFrame(codes), folder)
            print(
                f"DataFrame, 512 x 1,000,000: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB added"
            )


if __name__ == "__main__":
    main()
