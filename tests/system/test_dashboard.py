"""The dashboard, in real Chromium."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchyard.render.dashboard.links import page_of
from benchyard.store import open_store
from support import ROOT, dashboards, stores
from support.browser import reload, served, tab
from support.cli import action, benchyard
from support.dashboards import build, chart, until
from support.data import make_run, sha, write_results

browser, page, site = dashboards.browser, dashboards.page, dashboards.site


def test_the_first_page_says_what_got_worse_and_where(page, site):
    page.goto(site)
    rows = page.locator("main > div table").first.locator("tbody tr")
    expect(rows.first).to_contain_text(stores.NASTY)
    row = rows.filter(has_text="json/parse/1MB").filter(has_text="linux-x64")
    expect(row).to_contain_text(re.compile(rf"\+2\d\.\d% regressed.*ms → .*{sha(88)[:7]}"))
    assert not rows.filter(has_text="regex").count() and "only in a pull" not in page.content()
    assert not any("plotly" in url or "/benchmarks/" in url for url in page.loaded)

    page.get_by_role("searchbox").fill("CRC hash")
    reload(page)
    expect(page.get_by_role("status")).to_have_text("2 of 12")
    page.get_by_role("searchbox").fill("typo")
    expect(page.get_by_text("No benchmark has such a name")).to_be_visible()


def test_a_benchmarks_page(page, site):
    page.goto(f"{site}#/benchmark/{page_of('default', 'json/parse/1MB')}")
    for text in ("linux-x64", "linux-arm64", "disturbed", "no result", "new hardware", "ms", "+2"):
        expect(chart(page)).to_contain_text(text)
    assert sum("/benchmarks/" in url for url in page.loaded) == 1

    chart(page).focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("+")
    details = page.get_by_role("status")
    expect(details.get_by_role("link").first).to_have_attribute(
        "href", f"{stores.URL}/commit/{sha(118)}"
    )
    expect(details.get_by_text("the run")).to_have_attribute(
        "href", f"{stores.URL}/actions/runs/118"
    )
    until(page, "() => document.querySelector('.chart').layout.xaxis.range[0] > 55")
    zoomed = chart(page).evaluate("node => node.layout.xaxis.range")
    reload(page)
    assert chart(page).evaluate("node => node.layout.xaxis.range") == zoomed

    box, before = page.locator(".nsewdrag").bounding_box(), page.url
    point = page.locator(".scatterlayer .point").nth(2).bounding_box()
    page.mouse.click(point["x"] + 3, point["y"] + 3, delay=100)
    expect(details).not_to_contain_text(sha(118)[:7])
    page.mouse.move(box["x"] + 100, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 400, box["y"] + 50, steps=5)
    page.mouse.up()
    expect(page).not_to_have_url(re.compile(re.search(r"to=\w+", before)[0]))


def test_any_two_commits(page, site):
    page.goto(f"{site}#/compare")
    page.get_by_label("Suite").select_option(label="default on linux-x64")
    expect(page.get_by_label("Head")).to_have_value(sha(119)[:7])
    page.get_by_label("Base").fill(sha(3).upper())
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=2)).to_have_text("3 worse and 1 better, of 6")
    page.get_by_label("Base").fill(sha(50))
    page.keyboard.press("Enter")
    expect(page.get_by_text("begins 0 commits")).to_be_visible()


def test_tests(page, site):
    page.goto(site)
    page.get_by_text("1 failing test in unit").click()
    expect(chart(page)).to_contain_text("a test failed")
    failing, flaky, _, slow = (table.locator("tr").nth(1) for table in page.locator("table").all())
    expect(failing).to_contain_text(re.compile(f"test_login.*timed out.*{sha(9)[:7]}"))
    expect(flaky).to_have_text(f"test_net::{stores.NASTY}4 of 12 runs")
    expect(slow).to_contain_text("test_migrate")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_fits_a_phone_and_keeps_names_as_text(browser, scheme):
    stores.fill("store").add(
        make_run(1, {stores.NASTY: 1}, machine=stores.NASTY, url="javascript:x")
    )
    site = build()
    with tab(browser, viewport={"width": 360, "height": 700}, color_scheme=scheme) as page:
        for place in ("", f"benchmark/{page_of('default', stores.NASTY)}", "compare", "tests", "x"):
            page.goto("about:blank"), page.goto(f"{site}#/{place}"), page.wait_for_selector("h1")
            if place.startswith("benchmark"):
                expect(chart(page).locator(".legend")).to_contain_text(stores.NASTY)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            assert not page.locator("img, a[href^=javascript], svg a").count()
        assert page.evaluate("getComputedStyle(document.body).colorScheme") == scheme


def test_empty_and_large_stores(page):
    Path("store").mkdir()
    for place, text in (
        ("", "No benchmarks yet"),
        ("compare", "recorded"),
        ("release", "No tag"),
        ("tests", "No test"),
    ):
        page.goto(f"{build()}#/{place}")
        expect(page.locator("main")).to_contain_text(text)
    open_store("store", None).add(make_run(0, {f"b{n:04}": n for n in range(1200)}))
    page.goto("about:blank"), page.goto(f"{build()}#/?q=b1199")
    page.get_by_role("link", name="b1199").click()
    expect(chart(page)).to_be_visible()


def test_it_replaces_only_its_own_files():
    open_store("store", None).add(make_run(0))
    build()
    Path("site/CNAME").touch()
    Path("site/benchyard/data/stale.js").touch()
    build()
    assert sorted(p.name for p in Path("site").iterdir()) == ["CNAME", "benchyard", "index.html"]
    assert not Path("site/benchyard/data/stale.js").exists()
    Path("site/index.html").write_text("my home page")
    assert (
        "site/benchmarks" in benchyard("dashboard", "--store", "store", "--out", "site", code=2).err
    )


def test_the_workflows_site_has_the_page_that_a_comment_links_to(
    project, github, act, page, monkeypatch
):
    workflow = (ROOT / "examples" / "workflows" / "dashboard.yml").read_text()
    workflow += "    with: {benchyard-repository: OWNER/benchyard, benchyard-ref: v1}\n"
    files = {".github/workflows/site.yml": workflow}
    files["benchyard.toml"] = 'dashboard = "https://pages.example/w(1)/"'

    def job(event, value, code=0):
        project.start_job(event, monkeypatch)
        results = write_results({stores.NASTY: value})
        action("root", code, results=results, github_token="stand-in-write-token")

    for number in range(6):
        job(event := project.push(files), 1 + number % 2 / 100)
    job(project.propose(), 3, code=1)
    (link,) = re.findall(r"\]\(https://pages.example/w%281%29/(#.*?)\)", github.comments[0]["body"])

    for name in [name for name in os.environ if name.startswith(("GITHUB_", "RUNNER_"))]:
        monkeypatch.delenv(name)
    event.name = "workflow_dispatch"
    with served(act.run(event).artifacts) as url:
        page.goto(f"{url}/published/{link}")
        expect(chart(page).locator(".scatterlayer .point")).to_have_count(6)
    expect(page.locator("h1")).to_have_text(stores.NASTY)
    commit = page.get_by_role("status").get_by_role("link").first
    expect(commit).to_have_attribute("href", f"{github.url}/acme/widgets/commit/{event.sha}")
