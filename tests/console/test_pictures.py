"""Plots and notebook views, and the layout that they share with the console."""

import io
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot

import arbormix
from arbormix.answers import Evaluation
from arbormix.pictures.marks import GREEN, figure, fitted, percent, text_width
from arbormix_service.console.layout import arrange
from tests.console.examples import MARKUP, MATHS, STATES, odd_table

HTML_TAGS = {"div", "p", "strong", "table", "tr", "th", "td"}
SVG_TAGS = {"svg", "rect", "path", "text", "title"}


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def texts_of(markup):
    """The text of markup that must be well formed, and hold only the elements of a view."""
    root = ElementTree.fromstring(markup)
    tags = {element.tag.rpartition("}")[2] for element in root.iter()}
    assert tags <= HTML_TAGS | SVG_TAGS
    return list(root.itertext())


@pytest.mark.parametrize("seed", range(20))
def test_no_two_nodes_overlap_and_no_two_branches_cross(seed):
    rng = np.random.default_rng(seed)
    parents = [None, None, *(int(rng.integers(node)) for node in range(2, 40))]
    heights = rng.uniform(40, 160, 40)
    columns, middles = zip(*arrange(parents, heights), strict=True)
    assert min(middles - heights / 2) == pytest.approx(0)
    for one, other in combinations(range(40), 2):
        if columns[one] == columns[other]:
            gap = middles[one] - middles[other]
            assert abs(gap) >= (heights[one] + heights[other]) / 2 - 1e-9
            if parents[one] is not None:
                assert columns[one] == columns[parents[one]] + 1
                assert gap * (middles[parents[one]] - middles[parents[other]]) >= 0


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (1234.56, 0, "1,235"),
        (-0.012345, 0, "−0.01235"),
        (50.01234, 0.004, "50.0123"),
        (0.0, np.inf, "0.000"),
        (-1e-9, 0.5, "0.00"),
        (2.5e12, 3e10, "2.500e+12"),
        (-3e-11, 1e-11, "−3.0e-11"),
    ],
)
def test_figures_show_the_digits_that_matter(value, spread, text):
    assert figure(value, spread) == text


def test_only_a_certainty_looks_like_one():
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == ["0%", "<1%", "50%", ">99%", "100%"]


def test_a_long_name_keeps_its_ends():
    shown = fitted("flow_" + "x" * 100_000 + "_17", 120, 12)
    assert (shown[:5], shown[-3:]) == ("flow_", "_17")
    assert text_width(shown, 12) <= 120


def test_bars_are_as_long_as_their_probabilities(weather):
    picture = weather.neighbourhood("sky", {"wet": True}, size=1).picture
    clear, cloudy = (mark for mark in picture.marks if mark.shape == "box" and mark.fill == GREEN)
    assert cloudy.width / clear.width == pytest.approx(6)


def test_a_plot_has_the_text_of_the_notebook_view_and_no_maths(odd_model):
    evidence = {MATHS: STATES[0]}
    drawn = odd_model.plot(MARKUP, evidence)
    drawn.savefig(io.BytesIO())  # Were they read as maths, the names would raise here.
    plotted = [text.get_text() for text in drawn.axes[0].texts]
    assert {MATHS, *STATES, r"</text>\x01"} <= set(plotted)
    assert (
        texts_of(odd_model.neighbourhood(MARKUP, evidence)._repr_svg_())[: len(plotted)] == plotted
    )
    assert all(drawn.bbox.contains(*text.get_window_extent().max) for text in drawn.axes[0].texts)


def test_notebook_views_show_names_as_text(odd_dataset, odd_model):
    assert {f"Dataset {MARKUP}", MATHS, *STATES} <= set(texts_of(odd_dataset._repr_html_()))
    assert {MARKUP, MATHS, *STATES} <= set(texts_of(odd_model._repr_html_()))
    scores = odd_model.evaluate(odd_table()).scores
    shown = texts_of(Evaluation(scores.rename({"independent": "<hr>"}), MARKUP, 200)._repr_html_())
    assert {"<hr>", MARKUP, f"{scores.imputation_accuracy['model']:.1%}"} <= set(shown)


def test_an_evaluation_is_plotted_without_the_measures_that_do_not_apply(load_model, loads):
    evaluation = load_model.evaluate(loads[200:])
    texts = [text.get_text() for text in evaluation.plot().axes[0].texts]
    for name, n_measures in evaluation.scores.count(axis=1).items():
        assert texts.count(name) == n_measures


def test_a_closed_client_leaves_notebooks_the_plain_text(client, odd_dataset, odd_model):
    with arbormix.Client(client.url, client.token) as other:
        dataset, model = other.dataset(odd_dataset.id), other.model(odd_model.id)
    assert (dataset._repr_html_(), model._repr_html_()) == (None, None)


def test_matplotlib_is_needed_only_to_plot():
    code = """
import sys
sys.modules["matplotlib"] = None
import arbormix.client, arbormix.answers, pandas
evaluation = arbormix.answers.Evaluation(pandas.DataFrame({"rmse": {"model": 1.0}}), "", 1)
print(evaluation._repr_html_())
evaluation.plot()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "<svg" in done.stdout
    assert "plots need matplotlib" in done.stderr
