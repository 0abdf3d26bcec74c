"""Checks that the dashboard keeps a reader's place."""

from playwright.sync_api import expect

from support.browser import reload
from support.dashboards import until

PLACE = """() => JSON.stringify({
    address: location.hash,
    scroll: Math.round(scrollY),
    heading: document.querySelector("h1")?.textContent,
    height: document.documentElement.scrollHeight,
    rows: document.querySelectorAll("tbody tr").length,
    open: [...document.querySelectorAll("details")].map((details) => details.open),
    fields: [...document.querySelectorAll("input, select")].map((field) => field.value),
    focus: [...document.querySelectorAll("main *:not(.chart *)")].indexOf(document.activeElement),
})"""


def expect_place(page, place):
    until(page, f"(place) => ({PLACE})() === place", place)


def expect_place_kept(page, leave):
    """Checks the place after the theme, a reload, and each way back from where `leave` goes."""
    place = page.evaluate(PLACE)
    assert page.evaluate("scrollY > 0 && document.activeElement.matches('main *')")
    title = page.title()
    page.locator("#theme").dispatch_event("click")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect_place(page, place)
    reload(page)
    expect_place(page, place)

    leave()
    expect(page).not_to_have_title(title)
    assert page.evaluate("scrollY") == 0
    other = page.title()
    page.go_back()
    expect_place(page, place)
    page.go_forward()
    expect(page).to_have_title(other)
    reload(page)
    expect(page).to_have_title(other)
    page.go_back()
    expect_place(page, place)


def by_address(page, address):
    return lambda: page.evaluate("address => { location.hash = address }", address)
