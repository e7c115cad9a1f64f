import re
import tempfile

import numpy as np

from arbormix.cli import main
from arbormix.simulation import simulate_grid


def test_the_made_up_grid_keeps_kirchhoffs_current_law():
    table = simulate_grid(300, 20)
    buses = table.filter(regex="wind|load")
    net = {
        name.split("_")[1]: buses[name] * (1 if name.startswith("wind") else -1) for name in buses
    }
    balance = sum(net.values()) / len(net)
    for name, flow in table.filter(like="flow").items():
        _, start, end = name.split("_")
        net[start], net[end] = net[start] - flow, net[end] + flow
    assert table.shape[1] >= 300
    assert np.std([left - balance for left in net.values()]) < 0.6  # Five meters' errors.


def test_the_demo_tells_its_story_and_leaves_nothing(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("ARBORMIX_DATA_DIR", str(tmp_path / "users"))
    monkeypatch.setenv("ARBORMIX_WORKERS", "1")
    assert main(["demo", "--variables", "60"]) == 0
    out = capsys.readouterr().out
    tree, _, default = map(float, re.findall(r"([\d.]+) MW$", out, re.MULTILINE))
    assert default < tree / 5
    meter, most_surprising = re.search(r"the meter (\w+),.*\n +(\w+)", out).groups()
    assert meter == most_surprising
    assert not list(tmp_path.iterdir())
