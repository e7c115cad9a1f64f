import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.examples import MARKUP, odd_table
from tests.queries.conftest import serve, weather  # noqa: F401

OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MILLISECONDS = 120_000  # A first query may compile its kernels.


@pytest.fixture(scope="module")  # While Playwright runs, no other test could start an event loop.
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("the console's tests need `chromium` on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFF_THE_NETWORK)


@pytest.fixture(scope="module")
def _tab(browser, client):
    """One signed-in tab for all tests, as a new one costs more than most of them do."""
    page = browser.new_page(base_url=client.url, viewport={"width": 1400, "height": 900})
    page.set_default_timeout(PATIENCE_MILLISECONDS)
    page.goto("/#/jobs")
    page.get_by_label("Token").fill(client.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    return page


@pytest.fixture
def page(_tab, client):
    """It fails a test whose page throws, breaks its policy, or puts the token in a URL."""
    faults, urls = [], []

    def logged(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": logged,
        "request": lambda request: urls.append(request.url),
    }
    for event, listener in listeners.items():
        _tab.on(event, listener)
    yield _tab
    for event, listener in listeners.items():
        _tab.remove_listener(event, listener)
    assert not faults
    assert all(url.startswith(f"{client.url}/") and client.token not in url for url in urls)


@pytest.fixture(scope="session")
def odd_dataset(client):
    return client.upload(odd_table(), name=MARKUP)


@pytest.fixture(scope="session")
def odd_model(client, odd_dataset):
    return client.learn(odd_dataset, "chow_liu")


@pytest.fixture(scope="session")
def loads():
    """A random walk across the columns."""
    values = 100 + np.random.default_rng(0).normal(size=(260, 8)).cumsum(axis=1)
    return pd.DataFrame(values).add_prefix("load_")


@pytest.fixture(scope="session")
def load_model(client, loads):
    return client.learn(loads[:200], "chow_liu")
