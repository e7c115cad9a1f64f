import itertools

import numpy as np
import pytest
from scipy.stats import chi2

from arbormix_worker.pairs.blocks import block_of
from arbormix_worker.pairs.forests import Edges, orient, spanning_forest
from arbormix_worker.pairs.merging import collect, empty_share, floors_of, merge, summarise
from arbormix_worker.pairs.products import as_columns, as_rows, rough_error, rough_products
from arbormix_worker.pairs.scan import Tile, scan_tile
from arbormix_worker.pairs.sieve import Wanted
from arbormix_worker.table import Table

from .reference import awkward_floats, awkward_table, dense_weights, heaviest_forest_weight


def scorer_of(table, ranges=None):
    which = np.concatenate(ranges or [range(table.n_variables)])
    n_states = None if table.n_states is None else table.n_states[which]
    return block_of(Table(table.values[which], n_states)).scorer(table.weights)


def scan(table, wanted, block_size):
    n = table.n_variables
    blocks = [range(start, min(n, start + block_size)) for start in range(0, n, block_size)]
    shares, floors = [empty_share(block, n, wanted.neighbours) for block in blocks], None
    for offset in range(len(blocks)):
        tiles = map(Tile, blocks, blocks[offset:])
        found = [scan_tile(scorer_of(table, tile.ranges), tile, wanted, floors) for tile in tiles]
        shares = [merge(share, found) for share in shares]
        floors = floors_of([summarise(share) for share in shares])
    return collect(shares)


def as_set(edges):
    return set(zip(*(part.tolist() for part in edges), strict=True))


def all_pairs(table):
    first, second = (side.astype(np.int32) for side in np.triu_indices(table.n_variables, 1))
    return Edges(first, second, scorer_of(table).score(first, second))


CASES = list(itertools.product([False, True], [None, "small", "large", "real"]))


@pytest.mark.parametrize(("gaps", "weights"), CASES)
@pytest.mark.parametrize("make", [awkward_table, awkward_floats])
def test_weights_match_the_dense_reference(make, gaps, weights):
    table = make(1, 40, 131, gaps=gaps, weights=weights)
    first, second, weight = all_pairs(table)
    np.testing.assert_allclose(weight, dense_weights(table)[first, second], rtol=1e-5, atol=1e-5)
    np.testing.assert_array_equal(weight, scorer_of(table).score(second, first))


@pytest.mark.parametrize("seed", range(24))
def test_tree_weight_matches_the_dense_reference(seed):
    rng = np.random.default_rng(seed)
    gaps, weights = CASES[seed % len(CASES)]
    n_variables, n_rows = rng.integers(1, 140), rng.choice([1, 2, 7, 63, 64, 65, 200, 700])
    table = awkward_table(seed, n_variables, n_rows, rng.choice([2, 3, 6]), gaps, weights)
    found = scan(table, Wanted(), rng.integers(15, 70))
    expected = heaviest_forest_weight(dense_weights(table))
    assert found.forest.weight.sum() == pytest.approx(expected, rel=1e-6, abs=1e-5)


@pytest.mark.parametrize(("gaps", "weights"), CASES)
@pytest.mark.parametrize(
    "make",
    [awkward_floats, awkward_table, lambda *shape, **rest: awkward_table(*shape, 2, **rest)],
    ids=["continuous", "mixed", "binary"],
)
def test_the_sieve_loses_nothing_at_any_block_size(make, gaps, weights):
    table = make(2, 777, 150 if gaps else 601, gaps=gaps, weights=weights)
    edges, n_seen = all_pairs(table), scorer_of(table).n_seen
    freedom = np.maximum(1, (n_seen[edges.first] - 1) * (n_seen[edges.second] - 1))
    critical = chi2.isf(0.05, np.arange(freedom.max() + 1))[freedom] / 2
    first, second, weight = edges.take(edges.weight > critical)
    both_ways = Edges(np.append(first, second), np.append(second, first), np.tile(weight, 2))
    ranked = both_ways.take(np.lexsort((both_ways.second, -both_ways.weight, both_ways.first)))
    rank = np.arange(len(ranked.first)) - np.searchsorted(ranked.first, ranked.first)
    for block_size in (777, 300, 101):
        found = scan(table, Wanted(neighbours=3, alpha=0.05), block_size)
        assert as_set(found.forest) == as_set(spanning_forest(edges, 777))
        assert as_set(found.neighbours) == as_set(ranked.take(rank < 3))
    assert as_set(scan(table, Wanted(), 260).forest) == as_set(found.forest)


def test_a_penalty_is_paid_for_each_degree_of_freedom():
    table = awkward_table(3, 90, 200)
    freedom = np.array([len(set(column)) - 1 for column in table.values])
    expected = heaviest_forest_weight(dense_weights(table) - 2.5 * np.outer(freedom, freedom))
    assert scan(table, Wanted(penalty=2.5), 40).forest.weight.sum() == pytest.approx(expected)


def test_a_table_of_copies_overflows_no_buffer():
    table = Table(np.tile(np.arange(70, dtype=np.uint8) % 2, (1500, 1)), np.full(1500, 2, np.int32))
    forest = scan(table, Wanted(), 1500).forest
    assert as_set(forest[:2]) == {(0, variable) for variable in range(1, 1500)}


def test_a_few_variables_with_very_many_states():
    table = awkward_table(4, 60, 900, most_states=3)
    table.values[[7, 31]] = (table.values[[8, 30]] + np.arange(900) % 80 * 3).astype(np.uint8)
    table.n_states[[7, 31]] = 255
    expected = spanning_forest(all_pairs(table), 60)
    assert as_set(scan(table, Wanted(), 25).forest) == as_set(expected)


@pytest.mark.parametrize("seed", range(5))
def test_forest_is_kruskals_under_ties_and_orients_children_first(seed):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(list(itertools.combinations(range(50), 2)))[: 30 * 3**seed]
    edges = Edges(*pairs.T.astype(np.int32, order="C"), rng.integers(0, 4, len(pairs)) * 1.0)
    tree_of, expected = np.arange(50), set()
    for first, second, weight in sorted(as_set(edges), key=lambda edge: (-edge[2], *edge)):
        if weight > 0 and tree_of[first] != tree_of[second]:
            tree_of[tree_of == tree_of[first]] = tree_of[second]
            expected.add((first, second, weight))
    forest = spanning_forest(edges, 50)
    assert as_set(forest) == expected

    parents, elimination = orient(forest, 50)
    linked = {tuple(sorted(edge)) for edge in enumerate(parents[:, 0].tolist()) if edge[1] >= 0}
    assert linked == {edge[:2] for edge in expected}
    spanning, place = orient(forest, 50, span=True).parents[1:, 0], np.argsort(elimination)
    assert (spanning >= 0).all()
    assert (place[1:] < place[spanning]).all()


@pytest.mark.parametrize("length", [1, 2, 7, 512, 5001])
def test_rough_products_keep_within_their_error(length):
    rng = np.random.default_rng(length)
    vectors = np.vstack(
        [rng.normal(size=(40, length)), np.ones((1, length)), -np.eye(2, length)[:1]]
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    chosen = rng.permutation(len(vectors)).astype(np.int32)
    found = rough_products(as_rows(vectors, chosen[:-1]), as_columns(vectors, chosen))
    expected = vectors[chosen[:-1]] @ vectors[chosen].T
    np.testing.assert_allclose(found[:41, :42], expected, rtol=0, atol=rough_error(length))
