"""The console, as a user meets it in Chromium."""

import re

from playwright.sync_api import expect
from scipy import sparse

from tests.console.examples import MARKUP, NAMES, STATES, odd_table
from tests.service.tables import chain


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose_file(page, name, table):
    file = {"name": name, "mimeType": "text/csv", "buffer": table.encode()}
    page.locator("[type=file]").set_input_files(file)


def open_model(page, model, tab="tree"):
    page.goto(f"/#/models/{model.id}/{tab}")
    expect(page.get_by_text(f"Model {model.id}")).to_be_visible()
    expect(page.locator(".tabs [aria-current]")).to_have_text(re.compile(tab, re.I))


def find(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def expect_picture(page, picture):
    texts = [mark.text for mark in picture.marks if mark.shape == "text"]
    expect(page.locator(".picture text")).to_have_text(texts)


def test_nothing_is_shown_without_the_token(browser, client, odd_dataset):
    with browser.new_context(base_url=client.url) as context:
        page = context.new_page()
        page.goto(f"/#/datasets/{odd_dataset.id}")
        for wrong in ("wrong", "東京"):
            page.get_by_label("Token").fill(wrong)
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_have_text("That is not the service's token.")
        page.get_by_label("Token").fill(client.token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
        assert client.token not in page.url + page.content() + str(context.storage_state())
        button(page, "Sign out").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_from_a_file_to_a_model(page, client):
    page.goto("/#/datasets")
    choose_file(page, "empty.csv", "a,b\n")
    button(page, "Upload").click()
    expect(page.get_by_role("alert")).to_contain_text("rows")
    choose_file(page, "days.csv", "rain;wet;x;y\n" + "yes;yes;1;1\nno;no;0;1\nno;yes;0;0\n" * 9)
    page.get_by_text("Options", exact=True).click()
    page.get_by_label(re.compile("^drop")).fill("x\ny")
    button(page, "Upload").click()
    expect(page.locator("dl")).to_contain_text("27 rows x 2 discrete variables")
    expect(page.locator("dl")).to_contain_text("delimiter=';'")
    expect(page.locator(".preview tr").nth(3).locator("td")).to_have_text(["2", "no", "yes"])

    method = page.get_by_label(re.compile("^Method"))
    assert "factor_tree" not in method.locator("option").all_inner_texts()
    method.select_option("bagged")
    page.get_by_text("Options", exact=True).click()
    page.get_by_label(re.compile("^trees")).fill("0")
    button(page, "Start").click()
    expect(page.get_by_role("alert")).to_contain_text("trees")
    page.get_by_label(re.compile("^trees")).fill("3")
    page.get_by_label(re.compile("^seed")).fill(str(2**62 + 1))
    button(page, "Start").click()
    page.get_by_role("link", name="Open the model").click()
    expect(page.locator(".card")).to_have_text(["rain", "wet"])
    model = client.model(page.url.rsplit("/", 1)[1])
    assert (model.info["trees"], model.info["seed"]) == (3, 2**62 + 1)

    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
    assert model.id not in [each.id for each in client.models()]


def test_a_job_shows_its_time_left_and_can_be_cancelled(page, client):
    job = client.submit(chain(200, 4000), "bagged", trees=2000)
    try:
        page.goto(f"/#/jobs/{job.id}")
        expect(page.get_by_role("status")).to_contain_text(re.compile(r"\d+%, \d.* left"))
        button(page, "Cancel").click()
        expect(page.locator(".badge")).to_have_text("cancelled")
        expect(button(page, "Cancel")).to_be_hidden()
        assert job.state == "cancelled"
    finally:
        job.cancel()


def test_evidence_moves_the_bars(page, weather):
    open_model(page, weather)
    button(page, "wet = True: 0.42").click()
    expect(button(page, "sky = cloudy: 0.8571")).to_be_visible()  # 0.4 × 0.9 / 0.42
    expect_picture(page, weather.neighbourhood(evidence={"wet": True}).picture)

    find(page, "mm")
    page.get_by_role("spinbutton").fill("0.1")
    button(page, "Set").click()
    expect(page.get_by_role("alert")).to_contain_text("probability zero")
    expect(page.locator(".chips .name")).to_have_text(["wet = True"])

    button(page, "Remove wet").click()
    expect(button(page, "sky = cloudy: 0.4")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_reading_narrows_the_intervals(page, load_model):
    open_model(page, load_model)
    find(page, "LOAD_0")
    expect(page.locator("aside h2").first).to_have_text("load_0")
    page.get_by_role("spinbutton").fill("102.5")
    page.keyboard.press("Enter")
    expect_picture(page, load_model.neighbourhood("load_0", {"load_0": 102.5}).picture)
    button(page, "Pin in view").click()
    find(page, "load_7")
    both = load_model.neighbourhood(["load_0", "load_7"], {"load_0": 102.5})
    expect_picture(page, both.picture)
    page.go_back()
    expect_picture(page, load_model.neighbourhood("load_0", {"load_0": 102.5}).picture)


def test_the_back_test_is_that_of_the_client(page, load_model, loads):
    expected = load_model.evaluate(loads[200:])
    open_model(page, load_model, "back-test")
    choose_file(page, "later.csv", loads[200:].to_csv(index=False))
    button(page, "Evaluate").click()
    expect(page.get_by_text(expected.summary)).to_be_visible()
    for name in expected.scores.index:
        expect(page.locator(".picture")).to_contain_text(f"{name}{expected.scores.rmse[name]:#.4g}")


def test_names_stay_text(page, odd_dataset, odd_model):
    def expect_only_text():
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main :is(img, hr)").count() == 0

    for section in ("datasets", "jobs", "models"):
        page.goto(f"/#/{section}")
        expect(page.get_by_role("heading", level=1)).to_have_text(section.title())
        expect_only_text()
    page.goto(f"/#/datasets/{odd_dataset.id}")
    expect(page.locator(".preview th")).to_have_text(["", *odd_dataset.variables])
    expect_only_text()

    open_model(page, odd_model)
    for number, name in enumerate(NAMES[:4], 1):
        page.get_by_role("searchbox").fill(name[:4])
        page.locator(".results").get_by_text(name).click()
        expect(page.locator("aside h2").first).to_have_text(name)
        page.locator("#value").select_option(index=1)
        expect(page.locator(".chips li")).to_have_count(number)
    evidence = dict.fromkeys(NAMES[:4], min(STATES))
    expect_picture(page, odd_model.neighbourhood(NAMES[3], evidence).picture)
    expect_only_text()
    page.reload()
    expect(page.locator("aside h2").first).to_have_text(NAMES[3])

    open_model(page, odd_model, "back-test")
    choose_file(page, "rows.csv", odd_table().replace(STATES[1], MARKUP).to_csv(index=False))
    button(page, "Evaluate").click()
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    expect_only_text()


def test_a_wide_model_is_browsed_through_small_replies(page, client):
    precision = sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(100_000,) * 2)
    model = client.upload_gaussian(precision)
    page.evaluate("performance.clearResourceTimings()")
    open_model(page, model)
    page.get_by_role("searchbox").fill("777")
    matches = sum("777" in str(number) for number in range(100_000))
    expect(page.locator(".results")).to_contain_text(f"and {matches - 12} more")
    page.keyboard.press("Enter")
    expect(page.locator(".card").first).to_have_text("777")
    assert sorted(page.locator(".card").all_text_contents()) == list(map(str, range(773, 782)))
    sizes = page.evaluate("performance.getEntriesByType('resource').map(r => r.decodedBodySize)")
    assert 0 < sum(sizes) < 100_000
    model.delete()


def test_the_api_page_lists_every_route(page, http):
    paths = http.get("/openapi.json").json()["paths"]
    page.goto("/#/api")
    expect(page.get_by_role("heading", name="REST API")).to_be_visible()
    listed = page.locator("summary:has(.badge)").all_text_contents()
    assert set(listed) == {method.upper() + path for path in paths for method in paths[path]}


def test_an_unknown_id_or_variable_is_explained(page, weather):
    page.goto("/#/models/nothing")
    expect(page.get_by_role("alert")).to_contain_text("nothing")
    page.goto(f"/#/models/{weather.id}/tree?around=fog")
    expect(page.get_by_role("alert")).to_contain_text("no variable 'fog'")
    find(page, "cars")
    expect(page.locator(".card").first).to_have_text("cars")
