"""The dashboard's comparison judges a change by the noise at the time of its two commits."""

import re

import pytest
from playwright.sync_api import expect

from support import dashboards, stores
from support.dashboards import build
from support.data import sha

browser, page, long_site = dashboards.browser, dashboards.page, dashboards.long_site


def row_of(page, site, name, base, head):
    page.goto(f"{site}#/compare?base={sha(base)}&head={sha(head)}")
    page.wait_for_selector("tbody")
    for more in page.get_by_role("button", name="Show more").all():
        more.click()
    return page.locator("tr").filter(has=page.get_by_role("link", name=name, exact=True))


@pytest.mark.parametrize(
    ("name", "base", "head", "shown"),
    [
        ("calmed", 30, 31, r"\+\d\d\.\d%±2\d\.\d%"),
        ("calmed", 179, 180, r"worse±0\.\d%"),
        ("unsettled", 19, 20, r"worse±0\.\d%"),
        ("unsettled", 170, 171, r"\+\d\d\.\d%±2\d\.\d%"),
        ("unsettled", 10, 171, r"\+\d\d\.\d%±[12]\d\.\d%"),
    ],
    ids=["noisy then", "quiet now", "quiet then", "noisy now", "noisy at one end"],
)
def test_the_noise_is_that_of_the_two_commits(page, long_site, name, base, head, shown):
    expect(row_of(page, long_site, name, base, head)).to_contain_text(re.compile(shown))


def test_the_page_says_what_the_noise_is_of(page, long_site):
    page.goto(f"{long_site}#/compare?base={sha(20)}&head={sha(199)}")
    expect(page.locator("main")).to_contain_text(
        "the 30 runs from 2026-01-03 to 2026-01-18, around the base, "
        "and the 30 runs from 2026-03-27 to 2026-04-10, around the head"
    )


def test_the_step_is_no_noise_and_too_few_runs_give_no_verdict(page):
    runs = [{"old": value} for value in (100, 100, 101, 200, 200, 202)]
    runs[2]["young"], runs[3]["young"] = 100, 200
    stores.import_history("store", runs)
    site = build()
    # The gaps are 0, 1, 0 and 1%. With the step among them, their median would be twice as large.
    expect(row_of(page, site, "old", 2, 3)).to_contain_text("worse±0.7%")
    expect(row_of(page, site, "young", 2, 3)).to_contain_text("+100%unknown")
    expect(page.get_by_role("heading", level=2)).to_have_text("1 worse and 0 better, of 2")
    expect(page.get_by_text("Not judged")).to_contain_text("1 benchmark")
