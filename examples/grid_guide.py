"""The walk-through of docs/grid-guide.md: it prints that page's figures and draws its pictures.

    python examples/grid_guide.py pegase.parquet pictures/

It uses the service at ARBORMIX_URL, or else an embedded one. It needs the extras `grid` and `plot`.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.signal import lfilter

import arbormix

TRAINING_HOURS, TEST_HOURS = 500, 168
BLUE, ORANGE, GREY = "#1f6fb2", "#d9731a", "#444444"


def canvas(title, x_label, y_label):
    axes = Figure(figsize=(8, 3.2), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_title(title, loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def finished(axes):
    axes.figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return axes.figure


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors.to_numpy(float))))


def check(name, model, given, truth):
    """Print how well the columns of `truth` follow from those `given`, and give the answers."""
    answers = model.impute(given), *model.intervals(given)
    estimate, lower, upper = (answer[truth.columns] for answer in answers)
    held = ((lower <= truth) & (truth <= upper)).mean(axis=None)
    print(f"{name}: RMSE {rmse(estimate - truth):.1f} MW; 90% intervals hold {held:.0%}")
    return estimate, lower, upper


def flows_given_production(model, tree, future):
    truth = future.filter(like="flow_")
    given = future.drop(columns=truth.columns)
    estimate, *_ = check("Flows given production and demand", model, given, truth)
    by_tree, *_ = check("  by one tree", tree, given, truth)
    check("Flows given demand alone", model, future.filter(like="load_"), truth)
    line = truth.std().idxmax()
    axes = canvas(f"{line}, given production and demand", "Hour after training", "MW")
    axes.plot(by_tree[line].to_numpy(), color=ORANGE, linewidth=1, label="One tree")
    axes.plot(estimate[line].to_numpy(), color=BLUE, linewidth=2.5, label="Default model")
    axes.plot(truth[line].to_numpy(), ".", color="black", markersize=2.5, label="True")
    return finished(axes)


def wind_given_weather(plain, ranked, past, future):
    weather, truth = future.filter(like="speed_"), future.filter(like="wind_")
    check("Wind given weather", plain, weather, truth)
    estimate, lower, upper = check("  with ranks", ranked, weather, truth)
    print(f"  the training mean: RMSE {rmse(past[truth.columns].mean() - truth):.1f} MW")
    farm = truth.std().idxmax()
    axes = canvas(f"{farm}, given the stations' wind speeds", "Hour after training", "MW")
    band = {"color": BLUE, "alpha": 0.2, "linewidth": 0, "label": "90% interval"}
    axes.fill_between(range(len(truth)), lower[farm], upper[farm], **band)
    axes.plot(estimate[farm].to_numpy(), color=BLUE, label="Estimate")
    axes.plot(truth[farm].to_numpy(), ".", color="black", markersize=2.5, label="True")
    return finished(axes)


def faulty_meter(model, future):
    rows = future[:48].astype(float)
    meter = future.filter(like="flow_line_").std().sort_values().index[-1000]
    rows.loc[rows.index[24:36], meter] *= 1.2
    surprise = model.anomalies(rows)
    n_first = (surprise[24:36].idxmax(axis=1) == meter).sum()
    print(f"{meter} reads 20% high for 12 hours, and is the most surprising reading in {n_first}")
    axes = canvas(f"{meter} reads 20% high from hour 24 to 35", "Hour after training", "Nats")
    others = surprise.drop(columns=meter).max(axis=1)
    axes.plot(others.to_numpy(), color=GREY, linewidth=1, label="The most of all other meters")
    axes.plot(surprise[meter].to_numpy(), color=ORANGE, label="Surprise of this meter")
    axes.set_yscale("symlog", linthresh=10)
    return finished(axes)


def scenarios(model, future):
    farms, hour = future.filter(like="wind_").columns, future.iloc[36]
    axes = canvas("Output of all wind farms, in 1,000 scenarios of one hour", "MW", "Scenarios")
    for n_stations, colour in [(3, ORANGE), (150, BLUE)]:
        evidence, label = hour.filter(like="speed_")[:n_stations], f"Given {n_stations} stations"
        total = model.total(farms, evidence)
        print(f"{label}: {total.mean:.0f} MW, 90% from {total.lower:.0f} to {total.upper:.0f}")
        sums = model.sample(1000, evidence, seed=0)[farms].sum(axis=1)
        axes.hist(sums, bins=30, color=colour, alpha=0.7, label=label)
    print(f"  true: {hour[farms].sum():.0f} MW")
    axes.axvline(hour[farms].sum(), color="black", linewidth=1, label="True")
    return finished(axes)


def simulate_feeder(rng, n_buses=60):
    """The voltages of a radial feeder, each bus's parent, and where to draw each bus."""
    parents = [0] + [max(0, bus - rng.geometric(0.55)) for bus in range(1, n_buses)]
    loads = lfilter([1], [1, -0.5], rng.gamma(1, 1, (TRAINING_HOURS, n_buses)), axis=0)
    downstream, places = np.eye(n_buses), np.zeros((n_buses, 2))
    for bus in range(n_buses - 1, 0, -1):
        downstream[parents[bus]] += downstream[bus]
    for bus in range(1, n_buses):
        taken = places[:bus][places[:bus, 0] == places[parents[bus], 0] + 1, 1]
        places[bus] = places[parents[bus], 0] + 1, max(places[parents[bus], 1], *taken + 1, 0)
    drops = loads @ downstream.T * rng.uniform(1e-5, 3e-5, n_buses) @ downstream
    return 1.02 - drops + rng.normal(0, 4e-5, drops.shape), parents, places


def feeder_topology(client):
    voltages, parents, places = simulate_feeder(np.random.default_rng(0))
    edges = client.learn(voltages).edges().astype({"source": int, "target": int})
    ends = edges[["source", "target"]].to_numpy()
    real = np.array(parents)[ends.max(axis=1)] == ends.min(axis=1)
    sure = edges.support.to_numpy() >= 0.8
    print(f"Feeder: {sure.sum()} edges have a support of 0.8; {(sure & real).sum()} are lines")
    print(f"  {(~sure).sum()} have less; {(~sure & real).sum()} are. It has {len(parents) - 1}")
    axes = canvas("A feeder's lines, from voltages alone; width is support", "", "")
    for label, chosen, colour in [("A true line", real, BLUE), ("No such line", ~real, ORANGE)]:
        widths = 3 * edges.support[chosen]
        axes.add_collection(LineCollection(places[ends[chosen]], color=colour, linewidths=widths))
        axes.plot([], color=colour, label=label)
    axes.plot(*places.T, "o", color=GREY, markersize=3)
    axes.set_axis_off()
    return finished(axes)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("table", help="the file that pegase_table.py wrote")
    parser.add_argument("pictures", type=Path, help="a folder")
    args = parser.parse_args()
    args.pictures.mkdir(parents=True, exist_ok=True)
    table = pd.read_parquet(args.table)
    past, future = table[:TRAINING_HOURS], table[TRAINING_HOURS:][:TEST_HOURS]
    with arbormix.Client() if os.environ.get("ARBORMIX_URL") else arbormix.local() as client:
        dataset = client.upload(past, name="pegase")
        model, tree = client.learn(dataset), client.learn(dataset, "chow_liu")
        print(model.info["chosen"], model.evaluate(future), sep="\n")
        windy = client.upload(past.filter(regex="^(speed|wind)_"), name="wind")
        plain, ranked = client.learn(windy), client.learn(windy, transform="rank")
        for name, figure in {
            "flows": flows_given_production(model, tree, future),
            "wind": wind_given_weather(plain, ranked, past, future),
            "meter": faulty_meter(model, future),
            "scenarios": scenarios(ranked, future),
            "feeder": feeder_topology(client),
        }.items():
            figure.savefig(args.pictures / f"grid-{name}.png", dpi=100)


if __name__ == "__main__":
    main()
