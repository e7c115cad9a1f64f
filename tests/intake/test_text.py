"""Delimited text as people save it."""

import gzip

import numpy as np
import pandas as pd
import pytest

from arbormix_service.intake import delimited, tokens

CLEAN = {"load": [1200.5, 980.25, 1010.0], "wind": [-3.5, None, 12.0]}
QUALIFIED = ["north P", "north Q", "south P", "south Q"]
ROWS = "1200.5,-3.5\n980.25,\n1010,12\n"


@pytest.mark.parametrize(
    "text",
    [
        "load,wind\n" + ROWS,
        "load,wind\r\n1200.5,-3.5\r\n980.25,NA\r\n1010,12",
        "load,wind\r1200.5,-3.5\r980.25,n/e\r1010,12\r",
        "load;wind\n1200,5;-3,5\n980,25;-\n1010;12\n",
        "load;wind\n1.200,50;-3,5\n980,25;?\n1.010,00;12\n",
        "load;wind\n1\u202f200,5;\u22123,5\n980,25;null\n1 010;+12\n",
        'load,wind\n"1,200.50",-3.5\n980.25,NaN\n"1,010",12\n',
        'load,wind\n"1200,5","-3,5"\n"980,25",\n1010,12\n',
        "load\twind\n1.2005e3\t-3.5\n980.25\t\n1010\t1.2E+1\n",
        "  load   wind\n1200.5   -3.5 \n980.25\tNA\n  1010     12\n",
        "load wind\n1200,5 -3,5\n980,25 NA\n1010 12\n",
        "Hourly report\nthe time,load,wind\n"
        "1.1.24 0:00,1200.5,-3.5\n1.1.24 1:00,980.25,\n1.1.24 2:00,1010,12",
        ' "load" , wind \n 1200.5 , " -3.5" \n980.25, \n1010,12\n',
        "load,wind,\n1200.5,-3.5,\n980.25,,\n1010,12,\n",
        "load,wind\n1200.5,-3.5,\n980.25,,\n1010,12,\n",
        ",load,wind\n,1200.5,-3.5\n,980.25,\n,1010,12\n",
        "Hourly report\n\nload,wind\n" + ROWS,
        "Hourly report,\nMW,MW\nload,wind\n" + ROWS,
        "load,wind\n[MW],m/s\n" + ROWS,
        "# made by a meter, version 2\n# load,wind\n" + ROWS,
        "sep=;\nload;wind\n1200,5;-3,5\n980,25;\n1010;12\n",
        "load,wind\n\n1200.5,-3.5\n,\n980.25,\n\n1010,12\n\n\n",
        "load,wind\n" + ROWS + "Source: the operator\n",
        "load,wind\n" + ROWS + "All rights reserved,\n",
        "load,wind\n" + ROWS + "Total,8.5\n",
        "load,wind\n1200.5,-3.5\nload,wind\n980.25,\n1010,12\n",
        "load,wind\n" + ROWS + "\n(3 rows)\n",
        "load,wind\n" + ROWS + "END\n",
        "## meter 7\n## version 2\nload,wind\n" + ROWS,
        "load,wind\n1200.5,-3.5\n980.25,#DIV/0!\n1010,12\n",
        "wind,load\n-3.5,1200.5\n#VALUE!,980.25\n12,1010\n",
        "load,wind\n1200.5,-3.5\n980.25,None\n1010,12\n",
    ],
)
def test_a_saved_form_gives_the_clean_table(read, text):
    assert read(text).columns == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    text = "Zürich €;Genève\n1,5;2,5\n3,5;4,5\n".encode(encoding)
    for data in (text, gzip.compress(text)):
        assert read(data).columns == {"Zürich €": [1.5, 3.5], "Genève": [2.5, 4.5]}


def test_another_encoding_by_option(read, refusal):
    data = "需要,風力\n1.5,2.5\n3.5,4.5\n".encode("shift_jis")
    assert list(read(data, encoding="shift_jis").frame) == ["需要", "風力"]
    assert "encoding=" in refusal(data, encoding="utf-8")
    assert "unknown" in refusal(data, encoding="no such thing")


def test_quotes_hold_delimiters_quotes_and_line_breaks(read, refusal):
    text = '"a, b","say ""x""\nnow"\n"p,q",1\n"r\ns",0\n"p,q",1\n'
    assert read(text).columns == {"a, b": ["p,q", "r\ns", "p,q"], 'say "x"\nnow': [1, 0, 1]}
    assert "line 7" in refusal(text + "1,2,3\n")


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("0,1,1\n1,0,0\n1,1,0\n", ["0", "1", "2"], 3),
        ("0.5,1.5\n2.5,3.5\n", ["0", "1"], 2),
        (",1,0\n1,0,0\n1,1,0\n0,1,1\n0,0,1\n", ["0", "1", "2"], 5),
        ("y,n,y\nn,n,y\ny,y,n\nn,y,y\ny,n,n\n", ["0", "1", "2"], 5),
        ("s1,1,0\ns2,1,1\ns3,0,0\n", ["0", "1"], 3),
        ("0,1,2,3\n0,1,1,0\n1,1,0,0\n", ["0", "1", "2", "3"], 2),
        ("0,1\n0.5,1.5\n2.5,3.5\n", ["0", "1"], 2),
        ("901,305,777\n" + "0.5,1.5,0.1\n2.5,3.5,0.2\n" * 3, ["901", "305", "777"], 6),
        ("901,305,777\n" + "0,1,2\n2,1,0\n" * 5, ["901", "305", "777"], 10),
        ("time,17,4\n2024-01-01,12,7\n2024-01-02,19,3\n", ["17", "4"], 2),
        ("id,17,4\nx,12,7\ny,19,3\n", ["17", "4"], 2),
        (";0;1\n0;1.5;2.5\n1;3.5;4.5\n", ["0", "1"], 2),
        ("a,b\nr1,1.5,2.5\nr2,3.5,4.5\n", ["a", "b"], 2),
        ("# a b\n1.5 2.5\n3.5 4.5\n", ["a", "b"], 2),
        ("a,a,,a.1\n1,0,1,0\n0,1,1,0\n", ["a", "a.2", "2", "a.1"], 2),
        ("a,b\nNew York,\n" + "Oslo,1\nOslo,0\n" * 3 + "Source: a survey,\n", ["a", "b"], 7),
        ("t,north,,south,\n,P,Q,P,Q\n" + "1.1.24,1.5,2.5,3.5,4.5\n" * 3, QUALIFIED, 3),
        ("a,b\nx,y\n", ["a", "b"], 1),
        ("unit,17,4\n" + "".join(f"u{n},{n},5\n" for n in range(12)), ["17", "4"], 12),
        ("a,b,c,d,e\np,q,r,1,0\n" + "x,y,z,0,1\n" * 5, ["a", "b", "c", "d", "e"], 6),
        ("A,B,C\nA,A,B\nB,C,A\nC,A,A\nB,A,B\n", ["A", "B", "C"], 4),
        ("7,3,5\nA,B,A\nB,B,A\nA,A,B\nA,B,B\n", ["7", "3", "5"], 4),
        ("zone a\n1.5\n2.5\n", ["zone a"], 2),
        ("p,q\n0|1,1|1\n0|0,1|0\n0|1,1|1\n", ["p", "q"], 3),
        ("a,b,c\nNA,NA,1\n1,0,1\n0,1,0\n", ["a", "b", "c"], 3),
        ("a,b,c\nx,y,None\nx,z,1\nw,z,0\nx,y,1\n", ["a", "b", "c"], 4),
    ],
)
def test_the_header_is_told_from_the_data(read, text, names, n_rows):
    frame = read(text).frame
    assert (list(frame), len(frame)) == (names, n_rows)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["empty"]),
        ("\n \n", ["empty"]),
        ("a,b\n", ["no data rows"]),
        ("Date;From;Power [MW]\nNo data for this request\n", ["no data rows"]),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", ["line 3", "expected 3 cells, found 2"]),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", ["line 4", "found 2"]),
        ("a,b,c\n4,5\n1,2,3\n6,7,8\n", ["line 2", "found 2"]),
        ("a,b\n1,2\n3,4,5\n6,7\n", ["line 3", "found 3"]),
        ("a,b\n1,2\n3,4,5\n", ["line 3", "found 3"]),
        ('a,b\n1,2\n"3,4\n5,6\n', ["quote", "line 3"]),
        ("a,b\n1.5,2\n2.5,oops\n3.5,4\n", ["line 3", "'b'", "'oops'", "missing="]),
        ("a,b\noops,2\n2.5,3\n3.5,4\n", ["line 2", "'a'", "'oops'"]),
        ("a\noops\n2.5\n3.5\n4.5\n", ["line 2", "'oops'"]),
        ("Survey, wave 2\na,b\n" + "x,y\nz,w\n" * 6, ["skip_rows=0", "skip_rows=1"]),
        ("a,b\n0,1\n1,O\n0,0\n1,1\n", ["line 3", "'O'"]),
        ("a,b\n" + "".join(f"{n}.5%,{n}.1%\n" for n in range(12)), ["line 2", "'0.5%'"]),
        ("a,b\n1.5,2\n2.5,-inf\n", ["line 3", "'b'", "infinite"]),
        ("a,b\n1.5,2\n1e999,1\n", ["line 3", "'a'", "infinite"]),
        ("a;b\n1.298;987\n1.301;990\n", ["line 2", "1.298", "thousands=", "decimal="]),
        ('a,b\n"1,298",987\n"1,301",990\n', ["line 2", "1,298", "thousands="]),
        ("Tag\ta\n01.02.2024\t1.298\n02.02.2024\t1.301\n", ["line 2", "1.298", "thousands="]),
        ("a;b\n1,5;2,5\n3,5;4.5\n5,5;6,5\n", ["line 3", "'4.5'"]),
        ("load\n1,5\n2,5\n3,5\n", ["delimiter="]),
        ("0,1\n1,1\n0,0\n1,0\n", ["header="]),
        ("Hourly loads\n1.5,2.5,3.5\n4.5,5.5,6.5\n", ["line 1", "header=False"]),
        ("load,wind\n" + ROWS + "wind,load\n1.5,990.5\n", ["line 5", "another order"]),
        ("a,b\nNA,NA\n", ["no "]),
        ('{"a": [1, 2], "b": [3, 4]}', ["JSON"]),
        (bytes(range(256)) * 4, ["not CSV"]),
    ],
)
def test_a_refusal_names_the_cause(refusal, text, words):
    message = refusal(text)
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("text", "options", "columns"),
    [
        ("a;b\n1.298;987\n", {"thousands": "."}, {"a": [1298], "b": [987]}),
        ("a;b\n1.298;987\n", {"decimal": "."}, {"a": [1.298], "b": [987]}),
        ("a\n1,5\n2,5\n", {"delimiter": ";"}, {"a": [1.5, 2.5]}),
        ("0,1\n1,1\n", {"header": False}, {"0": [0, 1], "1": [1, 1]}),
        ("0,1\n1,1\n", {"header": True}, {"0": [1], "1": [1]}),
        ("9,9\nx,y\n1,0\n", {"skip_rows": 1}, {"x": [1], "y": [0]}),
        ("a,b\n1,-999\nerr,0\n", {"missing": ["err", -999]}, {"a": [1, None], "b": [None, 0]}),
        ("a,b\n1.5,inf\n2.5,0.5\n", {"missing": "inf"}, {"a": [1.5, 2.5], "b": [None, 0.5]}),
        ("a,b,c\n1,inf,0\n0,x,1\n", {"drop": "b"}, {"a": [1, 0], "c": [0, 1]}),
        ("id,b\n1,0\n2,1\n", {"index": False}, {"id": [1, 2], "b": [0, 1]}),
        ("a,b\nNA,EU\nEU,EU\n", {"states": ["EU", "NA"]}, {"a": ["NA", "EU"], "b": ["EU", "EU"]}),
        ("a,b\n01,1\n02,0\n", {"states": {"a": ["01", "02"]}}, {"a": ["01", "02"], "b": [1, 0]}),
    ],
)
def test_every_guess_has_an_override(read, text, options, columns):
    assert read(text, **options).columns == columns


@pytest.mark.parametrize("title", ["Hourly loads", "Hourly loads,,", "Loads, north", "Loads\n"])
def test_a_title_above_a_table_without_names(read, title):
    stored = read(f"{title}\n1.5,2.5,3.5\n4.5,5.5,6.5\n", header=False)
    assert stored.frame.to_numpy().tolist() == [[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]]


SAMPLES = pd.DataFrame(
    np.random.default_rng(0).uniform(1, 9, (8, 2)).round(2), [f"s{n}" for n in range(8)], ["a", "b"]
)


def total(label, rows=SAMPLES):
    return rows.sum().to_frame(label).T


@pytest.mark.parametrize(
    ("parts", "labelled"),
    [
        ([SAMPLES, total("All zones")], True),
        ([SAMPLES, total("")], False),
        ([SAMPLES, SAMPLES.agg(["sum", "mean"])], False),
        ([SAMPLES, SAMPLES.agg(["mean", "std"])], True),
        ([total("Total"), SAMPLES], True),
        ([SAMPLES[:3], total("Subtotal", SAMPLES[:3]), SAMPLES[3:]], True),
    ],
)
def test_totals_and_statistics_are_no_samples(read, parts, labelled):
    assert read(pd.concat(parts).to_csv(index=labelled)).columns == SAMPLES.to_dict("list")


def test_rows_that_only_resemble_totals_stay(read):
    assert len(read(SAMPLES.rename({"s7": "Max"}).to_csv()).frame) == 8
    assert len(read("a,b\n" + "1,-1\n-1,1\n" * 4 + "1,1\n1,1\n").frame) == 10


def test_a_declared_state_is_a_gap_in_other_columns(read):
    stored = read("region,n\nNA,1\nEU,NA\nEU,0\n", states={"region": ["EU", "NA"]})
    assert stored.columns == {"region": ["NA", "EU", "EU"], "n": [1, None, 0]}


def test_words_that_are_gaps_only_in_some_company(read):
    text = "strand,cover,n\n+,None,1\n-,Full,-\n-,None,None\n+,Full,0\n"
    assert read(text).columns == {
        "strand": ["+", "-", "-", "+"],
        "cover": ["None", "Full", "None", "Full"],
        "n": [1, None, None, 0],
    }


def test_the_report_tells_the_reading(read):
    report = read(
        "Title\ntime;a;b;c\n01.02.2024;1,5;7;\n\n02.02.2024;-;7;\n03.02.2024;2;7;\n"
    ).report
    assert str(report).splitlines() == [
        "3 rows x 3 continuous variables",
        "read as: text, encoding='utf_8', delimiter=';', header=True, decimal=','",
        "row labels: time (in time order)",
        "gaps: 4 (44.4%)",
        "skipped lines: 1, 4",
        "constant columns: b",
        "empty columns: c",
    ]


def test_late_evidence_about_the_decimal_mark(read, refusal, monkeypatch):
    for module in (delimited, tokens):
        monkeypatch.setattr(module, "CHUNK_CHARACTERS", 64)
    assert read("a;b\n" + "700;800\n" * 400 + "1,5;2\n").frame["a"].iloc[-1] == 1.5
    assert "1.298" in refusal("a;b\n" + "1.298;800\n" * 400 + "1,5;2\n")


def test_numbers_are_rounded_as_python_rounds_them(read):
    random = np.random.default_rng(0)
    values = random.normal(size=3000) * 10.0 ** random.integers(-30, 30, 3000)
    spelled = [f"{value:.{digits}g}" for value in values for digits in (3, 15, 16, 17, 25)]
    spelled += ["9007199254740993", "4.9e-324", "1e23", "+.5", "5.", "0." + "0" * 30 + "1"]
    stored = read("x\n" + "\n".join(spelled), delimiter=",")
    assert stored.frame["x"].tolist() == list(map(float, spelled))
