"""Times the start, and every upload, method and query, and flags what grows too fast.

A row shows milliseconds at each size. Commands run in this process, as `start` times their start.
The tables have gaps and, if discrete, three states, which is not what the scan was tuned on.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from arbormix import cli, local
from arbormix.schemas import METHODS
from benchmarks import tables
from benchmarks.measuring import fresh_service, plain_http, seconds_of

KINDS = ("discrete", "continuous")
SMALL, N_ROWS, N_QUERY_ROWS = 50, 200, 10
LINEAR, QUADRATIC = 10, 100
SLACK = 1.5
"""Growth may pass its due by this much: larger tables fall out of the processor's caches."""


@cache
def table(kind, n_variables, n_rows=N_ROWS):
    make = partial(tables.random_tree, n_states=3) if kind == "discrete" else tables.gaussian_tree
    values = tables.hide(make(n_variables, n_rows), 0.02, np.random.default_rng(0))
    return pd.DataFrame(values, columns=[f"v{index}" for index in range(n_variables)])


def saved(frame, path):
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        np.savetxt(path, frame, "%.6g", ",", header=",".join(frame.columns), comments="")
    return path


def command(client, *words):
    os.environ.update(ARBORMIX_URL=client.url, ARBORMIX_TOKEN=client.token)
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        if cli.main(list(map(str, words))):
            raise RuntimeError(f"arbormix {words[0]} failed")


def best_seconds(call):
    """The least of up to three times. A slow call is made twice, in case it had to compile."""
    times = [seconds_of(call), seconds_of(call)]
    return min(*times, seconds_of(call)) if times[1] < 0.05 else min(times)


def heading(title, *columns):
    print(f"\n{title:<48}" + "".join(f"{column:>14}" for column in columns), flush=True)


def show(name, times, growths=()):
    """`growths` holds (seconds, seconds at ten times the size, the ratio that is due)."""
    notes = [
        f"  x{large / base:.1f}" + (f" TOO FAST, x{due} is due" * (large > SLACK * due * base))
        for base, large, due in growths
    ]
    cells = "".join(f"{1000 * seconds:14,.1f}" for seconds in times)
    print(f"  {name:<46}{cells}{''.join(notes)}", flush=True)


def run(*words, **environment):
    outside = {name: value for name, value in os.environ.items() if "ARBORMIX_" not in name}
    subprocess.run(
        list(map(str, words)), env=outside | environment, check=True, capture_output=True
    )


def start(folder, _):
    heading("Starts, each in a new process", "ms")
    python = partial(run, sys.executable, "-c", ARBORMIX_DATA_DIR=str(folder / "data"))
    arbormix = partial(python, "from arbormix.cli import main; raise SystemExit(main())")
    path = saved(table("discrete", SMALL), folder / "small.csv")
    for name, call in {
        "Python itself": lambda: python("pass"),
        "import arbormix": lambda: python("import arbormix"),
        "arbormix --help": lambda: arbormix("--help"),
        "arbormix query --help": lambda: arbormix("query", "--help"),
        "arbormix.local(), and its end": lambda: python(
            "import arbormix; arbormix.local().close()"
        ),
        "arbormix learn, no service running": lambda: arbormix("learn", path, "--method=chow_liu"),
        "arbormix query, no service running": lambda: arbormix("query", "last"),
    }.items():
        show(name, [best_seconds(call)])
    with local(folder / "data"):
        for words in (["models"], ["query", "last"], ["learn", path, "--method=chow_liu"]):
            seconds = best_seconds(partial(arbormix, *words))
            show(f"arbormix {words[0]}, service running", [seconds])


def install(folder, _):
    heading("The first run after installing, with no kernel", "start", "upload", "learn", "query")
    for kind in KINDS:
        os.environ["NUMBA_CACHE_DIR"] = str(folder / kind)
        with contextlib.ExitStack() as stack:
            marks = [time.perf_counter()]
            client = stack.enter_context(fresh_service())
            marks.append(time.perf_counter())
            dataset = client.upload(saved(table(kind, SMALL), folder / "small.csv"))
            marks.append(time.perf_counter())
            model = client.learn(dataset)
            marks.append(time.perf_counter())
            model.impute(table(kind, SMALL)[:N_QUERY_ROWS])
            show(f"auto, {kind}", np.diff([*marks, time.perf_counter()]))


def uploads(folder, scale):
    sizes = (SMALL, 2 * scale, 20 * scale)
    heading(f"Uploads of {N_ROWS} rows, by variables", *map("{:,}".format, sizes))
    with fresh_service() as client, plain_http(client) as http:
        for kind in KINDS:
            rows = {}
            for frame in (table(kind, size) for size in sizes):
                csv, parquet = (saved(frame, folder / f"t.{end}") for end in ("csv", "parquet"))
                for name, call in {
                    "DataFrame, client": partial(client.upload, frame),
                    "array, client": partial(client.upload, frame.to_numpy()),
                    "Parquet, client": partial(client.upload, parquet),
                    "CSV, client": partial(client.upload, csv),
                    "CSV, REST": partial(http.post, "/v1/datasets", content=csv.read_bytes()),
                    "CSV, command": partial(command, client, "upload", csv),
                }.items():
                    rows.setdefault(name, []).append(best_seconds(call))
            for name, times in rows.items():
                show(f"{kind}, {name}", times, [(*times[1:], LINEAR)])


def methods(_, scale):
    """Scoring all pairs is quadratic in the variables, and linear in the rows."""
    shapes = [(scale // 4, N_ROWS), (10 * scale // 4, N_ROWS), (scale // 4, 10 * N_ROWS)]
    ways = (f"{SMALL}, {way}" for way in ("client", "REST", "command"))
    heading("Jobs, by variables x rows", *ways, *(f"{p:,} x {n:,}" for p, n in shapes))
    with fresh_service() as client, plain_http(client) as http:

        def by_rest(dataset, method):
            job = http.post("/v1/jobs", json={"dataset": dataset.id, "method": method}).json()
            if "succeeded" not in http.get(f"/v1/jobs/{job['id']}/events").text:
                raise RuntimeError(f"{method} failed")

        def by_command(dataset, method):
            command(client, "learn", dataset.id, "--method", method)

        for kind in KINDS:
            small, *large = (client.upload(table(kind, *each)) for each in [[SMALL], *shapes])
            for schema in (schema for schema in METHODS if kind in schema.kinds):
                method = schema().method
                client.learn(small, method)
                calls = [(way, small) for way in (client.learn, by_rest, by_command)]
                calls += [(client.learn, dataset) for dataset in large]
                times = [seconds_of(partial(way, dataset, method)) for way, dataset in calls]
                base, wide, tall = times[-3:]
                show(f"{kind}, {method}", times, [(base, wide, QUADRATIC), (base, tall, LINEAR)])


def questions(method, frame):
    """The inputs of each query that a model of this method answers."""
    evidence = {"evidence": frame.iloc[0, ::2].dropna().to_dict()}
    if method == "pooled":
        return {
            "marginals": evidence,
            "diagnose": {},
            "walk-sums": {"source": "v1", "target": "v3"},
        }
    gapped = tables.hide(frame.to_numpy()[:N_QUERY_ROWS], 0.3, np.random.default_rng(1))
    rows = {"rows": pd.DataFrame(gapped, columns=frame.columns)}
    continuous = {"intervals": rows, "total": evidence | {"weights": {"v1": 1.0, "v3": 2.0}}}
    return {
        "marginals": evidence,
        "joint": evidence | {"targets": ["v1", "v3", "v5"]},
        "most-probable": evidence,
        "sample": evidence | {"n": N_QUERY_ROWS},
        "edges": {},
        **dict.fromkeys(["log-likelihood", "impute", "anomalies", "evaluate"], rows),
        **(continuous if method == "factor_tree" else {}),
    }


def command_words(model, name, inputs, rows_path):
    if name in ("impute", "evaluate"):
        return [name, model.id, rows_path]
    words = [name, model.id] if name in cli.COMMANDS else ["query", model.id, name]
    for key, value in inputs.items():
        if isinstance(value, dict):
            words += [f"--{key}", *(f"{variable}={each}" for variable, each in value.items())]
        elif key == "rows":
            words += ["--rows", rows_path]
        else:
            words += ["-n", value] if key == "n" else ["--targets", *np.atleast_1d(value)]
    return words


def ways_to_ask(client, http, model, method, frame, folder):
    for name, inputs in questions(method, frame).items():
        path = saved(inputs["rows"], folder / "rows.csv") if "rows" in inputs else None
        body = {"content": path.read_bytes()} if path else {"json": inputs}
        words = command_words(model, name, inputs, path)
        yield f"{name}, client", partial(getattr(model, name.replace("-", "_")), **inputs)
        yield f"{name}, REST", partial(http.post, f"/v1/models/{model.id}/{name}", **body)
        yield f"{name}, command", partial(command, client, *words)
    for suffix in (
        "zip",
        "graphml",
        *{"skeleton": ["bif", "uai"], "pooled": ["mtx"]}.get(method, []),
    ):
        yield f"export .{suffix}, client", partial(model.export, folder / f"model.{suffix}")
    yield "import .zip, client", partial(client.import_model, folder / "model.zip")


def queries(folder, scale):
    sizes = (SMALL, scale, 10 * scale)
    with fresh_service() as client, plain_http(client) as http:
        for kind, method in zip(
            (*KINDS, KINDS[1]), ("skeleton", "factor_tree", "pooled"), strict=True
        ):
            heading(f"Queries on {kind} {method}, by variables", *map("{:,}".format, sizes))
            rows = {}
            for frame in (table(kind, size) for size in sizes):
                model = client.learn(frame, method)
                for name, call in ways_to_ask(client, http, model, method, frame, folder):
                    rows.setdefault(name, []).append(best_seconds(call))
            for name, times in rows.items():
                show(name, times, [(*times[1:], LINEAR)])


PARTS = {part.__name__: part for part in (start, uploads, methods, queries, install)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scale", type=int, default=1000, help="multiplies the larger sizes")
    args = parser.parse_args()
    for name in args.parts:
        # Progress bars and reports would bury the table.
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
            PARTS[name](Path(folder), args.scale)


if __name__ == "__main__":
    main()
