"""Each page's main flow in headless Chromium. Any script error or blocked resource fails a test."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from expander.admin.app import admin_app
from tests.support.console import MARKUP, ROOT, served
from tests.support.needs import lacking

PATIENCE = 300_000  # milliseconds; a first run compiles the kernels


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        lacking("no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path,
            args=["--disable-background-networking"],
            chromium_sandbox=os.getuid() != 0,
        )


@pytest.fixture
def page(browser, home, token):
    with served(admin_app(home)) as url, browser.new_context(base_url=url + ROOT) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        problems = []
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(f"?token={token}")
        yield page
    assert [problem for problem in problems if not re.search("status of 40[01]", problem)] == []


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def test_signing_in_by_hand(page, token):
    page.context.clear_cookies()
    page.reload()
    assert page.locator("form [autocomplete=username]").input_value() == "admin"
    page.get_by_label("Admin token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Search")).to_be_visible()
    assert token not in page.url


def test_search_and_block_a_term_by_keyboard_alone(page):
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("nasal spray\n")
    expect(page.get_by_label("Plain results").get_by_role("listitem")).to_have_count(10)
    expect(page.get_by_label("Expanded results")).to_contain_text("up from")
    focused = page.locator(":focus")
    for _ in range(11):  # the skip link, six pages, three controls, and the first term
        page.keyboard.press("Tab")
    term = focused.get_attribute("value")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text(f"Blocked “{term}”")
    expect(page.get_by_role("searchbox")).to_have_value("nasal spray")
    expect(page.get_by_label(f"Block {term}", exact=True)).to_have_count(0)


def test_the_text_of_records_and_of_users_stays_text(page):
    page.get_by_role("searchbox").fill(f'zebrafish "> {MARKUP}')
    press(page, "Compare")
    expect(page.get_by_label("Plain results")).to_contain_text(MARKUP)
    expect(page.locator("#injected")).to_have_count(0)
    page.goto("strategy")
    page.locator("#query").fill(f"</textarea>{MARKUP}")
    press(page, "Score")
    expect(page.get_by_role("alert")).to_contain_text("^")
    expect(page.locator("#injected")).to_have_count(0)


def test_clusters(page):
    press(page, "Clusters", "link")
    link = page.get_by_role("article").get_by_role("link").first
    word = link.inner_text()
    link.click()
    expect(page.get_by_role("searchbox")).to_have_value(word)
    expect(page.get_by_role("article").first).to_contain_text("Cohesion")
    expect(page.get_by_label("Sample records").first.get_by_role("listitem")).to_have_count(3)


def test_headings(page):
    press(page, "Headings", "link")
    page.get_by_role("searchbox").fill("sumatriptan")
    press(page, "Find")
    expect(page.get_by_role("article").first).to_contain_text(re.compile(r"Precision\s*\d+%"))
    press(page, "Edit as a strategy", "link")
    expect(page.locator("#query")).to_have_value(re.compile("sumatriptan"))


def test_rules(page):
    press(page, "Rules", "link")
    page.get_by_label("One word").fill("oral")
    page.get_by_label("The other").fill("nasal")
    press(page, "Keep apart")
    expect(page.get_by_role("listitem")).to_contain_text("nasal / oral")
    press(page, "Remove the rule for nasal and oral")
    expect(page.get_by_role("listitem")).to_have_count(0)


def test_retrain_evaluate_promote_and_roll_back(page, included, tmp_path):
    (tmp_path / "topics.tsv").write_text("1\toral triptans against placebo\n")
    (tmp_path / "qrels.txt").write_text("".join(f"1 0 {id} 1\n" for id in included))
    press(page, "Models", "link")
    page.get_by_label("Seed").fill("7")
    page.get_by_label("Topics").set_input_files(tmp_path / "topics.tsv")
    page.get_by_label("Judgments").set_input_files(tmp_path / "qrels.txt")
    press(page, "Start training")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_text(re.compile("Trained v2|Training failed")).wait_for()
    expect(page.get_by_label("Convergence of the clusters")).to_be_visible()
    press(page, "See its evaluation and diff", "link")
    expect(page.get_by_role("row", name="This model")).to_contain_text(re.compile(r"0\.\d{3}"))
    expect(page.get_by_role("heading", name="Diff from v1")).to_be_visible()
    press(page, "Promote v2")
    expect(page.get_by_role("row", name="serving")).to_contain_text("v2")
    press(page, "Roll back to v1")
    expect(page.get_by_role("row", name="serving")).to_contain_text("v1")


def test_cancel_a_training(page):
    page.goto("models")
    page.get_by_label("Cluster preset").select_option("paper")
    page.get_by_label("Generations").fill("1000000")
    press(page, "Start training")
    press(page, "Cancel")
    page.get_by_text("Training was cancelled").wait_for()
    expect(page.get_by_role("button", name="Start training")).to_be_enabled()


def test_learn_choose_ban_edit_export_and_save_a_strategy(page, included):
    press(page, "Strategy", "link")
    page.get_by_label("Record ids").fill("\n".join([*included, included[0], "999", "markup"]))
    press(page, "Learn strategies")
    for note in ("Not in this collection (1)", "Listed more than once (1)", "Without MeSH"):
        expect(page.get_by_text(note)).to_be_visible()
    expect(page.get_by_role("term").first).to_have_text("Expected recall")

    query = page.locator("#query")
    press(page, "Sensitive", "link")
    sensitive = query.input_value()
    page.get_by_label("Each point is a strategy").get_by_role("link").first.press("Enter")
    expect(query).not_to_have_value(sensitive)

    query.fill("placebo AND (oral OR tablet)")
    press(page, "Rescore")
    expect(page.get_by_text("not cross-validated")).to_be_visible()
    expect(page.get_by_text("lost by block 2").first).to_be_attached()
    with page.expect_download() as download:
        press(page, "Hits as RIS", "link")
    assert download.value.path().read_text().startswith("TY  - ")

    page.get_by_label("Use it in searches").fill("pill trials")
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("Model v2 now serves")
    press(page, "Ban placebo")
    expect(page.get_by_text("banned: placebo")).to_be_visible()
    expect(query).not_to_have_value(re.compile("placebo"))


def test_a_mistake_loses_nothing_that_was_typed(page, included):
    page.goto("strategy")
    page.get_by_label("Record ids").fill("\n".join(included))
    page.get_by_label("Require").fill("aura AND")
    page.get_by_label("Use MeSH headings").uncheck()
    press(page, "Learn strategies")
    expect(page.get_by_role("alert")).to_contain_text("^")
    expect(page.get_by_label("Record ids")).to_have_value("\n".join(included))
    expect(page.get_by_label("Use MeSH headings")).not_to_be_checked()


def test_no_page_is_wider_than_a_phone(page, api, included):
    run = api.post("strategy/learn", examples=" ".join(included))["run"]
    page.set_viewport_size({"width": 360, "height": 740})
    paths = ["?q=nasal+spray", "clusters", "headings", "rules", "models", "strategy"]
    for path in [*paths, "models/version?version=v1", f"strategy?run={run}"]:
        assert page.goto(path).ok
        assert page.locator("html").evaluate("html => html.scrollWidth") <= 360, path
