"""Seeded tables, saved by pandas in random ways and read in small pieces, come back the same."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from arbormix import frames
from arbormix_service.intake import cells, delimited, sheet, tokens

WORDS = ["red", "dark blue", "a,b", "x;y", 'six "', "Köln", "=SUM(A1)", "<b>"]


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    for module in (delimited, tokens):
        monkeypatch.setattr(module, "CHUNK_CHARACTERS", 100)
    monkeypatch.setattr(cells, "_TILE_BYTES", 300)
    monkeypatch.setattr(sheet, "BLOCK_CELLS", 500)
    monkeypatch.setattr(frames, "BLOCK_CELLS", 700)


def random_table(random):
    n_rows, n_columns = random.choice([12, 40, 260]), random.integers(2, 9)
    discrete = [
        lambda: random.integers(0, 3, n_rows),
        lambda: random.integers(-2, 9, n_rows),
        lambda: random.random(n_rows) < 0.5,
        lambda: random.choice(random.choice(WORDS, 3), n_rows),
    ]
    continuous = [
        lambda: random.normal(size=n_rows) * 10.0 ** random.integers(-9, 9),
        lambda: random.normal(500, 400, n_rows).round(2),
    ]
    makers = discrete if random.random() < 0.5 else continuous
    columns = {f"{random.choice(WORDS)} {at}": random.choice(makers)() for at in range(n_columns)}
    table = pd.DataFrame(columns).convert_dtypes()
    gaps = random.random(table.shape) < random.choice([0, 0.2])
    gaps[np.arange(n_rows), random.integers(0, n_columns, n_rows)] = False
    indexes = [
        table.index,
        pd.date_range("2024-01-30", periods=n_rows, freq="7h", name="when"),
        pd.Index([f"s{row}" for row in range(n_rows)], name="who"),
    ]
    return table.mask(gaps).set_axis(indexes[random.integers(3)])


def random_text(table, random):
    def pick(*choices):
        return choices[random.integers(len(choices))]

    delimiter, ending = pick(",", ";", "\t", "|"), pick("\n", "\r\n", "\r")
    text = table.to_csv(
        sep=delimiter,
        decimal=pick(".", ","),
        na_rep=pick("", "NA", "NaN", "null", "-", "n/e", "?"),
        quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        lineterminator=ending,
        date_format=pick(None, "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"),
        index=table.index.name is not None or pick(True, False),
    )
    title = pick("", f"Monthly report{ending}{ending}", f"Export 7{delimiter * 2}{ending}")
    data = (title + text + pick("", ending)).encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    return pick(data, gzip.compress(data))


@pytest.mark.parametrize("seed", range(60))
def test_round_trip(read, seed):
    random = np.random.default_rng(seed)
    table = random_table(random)
    expected = table.astype(object).where(table.notna(), None).to_dict("list")
    for data in (random_text(table, random), table if seed % 2 else table.to_parquet()):
        stored = read(data)
        assert list(stored.columns.items()) == list(expected.items())
        assert stored.header.timed == (table.index.name == "when")
