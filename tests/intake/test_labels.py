"""Row labels, time order, and the layouts that need turning."""

import numpy as np
import pandas as pd
import pytest

from arbormix_worker.storage.datasets import read_table


def table(header, labels):
    rows = (f"{label},{1.5 + at % 7},{at % 5 - 0.25}" for at, label in enumerate(labels))
    return "\n".join([f"{header},a,b", *rows])


@pytest.mark.parametrize(
    ("header", "labels", "timed"),
    [
        ("t", ["2024-01-31 23:00", "2024-02-01 00:00", "2024-02-01 01:00"], True),
        ("t", ["23:00", "23:30", "00:00"], False),
        ("t", ["01/05/2024", "01/09/2024", "09/02/2024"], True),
        ("id,born", ["p1,1990-05-01", "p2,1971-02-11", "p3,1985-12-24"], False),
        ("t", ["31.01.2024", "01.02.2024", "02.02.2024"], True),
        ("t", ["1/31/24 11:00 PM", "2/1/24 12:00 AM", "2/1/24 1:00 PM"], True),
        ("t", ["30-Dec-23", "31-Dec-23", "1-Jan-24"], True),
        ("t", ["2023-11", "2023-12", "2024-01"], True),
        ("t", ["2024-10-27T02:30+02:00", "2024-10-27T02:00+01:00", "2024-10-27T03:00+01:00"], True),
        ("t", [f"2024-10-27 02:{minute}" for minute in ("00", "30", "00", "30")], True),
        ("d,from,to", ["1.1.2024,23:00,00:00", "2.1.2024,00:00,01:00", "2.1.2024,1:00,2:00"], True),
        ("d,h", ["2024/1/1,23:30", "2024/1/1,24:00", "2024/1/2,0:30"], True),
        ("Day,HourEnding", [f"2024-01-0{day},{hour}" for day in (1, 2) for hour in (1, 2)], True),
        ("Month,Day", [f"{month},{day}" for month in (12, 1) for day in range(1, 9)], False),
        (
            "Year,Month,Day",
            [f"2020,{month},{day}" for month in (1, 2) for day in range(1, 9)],
            True,
        ),
        (
            "Area,t",
            [f"FI,0{day}.03.2021 00:00 - 0{day}.03.2021 01:00 (CET)" for day in "123"],
            True,
        ),
        ("date", [20240131, 20240201, 20240202], True),
        ("step", [0, 1, 2], True),
        ("time", [0.5, 1.5, 2.5], True),
        ("ts", [1700000000, 1700000900, 1700001800], True),
        ("STATIONS_ID,MESS_DATUM", [f"44,20240101{hour}" for hour in (10, 11, 12)], True),
        ("stamp", [1700000000000, 1700000000250, 1700000000500], False),
        ("count", range(50), False),
        ("", [0, 1, 2], False),
        ("sample_id", [1007, 1003, 1001], False),
        ("FID,IID,PAT,MAT", ["f,x,0,0", "f,y,0,0", "g,z,x,y"], False),
        ("eartag", 5000 + np.random.default_rng(0).permutation(60)[:50], False),
        ("id", [10**18 + n for n in range(3)], False),
        ("barcode", [10**21 + n for n in (5, 2, 9)], False),
        ("mouse", ["A01", "A02", "B01"], False),
    ],
)
def test_leading_columns_label_the_rows(read, header, labels, timed):
    stored = read(table(header, labels))
    assert list(stored.frame) == ["a", "b"]
    assert list(map(str, stored.frame.index)) == [str(each).replace(",", " ") for each in labels]
    assert stored.header.timed is timed


HOURS = pd.date_range("2023-12-31 12:00", periods=30, freq="h")


@pytest.mark.parametrize("order", [np.arange(30)[::-1], np.random.default_rng(0).permutation(30)])
@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("t", HOURS),
        ("t", HOURS.strftime("%d.%m.%Y %H:%M")),
        ("timestamp", 1_700_000_000 + 900 * np.arange(30)),
        ("Day,Hour", HOURS.strftime("%Y-%m-%d,%H")),
        ("day,month,year,hour", HOURS.strftime("%d,%m,%Y,%H")),
    ],
    ids=["iso", "dotted", "unix", "date and hour", "fields"],
)
def test_a_time_series_is_sorted_with_its_weights(read, header, labels, order):
    names, *lines = table(header, labels).splitlines()
    clean = read("\n".join([names, *lines]))
    stored = read("\n".join([names, *np.array(lines)[order]]), weights=order + 1)
    pd.testing.assert_frame_equal(stored.frame, clean.frame)
    assert read_table(stored.header).weights.tolist() == list(range(1, 31))
    assert stored.header.timed
    assert stored.report.notes == ["the rows were sorted by time"]


def test_a_reversed_series_keeps_the_order_of_its_repeated_hour(read):
    clocks = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    frame = pd.DataFrame({"a": np.arange(6) + 0.5}, [f"2024-10-27 {clock}" for clock in clocks])
    assert read(frame[::-1]).columns == frame.to_dict("list")


def test_long_ids_stay_exact_or_are_refused(read, refusal):
    ids = [10**18 + n for n in range(3)]
    assert read(pd.DataFrame({"key": ids, "a": [0, 1, 1]})).frame.index.tolist() == ids
    assert "2**53" in refusal(np.array([ids, [0, 1, 1]]).T, index=0)


@pytest.mark.parametrize("others", [[0, 1, 2], [0.5, 1.5, 2.5]])
def test_what_may_be_an_id_is_noted(read, others):
    tags = np.random.default_rng(0).choice(90_000, 30, replace=False)
    frame = pd.DataFrame({"eartag": tags, "a": others * 10, "b": others[::-1] * 10})
    assert "index='eartag'" in read(frame.to_csv(index=False)).report.notes[0]


VCF = """##fileformat=VCFv4.2
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT s1 s2 s3
1 100 rs7 A G . PASS . GT 0/0 0/1 ./.
1 250 rs9 C T . PASS . GT 1/1 0/1 0/1
""".replace(" ", "\t")


def test_a_marker_in_each_row(read, refusal):
    assert "transpose=True" in refusal(VCF)
    columns = {"rs7": ["0/0", "0/1", None], "rs9": ["1/1", "0/1", "0/1"]}
    assert read(VCF, transpose=True).columns == columns
    assert list(read(VCF.replace("rs9", "."), transpose=True).frame) == ["1 100", "1 250"]
    assert "bcftools" in refusal(VCF.replace("GT", "GT:DP"), transpose=True)


@pytest.mark.parametrize("name", ["hour", "age", "time", "reaction time"])
def test_a_leading_measurement_stays_a_variable(read, name):
    assert list(read(table(name, [3, 1, 3, 2, 1, 2] * 3)).frame) == [name, "a", "b"]


def test_labels_stay_as_written(read):
    assert read(table("id", ["007", "08", "1e3"])).frame.index.tolist() == ["007", "08", "1e3"]
    assert read(table("x", ["=A1", "b", "b"]), index="x").frame.index.tolist() == ["=A1", "b", "b"]


def test_a_time_with_no_values_is_no_row(read):
    text = table("t", ["2024-03-31 01:00", "2024-03-31 02:00,,\n2024-03-31 03:00"])
    stored = read(text)
    assert (len(stored.frame), stored.report.skipped_lines.first) == (2, ["3"])


def test_a_total_under_a_constant_label(read):
    text = table("area,t", ["FI,2024-03-31 01:00", "FI,2024-03-31 02:00,,\nFI,2024-03-31 03:00"])
    stored = read(text + "\nTotal,,4,0.5")
    assert stored.frame.index.tolist() == ["FI 2024-03-31 01:00", "FI 2024-03-31 03:00"]


def test_a_word_among_times(read, refusal):
    days = ["2024-01-01", "2024-01-02", "2024-01-03"]
    assert len(read(table("t", [*days, "Total"])).frame) == 3
    assert "line 5" in refusal(table("t", [*days, "Peak"]))
    assert "line 2, column 't' is empty" in refusal(table("t", ["", *days]))
    assert len(read(table("t", [days[0], "", days[1], ""])).frame) == 4


def test_variables_in_rows(read, refusal):
    text = "gene,about,s1,s2,s3\n007,a kinase,1.5,2.5,3.5\nTP53,a guard,4.5,NA,6.5\n"
    stored = read(text, transpose=True)
    assert stored.columns == {"007": [1.5, 2.5, 3.5], "TP53": [4.5, None, 6.5]}
    assert stored.frame.index.tolist() == ["s1", "s2", "s3"]
    assert read(text, transpose=True, drop=["s2", "007"]).columns == {"TP53": [4.5, 6.5]}
    assert "line 3, column 's2'" in refusal(text.replace("NA", "low"), transpose=True)
    assert read(np.array([[1, 0, 1], [0, 0, 1]]), transpose=True).columns["0"] == [1, 0, 1]


LONG = """C,REPORT,UNITS,PUBLIC,2021/06/06,16:15:23,,42
I,UNIT,1,WHEN,DUID,MW
D,UNIT,1,02/05/2021 00:00,wind,71.5
D,UNIT,1,30/04/2021 23:55,gas,0
D,UNIT,1,30/04/2021 23:55,wind,70.5
D,UNIT,1,01/05/2021 00:00,gas,2.5
D,UNIT,1,02/05/2021 00:00,gas,3.5
C,"END OF REPORT",7
"""


def test_the_long_layout(read, refusal):
    long = ("WHEN", "DUID", "MW")
    stored = read(LONG, long=long)
    assert stored.columns == {"wind": [70.5, None, 71.5], "gas": [0, 2.5, 3.5]}
    assert stored.header.timed
    assert "long=('WHEN', 'DUID', 'MW')" in refusal(LONG)
    assert "line 6" in refusal(LONG.replace("2.5", "off"), long=long)
    assert "second value" in refusal(LONG.replace("01/05/2021", "02/05/2021"), long=long)
    assert "'Power'" in refusal(LONG, long=("WHEN", "DUID", "Power"))


def test_the_long_layout_keeps_the_repeated_hour(read):
    times = pd.to_datetime([f"2024-10-27 {t}" for t in ("2:00", "2:30", "2:00", "2:30", "3:00")])
    frame = pd.DataFrame({"t": times, "meter": 17, "kw": [0.5, 1.5, 2.5, 3.5, 4.5]})
    for data in (frame, frame.set_index("t")):
        stored = read(data, long=("t", "meter", "kw"))
        assert stored.columns == {"17": frame["kw"].tolist()}
        assert stored.header.timed
