"""What a user waits for an answer from a running service, beside each target."""

import argparse
import json
import statistics
import threading
import time

import numpy as np

from benchmarks.measuring import fresh_service, median_seconds, plain_http
from benchmarks.tables import hide, random_tree
from benchmarks.yardstick import yardstick


def half_of(row):
    return {str(variable): int(row[variable]) for variable in range(0, len(row), 2)}


def one_tree(client):
    table = random_tree(1000, 1512)
    model = client.learn(table[:512], "chow_liu")
    rows, evidence = table[512:], half_of(table[-1])
    gapped = hide(rows, 0.1, np.random.default_rng(0))
    body = json.dumps({"evidence": evidence})

    with plain_http(client) as http:

        def in_json():
            http.post(f"/v1/models/{model.id}/marginals", content=body)

        print("One binary tree of 1,000 variables, half observed; medians")
        for name, call, repeats, target in [
            ("marginals, REST with JSON", in_json, 200, "  target: under 5 ms"),
            ("marginals, client", lambda: model.marginals(evidence), 200, "  target: under 5 ms"),
            ("most_probable, client", lambda: model.most_probable(evidence), 50, ""),
            ("log_likelihood of 1,000 rows", lambda: model.log_likelihood(rows), 20, ""),
            ("impute 1,000 rows, 10% hidden", lambda: model.impute(gapped), 10, ""),
            ("1,000 samples", lambda: model.sample(1000), 20, ""),
        ]:
            print(f"  {name:<40}{1000 * median_seconds(call, repeats):8.2f} ms{target}")
    return lambda: model.marginals(evidence)


def wide_mixture(client, n_variables, short_query):
    table = random_tree(n_variables, 520)
    model = client.learn(table[:512], "skeleton", trees=100)
    evidence, unit = half_of(table[-1]), yardstick(100_000)
    seconds = median_seconds(lambda: model.marginals(evidence), 5)
    print(f"100 trees of {n_variables:,} variables, half observed; G = {unit:.1f} s")
    target = "  target at 100,000 variables: 0.04 G"
    print(f"  {'all marginals, client':<40}{seconds:8.3f} s = {seconds / unit:.3f} G{target}")

    gapped = hide(table[:8], 0.5, np.random.default_rng(0))
    long_query = threading.Thread(target=model.impute, args=[gapped])
    long_query.start()
    times = []
    while long_query.is_alive():
        times.append(1000 * median_seconds(short_query, 1))
        time.sleep(0.02)
    name = "the small query, beside a long impute"
    print(f"  {name:<40}{statistics.median(times):8.2f} ms, at most {max(times):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variables", type=int, default=100_000, help="of the mixture; 0 skips it")
    args = parser.parse_args()
    with fresh_service() as client:
        short_query = one_tree(client)
        if args.variables:
            wide_mixture(client, args.variables, short_query)


if __name__ == "__main__":
    main()
