"""The dashboard of a real branch with releases."""

import re

import pytest
from playwright.sync_api import expect

from support import dashboards, stores
from support.branch import add_commits, creep, measure, step
from support.cli import benchyard
from support.dashboards import build, expect_to_fit_a_phone
from support.places import by_address, expect_place_kept
from support.repos import Repo

browser, page, phone = dashboards.browser, dashboards.page, dashboards.phone

LEVELS = {
    stores.NASTY: step(45, 1.9),
    "before the release": step(20, 1.2),
    "creeping": creep(10, 50, 0.005),
    **{f"steady/{number:02}": lambda _: 1 for number in range(52)},
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    repo = Repo.create(tmp_path / "repo")
    commits = add_commits(repo, 70)
    repo.git("tag", "v1.0.0", commits[10])
    repo.git("tag", "v1.1.0", commits[40])
    measure(tmp_path / "store", commits, LEVELS, noise=0.003)
    monkeypatch.chdir(repo.path)
    return build("../store", "../site")


def test_it_says_what_the_command_says_and_keeps_the_place(page, site):
    page.goto(site)
    expect(page.get_by_text(re.compile(r"crept over [45]\d commits; no one"))).to_be_visible()
    page.get_by_role("link", name="Release", exact=True).click()
    expect(page.locator("h1")).to_have_text("Since v1.1.0")
    expect(page.locator("tbody tr").first).to_contain_text(re.compile(r"onerror.*worse95%: \+"))

    page.get_by_label("Release").first.select_option("v1.0.0")
    expect(page.locator("h1")).to_have_text("Since v1.0.0")
    page.get_by_text("Markdown for release notes").click()
    told = benchyard("since", "v1.0.0", "--store", "../store", "--markdown", code=None).out
    assert page.get_by_role("textbox").input_value().strip() == told.strip()
    page.get_by_role("button", name="Show more").click()
    expect_place_kept(page, by_address(page, "#/tests"))


def test_it_fits_a_phone_and_keys_open_the_worst_change(phone, site):
    phone.goto(f"{site}#/release")
    phone.wait_for_selector("tbody")
    expect_to_fit_a_phone(phone)
    phone.keyboard.press("j")
    phone.keyboard.press("Enter")
    expect(phone.locator("h1")).to_have_text(stores.NASTY)
