"""The dashboard's counts of tests agree with each other, and with `tests --history`."""

from collections import Counter

import pytest
from playwright.sync_api import expect

from benchyard.model.cases import FAILED, FLAKY, PASSED, Counts, Group
from benchyard.model.cases import TestCase as Case
from benchyard.model.cases import TestRun as Run
from benchyard.store import open_store
from benchyard.store.testruns import TestStore as Store
from support import dashboards
from support.cli import benchyard
from support.data import START, sha

browser, page = dashboards.browser, dashboards.page

RUNS = 45
MANY = 120  # tests that fail at once
UNNAMED = 150  # tests that pass, and that no summary names
DAY = 24 * 3600


def add_run(store, number, troubles, *, groups=("C",), **fields):
    """Stores only a run's summary. A trouble is a group, a name, a status and a job."""
    cases = [Case("", *each[:3], 0.1, 1, "boom", source=each[3]) for each in troubles]
    statuses = Counter(case.status for case in cases)
    counts = Counts(0, UNNAMED, 0, statuses[FLAKY], statuses[FAILED], 1)
    sizes = dict.fromkeys(groups, 1)
    sizes[groups[0]] += counts.tests - len(groups)
    usual = {"suite": "unit", "outcome": "ok", "commit": sha(number)}
    run = Run(
        id=f"{number}-1",
        counts=counts,
        notable=(*cases, Case("", "C", "slow", PASSED, 9.0)),
        groups=tuple(Group("", group, size, 10.0) for group, size in sizes.items()),
        **{**usual, "commit_time": START + 3600 * number, **fields},
    )
    Store(store.backend).add(run, [])


def fill(address):
    """A history with each kind of flake, and each way in which two counts could differ."""
    store = open_store(str(address), None)
    for number in range(RUNS - 2):
        happenings = {
            ("C", "flaky long ago", FLAKY, "a"): number in (2, 5),
            ("C", "retried", FLAKY, "a"): number % 10 == 0,
            ("C", "lone failures", FAILED, "a"): number in (20, 25),
            ("C", "one lone failure", FAILED, "a"): number == 27,
            ("C", "passes when run again", FAILED, "a"): number == RUNS - 3,
            ("Nightly", "seldom run", FLAKY, "a"): number == 32,
        }
        troubles = [trouble for trouble, happens in happenings.items() if happens]
        add_run(store, number, troubles, groups=("C",) if number % 4 else ("C", "Nightly"))
    broken = [("C", f"broken {number:03}", FAILED, "a") for number in range(MANY)]
    in_two_jobs = [("C", "in two jobs", FAILED, job) for job in "ab"]
    add_run(store, RUNS - 2, [], commit=sha(RUNS - 3), commit_time=START + 3600 * (RUNS - 3))
    add_run(store, RUNS - 1, [*broken, *in_two_jobs])
    add_run(store, 100, broken[:3], suite="cut short", commit_time=START)
    add_run(store, 101, [], suite="cut short", outcome="partial", commit_time=START + DAY)
    add_run(store, 200, broken[:1], suite="retired", commit_time=START - 60 * DAY)


@pytest.fixture
def site(tmp_path_factory):
    return dashboards.shared_site(fill, tmp_path_factory)


def history(*flags):
    """The command's answer for each suite."""
    lines = benchyard("tests", "--history", "--store", "store", "--json", *flags).lines
    return {line["suite"]: line for line in lines}


def rows_under(page, heading):
    """The cells of all the rows in the first table after a heading or a summary."""
    start = page.locator("h2, summary").filter(has_text=heading)
    part = start.locator("xpath=following-sibling::div[1]")
    while (more := part.get_by_role("button")).count():
        more.click()
    return part.locator("tbody tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((cell) => cell.firstChild.textContent))"
    )


def title(test):
    return f"{test['group']}::{test['name']}"


def expect_page_to_agree(page, told):
    failing, flaky = told["failing"], told["flakiest"]
    expect(page.locator("main")).to_contain_text(f"From the last {told['runs']} runs")
    expect(page.locator("h1")).to_have_text(f"{len(failing)} tests fail")
    expect(page.locator("h2")).to_have_text(
        [
            f"Failing ({len(failing)})",
            f"Flaky ({len(flaky)})",
            "Suite time",
            f"Slowest ({len(told['slowest'])})",
        ]
    )
    assert rows_under(page, "Failing") == [
        [title(test), test["since"][:7], str(test["runs"])] for test in failing
    ]
    assert rows_under(page, "Flaky") == [
        [title(test), f"{test['runs']} of {test['of']} runs"] for test in flaky
    ]
    assert [name for name, _ in rows_under(page, "Slowest")] == list(map(title, told["slowest"]))

    page.get_by_text("The runs", exact=True).click()
    _, _, failed, flakes, _ = zip(*rows_under(page, "The runs"), strict=True)
    assert (len(failed), int(failed[0])) == (told["runs"], len(failing))
    assert sum(map(int, flakes)) == sum(test["runs"] for test in flaky)


def test_the_counts_are_those_of_the_command(page, site):
    fill("store")
    told = history()["unit"]
    flaky = {test["name"]: (test["runs"], test["of"]) for test in told["flakiest"]}
    assert flaky == {
        "retried": (3, 30),
        "lone failures": (2, 30),
        "passes when run again": (1, 30),
        "seldom run": (1, 7),
    }

    page.goto(site)
    alert = page.get_by_text(f"{MANY + 1} failing tests in unit")
    expect(alert.locator("..")).to_contain_text("and 4 flaky")
    alert.click()
    expect(page.locator("main")).to_contain_text("A test is flaky in a run if it passed on a retry")
    expect_page_to_agree(page, told)

    page.get_by_label("Period").select_option(label=f"last {RUNS} runs")
    expect_page_to_agree(page, history("--last", RUNS)["unit"])


def test_a_run_that_lacks_reports_mends_nothing_and_a_retired_suite_is_no_news(page, site):
    fill("store")
    told = history()
    page.goto(site)
    expect(page.get_by_role("link", name="failing test")).to_have_text(
        [f"{len(each['failing'])} failing tests in {suite}" for suite, each in told.items()]
    )
    page.get_by_role("link", name="in cut short").click()
    expect(page.locator("h1")).to_have_text("3 tests fail")
    expect(page.get_by_text("The newest run lacks reports")).to_be_visible()
    page.get_by_label("Suite", exact=False).first.select_option(label="retired (no longer run)")
    expect(page.get_by_text("This suite is no longer run")).to_be_visible()
