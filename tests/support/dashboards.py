"""Fixtures and look-ups for the dashboard's tests, which share the sites that they only read."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchyard.render.dashboard.links import page_of
from support import stores
from support.browser import chromium, tab
from support.cli import benchyard
from support.data import sha

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
FINGER = 44  # pixels

CUT_OFF = """() => [...document.querySelectorAll("body *:not(.chart *, option, datalist)")]
    .filter((node) => node.checkVisibility())
    .filter((node) => {
        const isBox = node.matches(".card:not(.chart), td");
        const scrolls = isBox && node.scrollWidth > node.clientWidth;
        return scrolls || node.getBoundingClientRect().right > 360;
    })
    .map((node) => node.outerHTML.slice(0, 200))"""
TOO_SMALL = """(least) => [
    ...document.querySelectorAll("button, select, summary, label, nav a, td.name > a, a.figure"),
]
    .filter((node) => node.checkVisibility())
    .filter((node) => Math.min(node.offsetWidth, node.offsetHeight) < least)
    .map((node) => node.outerHTML.slice(0, 200))"""

expect.set_options(timeout=30_000)

_sites = {}


def build(store="store", out="site"):
    benchyard("dashboard", "--store", store, "--out", out)
    return Path(out, "index.html").absolute().as_uri()


def shared_site(fill, folders):
    """The site of the store that `fill` makes. The first test that asks for it builds it.

    A fixture of a wider scope would do so outside that test's isolation.
    """
    if fill not in _sites:
        folder = folders.mktemp("dashboard")
        fill(folder / "store")
        _sites[fill] = build(folder / "store", folder / "site")
    return _sites[fill]


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with tab(browser) as opened:
        yield opened


@pytest.fixture
def phone(browser):
    with tab(browser, **PHONE) as opened:
        yield opened


@pytest.fixture
def site(tmp_path_factory):
    return shared_site(stores.fill, tmp_path_factory)


@pytest.fixture
def long_site(tmp_path_factory):
    return shared_site(stores.fill_long, tmp_path_factory)


def chart(page):
    page.wait_for_selector(".scatterlayer .point")
    return page.locator(".js-plotly-plot")


def chart_of(site, name):
    """The address of a benchmark of the long history."""
    return f"{site}#/benchmark/{page_of('long', name)}"


def layout(page):
    """The layout that the page's chart was given."""
    return chart(page).evaluate("node => node.layout")


def expect_chosen(page, number):
    """Waits until the chosen point is that of a commit."""
    expect(page.locator(".point.card code").first).to_have_text(sha(number)[:7])


def expect_to_fit_a_phone(page):
    """Checks that nothing is cut off, and that no control is smaller than a finger."""
    assert page.evaluate(CUT_OFF) == [], page.url
    assert page.evaluate(TOO_SMALL, FINGER) == [], page.url


def until(page, condition, argument=None):
    """Waits for a function of JavaScript to be true, without the `eval` that the site forbids."""
    waiting = f"""async (argument) => {{
        const deadline = Date.now() + 30000;
        while (!({condition})(argument)) {{
            if (Date.now() > deadline) return false;
            await new Promise(requestAnimationFrame);
        }}
        return true;
    }}"""
    assert page.evaluate(waiting, argument), f"never true of {argument}: {condition}"
