"""Back, forward, reload and the theme keep the reader's place in the dashboard."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

from benchyard.render.dashboard.links import page_of
from support import dashboards, stores
from support.browser import served
from support.dashboards import chart, chart_of, expect_chosen, layout, until
from support.data import sha
from support.places import PLACE, by_address, expect_place, expect_place_kept

browser, page = dashboards.browser, dashboards.page
site, long_site = dashboards.site, dashboards.long_site


@pytest.fixture(params=["file", "http"])
def anywhere(request, long_site):
    if request.param == "file":
        yield long_site
    else:
        with served(Path(url2pathname(urlsplit(long_site).path)).parent) as url:
            yield f"{url}/"


def test_the_overview_with_all_that_can_be_opened(page, anywhere):
    page.goto(anywhere)
    page.get_by_role("button", name="and 5 more").click()
    expect(page.locator(".unnamed tbody tr")).to_have_count(5)
    page.get_by_text("Improvements, recoveries").click()
    page.get_by_role("button", name="List all").click()
    expect(page.get_by_role("status")).to_contain_text(" of ")
    page.get_by_role("button", name="Show more").last.click()
    page.get_by_role("link", name="zz/0100").focus()
    expect_place_kept(page, lambda: page.keyboard.press("Enter"))

    place = page.evaluate(PLACE)
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("h1")
    expect_place(page, place)


def test_a_search_beyond_the_first_rows(page, long_site):
    page.goto(long_site)
    page.get_by_role("searchbox").fill("zz/10")
    expect(page.get_by_role("status")).to_contain_text("100 of")
    page.get_by_role("button", name="Show more").last.click()
    page.get_by_role("link", name="zz/1090").focus()
    expect_place_kept(page, by_address(page, "#/compare"))


def test_two_visits_of_one_address_have_a_place_each(page, long_site):
    page.goto(f"{long_site}#/")
    page.get_by_role("link", name="steady/20").focus()
    place = page.evaluate(PLACE)
    by_address(page, "#/tests")()
    expect(page.locator("h1")).to_have_text("No test results yet")
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("searchbox")).to_be_visible()
    assert page.evaluate("scrollY") == 0
    page.evaluate("history.go(-2)")
    expect_place(page, place)


def test_a_comparison(page, long_site):
    page.goto(f"{long_site}#/compare?base={sha(10)}&head={sha(190)}")
    page.get_by_role("button", name="Show more").click()
    expect_place_kept(page, by_address(page, "#/tests"))


def test_the_tests_page(page, site):
    page.goto(f"{site}#/tests")
    chart(page)
    page.get_by_text("The runs", exact=True).click()
    for _ in range(3):
        page.keyboard.press("j")
    expect_place_kept(page, by_address(page, "#/compare"))


def test_a_chart(page, long_site):
    page.goto(f"{chart_of(long_site, 'piled up')}?at={sha(70)[:7]}")
    light = layout(page)["paper_bgcolor"]
    for key in ("+", "+", "ArrowRight", "l", "j"):
        page.keyboard.press(key)
    until(page, "() => document.querySelector('.chart').layout.yaxis.type === 'log'")
    zoomed = layout(page)["xaxis"]["range"]
    page.keyboard.press("t")
    until(page, "(old) => document.querySelector('.chart').layout.paper_bgcolor !== old", light)
    page.keyboard.press("t")
    expect_place_kept(page, by_address(page, "#/compare"))
    expect_chosen(page, 71)
    assert layout(page)["xaxis"]["range"] == zoomed


def test_a_choice_and_the_theme_button_leave_the_focus_where_it_is(page, site):
    page.goto(f"{site}#/benchmark/{page_of('default', stores.NASTY)}")
    machine = page.get_by_label("Machine")
    machine.focus()
    machine.select_option("linux-x64")
    expect(page.locator(".legend")).not_to_contain_text("linux-arm64")
    expect(machine).to_be_focused()
    page.get_by_role("button", name="Dark theme").click()
    expect(page.get_by_role("button", name="Light theme")).to_be_visible()
    expect(machine).to_be_focused()


def test_back_keeps_the_place_where_the_browser_denies_storage(page, long_site):
    page.add_init_script(
        """for (const name of ["localStorage", "sessionStorage"]) {
            Object.defineProperty(window, name, {get() { throw new Error("denied"); }});
        }"""
    )
    page.goto(long_site)
    page.get_by_role("link", name="steady/20").focus()
    page.keyboard.press("t")
    place = page.evaluate(PLACE)
    by_address(page, "#/tests")()
    expect(page.locator("h1")).to_have_text("No test results yet")
    page.go_back()
    expect_place(page, place)
