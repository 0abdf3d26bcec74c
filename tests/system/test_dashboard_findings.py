"""The dashboard's findings say what is true today, on an imported history."""

import re

from playwright.sync_api import expect

from benchyard.store import open_store
from support import dashboards, stores
from support.dashboards import build, chart, chart_of, expect_chosen, layout
from support.data import make_run

browser, page, long_site = dashboards.browser, dashboards.page, dashboards.long_site


def findings(page, name, table=0):
    """The rows whose first benchmark is this one."""
    rows = page.locator("table").nth(table).locator("> tbody > tr")
    return rows.filter(has=page.locator("> td.name > a").get_by_text(name, exact=True))


def test_a_regression_has_the_size_that_stands_today(page, long_site):
    page.goto(long_site)
    expect(findings(page, "won back")).to_contain_text(
        re.compile(
            r"\+(29|30)\.\d% regressed.*time · long on box"
            r"The step was \+(99|10)[\d.]+%, to [\d.]+ ms; the rest was won back.* → 1\.30 ms"
        )
    )
    first, second = findings(page, "piled up").all()
    expect(first).to_contain_text(re.compile(r"later changes came on top, for \+1[01]\d% in all"))
    expect(second).not_to_contain_text("The step was")

    badges = page.locator("table").first.locator("td:first-child > .badge").all_inner_texts()
    sizes = [float(re.search(r"[\d.]+", text)[0]) for text in badges]
    assert sizes == sorted(sizes, reverse=True)


def test_a_removed_benchmark_is_no_standing_regression(page, long_site):
    page.goto(long_site)
    page.get_by_text("Improvements, recoveries").click()
    expect(findings(page, "removed", table=1)).to_contain_text(re.compile("gone.*no longer run"))
    expect(findings(page, "removed")).to_have_count(0)


def test_and_5_more_opens_exactly_those_five(page, long_site):
    page.goto(long_site)
    row = page.locator("tr").filter(has_text="and 5 more")
    named = row.locator("td.name a").all_inner_texts()
    row.get_by_role("button").click()
    opened = row.locator(".unnamed a")
    expect(opened).to_have_count(5)
    assert sorted([*named, *opened.all_inner_texts()]) == stores.FAMILY

    row.get_by_role("button").click()
    expect(opened).to_have_count(0)
    row.get_by_role("button").click()
    name = opened.last.inner_text()
    opened.last.click()
    expect(page.locator("h1")).to_have_text(name)
    expect_chosen(page, 90)


def test_a_creep_is_a_range_and_blames_no_commit(page, long_site):
    page.goto(long_site)
    blameless = re.compile(r"crept over .*; no one commit is to blame")
    expect(findings(page, "creep")).to_contain_text(blameless)
    findings(page, "creep").get_by_role("link", name="creep").click()
    expect(chart(page).locator(".annotation")).to_contain_text("creep")
    expect(page.locator("tbody tr")).to_have_text([blameless])
    _, shaded = layout(page)["shapes"]
    start, end = layout(page)["xaxis"]["range"]
    assert shaded["type"] == "rect"
    assert start < shaded["x0"] < 90 and 150 < shaded["x1"] < end


def test_a_benchmarks_page_says_what_became_of_each_change(page, long_site):
    page.goto(chart_of(long_site, "won back"))
    expect(page.locator("tbody tr")).to_have_text(
        [re.compile(r"−3[45]\.\d% improved"), re.compile(r"\+(29|30)\.\d% regressed.*won back")]
    )


def test_the_overview_says_how_many_runs_were_left_out(page, repo):
    commits = [repo.commit() for _ in range(4)]
    repo.git("reset", "--hard", commits[1])
    store = open_store("../store", None)
    store.add_all(make_run(number, commit=commit) for number, commit in enumerate(commits))
    page.goto(build("../store", "../site"))
    page.get_by_text("Left out: 2 runs").click()
    expect(page.get_by_text("2 measured a commit that the branch lacks")).to_be_visible()
