"""Binary formats, archives and limits."""

import gzip
import io
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.sparse
import zarr

from arbormix.errors import InvalidInputError
from arbormix.sending import table_body
from arbormix_service.intake import Limits

ARRAY = np.arange(35).reshape(7, 5) % 4 * 1.5


def saved(write, *arguments, **options):
    buffer = io.BytesIO()
    write(buffer, *arguments, **options)
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        ARRAY,
        np.asfortranarray(ARRAY),
        np.repeat(ARRAY, 2, axis=1)[:, ::2],
        ARRAY.astype(">f4"),
        ARRAY.astype(object),
        scipy.sparse.coo_array(ARRAY),
        saved(scipy.sparse.save_npz, scipy.sparse.csr_matrix(ARRAY)),
        saved(np.savez_compressed, table=ARRAY),
        gzip.compress(saved(np.save, ARRAY)),
        zipped({"t.parquet": pd.DataFrame(ARRAY).to_parquet(), "__MACOSX/._t": "", "README": "x"}),
    ],
    ids=lambda data: type(data).__name__,
)
def test_arrays(read, data):
    assert read(data).frame.equals(pd.DataFrame(ARRAY, columns=list("01234")))


@pytest.mark.parametrize(("chunks", "version"), [((2, 5), 3), ((7, 2), 2)])
def test_zipped_zarr(read, tmp_path, chunks, version):
    zarr.create_array(tmp_path / "t.zarr", data=ARRAY, chunks=chunks, zarr_format=version)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    data = zipped({str(path.relative_to(tmp_path)): path.read_bytes() for path in files})
    assert np.array_equal(read(data).frame, ARRAY)


def test_a_zip_of_several_tables_needs_a_choice(read, refusal):
    data = zipped({"one.csv": "a\n1\n0\n", "two.csv": "b\n0\n1\n"})
    assert "sheet=" in refusal(data)
    assert read(data, sheet="two.csv").columns == {"b": [0, 1]}


TYPED = pd.DataFrame(
    {
        "n": [5, -1, 5],
        "text": ["1", "2", "2"],
        "size": pd.Categorical(["s", None, "l"], ["s", "m", "l"]),
        "flag": [True, False, True],
        "region": ["NA", "EU", None],
        "backwards": pd.Categorical(["s", "s", "l"], ["l", "m", "s"]),
        "maybe": pd.array([True, None, False]),
        "count": pd.array([1, None, 3]),
        "price": [Decimal(2), Decimal(4), None],
    },
    index=pd.date_range("2024-10-27 01:00", periods=3, freq="h", tz="Europe/Paris", name="t"),
)


@pytest.mark.parametrize("data", [TYPED, TYPED.to_parquet(), TYPED.reset_index()], ids=type)
def test_typed_columns_keep_their_states_and_index(read, data):
    stored = read(data)
    assert [repr(stored.domain(name).states) for name in TYPED] == [
        "(-1, 5)",
        "('1', '2')",
        "('s', 'm', 'l')",
        "(False, True)",
        "('EU', 'NA')",
        "('l', 'm', 's')",
        "(False, True)",
        "(1, 3)",
        "(2, 4)",
    ]
    assert stored.columns == TYPED.astype(object).where(TYPED.notna(), None).to_dict("list")
    pd.testing.assert_index_equal(stored.frame.index, TYPED.index, check_freq=False)
    assert stored.header.timed


def test_wide_parquet_of_mixed_numbers(read):
    frame = pd.DataFrame(np.arange(3300).reshape(3, 1100) + 0.5).rename(columns=str)
    frame["600"], frame["601"] = pd.array([2**24 + 1, None, 3], "Int32"), np.float32(0.25)
    frame.insert(0, "key", 10**18 + np.arange(3))
    stored = read(frame.to_parquet(row_group_size=2))
    pd.testing.assert_frame_equal(stored.frame, frame.set_index("key").astype(float))


def test_true_and_one_stay_apart_in_object_columns(read):
    stored = read(pd.DataFrame({"a": [True, False, None], "b": [1, 0, None]}, dtype=object))
    assert repr([stored.domain(name).states for name in "ab"]) == "[(False, True), (0, 1)]"


def test_a_stray_word_that_pandas_let_through(refusal):
    frame = pd.read_csv(io.StringIO("a,b\n1.5,1\n2.5,0\noops,1\n3.5,0\n"))
    assert "row 2, column 'a' has 'oops'" in refusal(frame)


def test_workbook(read, refusal):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("loads")
    days = pd.date_range("2024-01-01", periods=2).to_pydatetime()
    header = ["day", 101, "b"]
    for row in (["Daily loads"], [], header, [days[0], 1.298, 7], header, [days[1], 2.301, "-"]):
        sheet.append(row)
    data = saved(book.save)
    stored = read(data)
    assert stored.columns == {"101": [1.298, 2.301], "b": [7, None]}
    assert stored.header.timed
    assert stored.report.skipped_lines.first == ["1", "2", "5"]
    assert read(data, sheet=1, decimal=",").columns == stored.columns
    assert "'loads'" in refusal(data, sheet="other")
    sheet["XFD1000000"] = 1
    assert "limit" in refusal(saved(book.save))


def test_numbers_that_a_workbook_holds_as_text(read, refusal):
    frame = pd.DataFrame({"typed": [1.298, 2.5], "text": ["1.298", "987,5"]})
    assert read(saved(frame.to_excel)).columns == {"typed": [1.298, 2.5], "text": [1298, 987.5]}
    assert "thousands=" in refusal(saved(frame[:1].to_excel))
    assert "empty" in refusal(saved(openpyxl.Workbook().save))


@pytest.mark.parametrize(
    "data",
    [
        saved(np.save, ARRAY),
        TYPED.to_parquet(),
        b"".join(table_body(TYPED)),
        gzip.compress(b"a,b\n" + b"1,0\n0,1\n" * 99),
        zipped({"t.csv": "a,b\n1,0\n"}),
        saved(pd.DataFrame(ARRAY).to_excel),
    ],
    ids=["npy", "parquet", "frame", "gzip", "zip", "xlsx"],
)
def test_a_file_that_is_cut_short(refusal, data):
    for size in (20, len(data) // 2, len(data) - 3):
        assert "cut short" in refusal(data[:size])


def test_what_is_no_table(refusal, tmp_path):
    assert "two axes" in refusal(saved(np.save, np.arange(3)))
    assert "object" in refusal(saved(np.save, ARRAY.astype(object)))
    assert "'a' holds lists" in refusal(pd.DataFrame({"a": [[1], [2]]}).to_parquet())
    assert "no data rows" in refusal(pd.DataFrame({"a": []}))
    assert "no variables" in refusal(pd.DataFrame(index=["x", "y"]))
    for data, cause in ((np.arange(3), "1-D"), (tmp_path / "absent.csv", "cannot read")):
        with pytest.raises(InvalidInputError, match=cause):
            table_body(data)


@pytest.mark.parametrize(
    ("limit", "data"),
    [
        ("unpacked_bytes", gzip.compress(b"a,b\n" + b"1,0\n" * 50)),
        ("unpacked_bytes", zipped({"t.csv": "a,b\n" + "1,0\n" * 50})),
        ("variables", "1," * 200),
        ("variables", np.zeros((1, 200))),
        ("rows", "a,b\n" + "1,0\n" * 101),
        ("cells", scipy.sparse.coo_array((11, 10))),
        ("line_bytes", gzip.compress(b"1" * (1 << 22))),
        ("text_bytes", "a,b\nx,y\nx,z\n"),
        ("piece_bytes", saved(pd.DataFrame(ARRAY).to_excel)),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isidentifier() else "",
)
def test_limits(refusal, limit, data):
    assert f"ARBORMIX_LIMITS__{limit.upper()}" in refusal(data, limits=Limits(**{limit: 100}))


def test_text_that_unpacks_without_end_is_stopped_early(refusal):
    data = gzip.compress(b"0," * 999 + b"0\n") + gzip.compress((b"0," * 999 + b"1\n") * 999) * 99
    assert "FOLD_EXPANSION" in refusal(data, limits=Limits(fold_expansion=4))


def test_a_column_of_too_many_states(refusal):
    frame = pd.DataFrame({"a": [0, 1] * 300, "town": [f"town {n // 2}" for n in range(600)]})
    assert "'town' passes the limit of 255 states" in refusal(frame)
