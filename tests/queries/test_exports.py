import json
import zipfile

import networkx as nx
import numpy as np
import pyagrum as gum
import pytest

from arbormix.errors import InvalidInputError
from tests.models.reference import KINDS
from tests.queries.examples import FAIR, alike, built, copy_of, random_model

ODD_NAMES = ["0", "_0", "table", "zone é", "zone ü", 'a" { ; // \n <b>&', "", "bell\x07"]


def read_uai(path):
    """Each variable's scope and table, straight from the format's definition."""
    kind, *words = path.read_text().split()
    assert kind == "BAYES"
    numbers = map(float, words)

    def counted():
        return np.array([next(numbers) for _ in range(int(next(numbers)))])

    n_states = counted().astype(int)
    scopes = [counted().astype(int) for _ in range(int(next(numbers)))]
    return [(scope, counted().reshape(n_states[scope])) for scope in scopes]


def read_bif(path):
    network = gum.loadBN(str(path))
    tables = [network.cpt(f"v{variable}") for variable in range(network.size())]
    return [(np.array([int(name[1:]) for name in t.names[::-1]]), t.toarray()) for t in tables]


@pytest.mark.parametrize("suffix", ["bif", "uai"])
def test_pyagrum_gives_the_same_posteriors(serve, tmp_path, suffix):
    rng = np.random.default_rng(0)
    sizes, parents = [3, 2, 4, 2, 3], [(), (0,), (0,), (2,), (2,)]
    families = [
        (above, rng.dirichlet(np.ones(size), [sizes[parent] for parent in above]))
        for size, above in zip(sizes, parents, strict=True)
    ]
    model = serve(built({f"v{v}": "abcd"[:size] for v, size in enumerate(sizes)}, families))
    inference = gum.LazyPropagation(gum.loadBN(str(model.export(tmp_path / f"tree.{suffix}"))))
    inference.setEvidence({"v4": "c", "v1": "a"} if suffix == "bif" else {4: 2, 1: 0})
    expected = np.concatenate([inference.posterior(node).toarray() for node in range(5)])
    found = model.marginals({"v4": "c", "v1": "a"}).probability
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("suffix", "read"), [("bif", read_bif), ("uai", read_uai)])
def test_the_files_of_a_mixture_multiply_out_to_it(serve, tmp_path, kind, suffix, read):
    model, joint = random_model(np.random.default_rng(7), kind)
    with zipfile.ZipFile(serve(model).export(tmp_path / f"all.{suffix}.zip")) as archive:
        archive.extractall(tmp_path)
    mixture = json.loads((tmp_path / "mixture.json").read_text())
    blocks, states = mixture["blocks"] or [0] * joint.ndim, np.indices(joint.shape)
    terms = np.ones((max(blocks) + 1, len(mixture["files"]), *joint.shape))
    for tree, file in enumerate(mixture["files"]):
        for scope, table in read(tmp_path / file):
            terms[blocks[scope[-1]], tree] *= table[tuple(states[scope])]
    found = np.tensordot(mixture["weights"], terms, (0, 1)).prod(axis=0)
    np.testing.assert_allclose(found, joint, rtol=1e-5)


def test_one_file_of_a_mixture_says_that_it_is_one_tree(serve, tmp_path):
    model = serve(built(alike(1), [((), [0.1, 0.9])], [((), [0.7, 0.3])], weights=(0.5, 0.5)))
    with pytest.warns(UserWarning, match=r"first of the model's 2 trees.*\.uai\.zip"):
        assert read_uai(model.export(tmp_path / "a.uai"))[0][1] == pytest.approx([0.1, 0.9])
    assert read_uai(model.export(tmp_path / "a.uai", tree=1))[0][1] == pytest.approx([0.7, 0.3])


def test_odd_names_and_states_stay_text(serve, tmp_path):
    states = {name: ["1.5 kV", "1.5_kV"] for name in ODD_NAMES} | {"constant": [0.5]}
    model = serve(built(states, [FAIR, *[copy_of(0, 0.9)] * 7, ((0,), [[1], [1]])]))

    network = gum.loadBN(str(model.export(tmp_path / "odd.bif")))
    assert (network.size(), network.sizeArcs()) == (9, 8)
    comments = [line for line in (tmp_path / "odd.bif").read_text().splitlines() if " is [" in line]
    originals = dict(line.removeprefix("// ").split(" is ", 1) for line in comments)
    spelled = [json.loads(originals[network.variable(node).name()]) for node in range(9)]
    assert dict(spelled) == states

    graph = nx.read_graphml(model.export(tmp_path / "odd.graphml"))
    assert list(graph) == [*ODD_NAMES[:-1], r"bell\x07", "constant"]
    information = np.log(2) + 0.9 * np.log(0.9) + 0.1 * np.log(0.1)
    assert graph["0"]["table"] == {"weight": pytest.approx(information), "support": 1}


@pytest.mark.parametrize(
    ("name", "tree", "named"),
    [("a.txt", None, "graphml"), ("a.bif", 1, "tree"), ("a.zip", 0, "every tree")],
)
def test_a_refused_export_leaves_the_old_file(weather, tmp_path, name, tree, named):
    (tmp_path / name).write_text("old")
    with pytest.raises(InvalidInputError, match=named):
        weather.export(tmp_path / name, tree=tree)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
