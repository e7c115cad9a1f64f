"""Each page's Python examples, and then its shell examples, run as a reader would run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page, "python") or examples(page, "sh")],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, client, data_dir, tmp_path):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "ARBORMIX_DATA_DIR": str(data_dir),
        "ARBORMIX_URL": client.url,
        "ARBORMIX_TOKEN": client.token,
    }

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-2000:]
        assert '"type":"about:blank"' not in done.stdout

    run(sys.executable, "-c", examples(page, "python"))
    environment["MODEL"] = next((model.id for model in reversed(client.models())), "")
    run("bash", "-euo", "pipefail", "-c", examples(page, "sh"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings
            ]
