"""Kinds, states, bins and weights."""

import numpy as np
import pandas as pd
import pytest

from arbormix_worker.storage.datasets import read_table

RANDOM = np.random.default_rng(0)
CODES, NUMBERS = RANDOM.integers(0, 3, (3, 100)), RANDOM.normal(size=(3, 100))


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([3, 1, 7], "discrete"),
        ([100, 200, 300] * 5, "discrete"),
        ([*range(32)] * 3, "discrete"),
        ([*range(33)] * 3, "continuous"),
        ([812, 790, 805, 812], "continuous"),
        ([0.5, 1.0] * 9, "continuous"),
        ([True, False], "discrete"),
        (["a", "b"], "discrete"),
    ],
)
def test_the_kind_of_a_column(read, values, kind):
    assert read(pd.DataFrame({"x": values})).header.kind == kind


def test_one_age_column_among_genotypes_is_binned(read):
    age = RANDOM.uniform(20, 80, 100)
    stored = read(pd.DataFrame({"age": age, "a": CODES[0], "b": CODES[1] // 2}), bins=5)
    domain = stored.domain("age")
    codes = read_table(stored.header).values[0]
    assert np.array_equal(codes, pd.qcut(age, 5).codes)
    assert np.array_equal(codes, np.searchsorted(domain.cuts, age, side="right"))
    assert np.array_equal(np.searchsorted(domain.cuts, domain.states, side="right"), range(5))
    assert stored.report.binned_columns.first == ["age"]


def test_bins_never_split_equal_values(read):
    solar = np.concatenate([np.zeros(80), np.arange(20) + 0.5])
    stored = read(pd.DataFrame({"solar": solar, "flat": 0.5}), kind="discrete")
    assert np.bincount(read_table(stored.header).values[0]).tolist() == [80, 20]
    assert stored.domain("flat").states == (0.5,)


def test_a_continuous_table_takes_codes_and_booleans_but_no_text(read, refusal):
    frame = pd.DataFrame(NUMBERS.T, columns=list("abc")).assign(on=CODES[0] > 0, area="FI")
    stored = read(frame)
    assert stored.frame["on"].tolist() == frame["on"].tolist()
    assert stored.report.dropped_columns.first == ["area"]
    frame["area"] = ["FI", "SE"] * 50
    assert all(word in refusal(frame) for word in ("'area'", "drop=", 'kind="discrete"'))
    assert read(frame, kind="discrete").domain("area").states == ("FI", "SE")


def test_an_infinite_value_is_refused_with_its_place(refusal):
    values = NUMBERS.T.copy()
    values[41, 2] = np.inf
    assert "row 41, column '2' is infinite" in refusal(values)


@pytest.mark.parametrize(("top", "states"), [(1, (0, 1)), (2, (0, 1, 2))])
def test_binary_and_genotype_tables_share_their_states(read, top, states):
    stored = read(pd.DataFrame({"a": [0, top], "b": [1, 1], "empty": [np.nan] * 2}))
    assert [domain.states for domain in stored.variables.domains] == [states]


def test_a_boolean_column_has_both_states_even_if_it_shows_one(read):
    frame = pd.DataFrame({"off": False, "on": True, "both": [True, False], "sky": ["a", "b"]})
    for stored in (read(frame), read(frame.to_csv(index=False))):
        assert {repr(stored.domain(name).states) for name in frame.columns[:3]} == {"(False, True)"}
        assert stored.columns == frame.to_dict("list")


def test_constant_and_empty_columns_keep_their_place(read):
    stored = read("a,b,c,d\nx,7,,1\ny,7,,NA\nx,7,,5\n")
    assert stored.variables.n_states.tolist() == [2, 1, 1, 2]
    assert stored.columns["c"] == [None] * 3
    assert stored.report.constant_columns.first == ["b"]
    assert stored.report.empty_columns.first == ["c"]


def test_declared_states(read, refusal):
    frame = pd.DataFrame({"a": [0, 1], "b": [1, 1]})
    assert read(frame, states=[2, 1, 0]).domain("b").states == (2, 1, 0)
    assert read(frame, states=[2, 1, 0]).columns == frame.to_dict("list")
    assert read(frame, states={"a": range(4)}).variables.n_states.tolist() == [4, 2]
    assert "row 0, column 'a' has 0" in refusal(frame, states=[1, 2])
    assert "'z'" in refusal(frame, states={"z": [0, 1]})
    assert "distinct" in refusal(frame, states=[0, 1, 1])
    assert "255 states" in refusal(frame, states=range(300))


def test_a_common_word_among_codes_is_a_state(read):
    assert read("rooms,b\n" + "1,0\n2,1\n3+,1\n" * 4).domain("rooms").states == ("1", "2", "3+")


def test_states_that_differ_only_in_spelling_are_noted(read):
    notes = read("a,b\nyes,1\nno,0\nYes,1\nno,1\n").report.notes
    assert "'Yes', 'yes'" in notes[0]


def test_a_number_that_may_mean_a_gap_is_noted(read):
    assert "missing=-999" in read("a,b\n1.5,-999\n2.5,3.5\n").report.notes[0]


@pytest.mark.parametrize("others", [CODES, NUMBERS], ids=["discrete", "continuous"])
def test_whole_numbers_that_floats_would_merge_are_refused(read, refusal, others):
    frame = pd.DataFrame(others.T).assign(account=2**53 + CODES[0])
    for data in (frame, frame.rename(columns="v{}".format).to_csv(index=False)):
        assert "account' has whole numbers of 2**53" in refusal(data)
    assert read(frame.assign(account=NUMBERS[0] * 1e20)).header.n_variables == 4


def test_weights(read, refusal):
    frame = pd.DataFrame({"w": [2, 0.5, 0], "a": [0, 1, 1]})
    for stored in (read(frame, weights="w"), read(frame[["a"]], weights=frame["w"])):
        assert list(stored.frame) == ["a"]
        assert read_table(stored.header).weights.tolist() == [2, 0.5, 0]
    assert "2 weights for 3 rows" in refusal(frame, weights=[1, 2])
    assert "row 1, column 'w'" in refusal(frame.assign(w=[1, -1, 1]), weights="w")
    assert "weight 2" in refusal(frame, weights=[1, 1, np.nan])
    assert "are 0" in refusal(frame, weights=[0, 0, 0])
    assert "mean of 1" in refusal(frame, weights=[0.5, 0.25, 0.25])
