"""Reaching and reading a chart of the dashboard: by keys, on a phone, and on a log scale."""

import math
import re

import pytest
from playwright.sync_api import expect

from benchyard.render.dashboard.links import page_of
from support import dashboards, stores
from support.browser import reload
from support.dashboards import chart, chart_of, expect_chosen, expect_to_fit_a_phone, layout, until
from support.data import sha

browser, page, phone = dashboards.browser, dashboards.page, dashboards.phone
site, long_site = dashboards.site, dashboards.long_site


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


@pytest.mark.parametrize("keys", [("j", "Enter"), ("Tab", "Enter", "Enter")], ids=" ".join)
def test_a_few_keys_open_the_worst_regression_at_its_change(page, long_site, keys):
    page.goto(long_site)
    expect(page.get_by_text("open its chart")).to_be_visible()
    press(page, *keys)
    expect(page.locator("h1")).to_have_text("worst")
    expect_chosen(page, 60)
    expect(chart(page)).to_be_focused()
    expect(page.get_by_text("next and previous change")).to_be_visible()


def test_keys_step_through_rows_and_reach_the_search_from_any_page(page, long_site):
    page.goto(long_site)
    names = page.locator("table").first.locator("td.name > a")
    expect(names.first).to_be_visible()
    press(page, "j", "j", "ArrowDown", "k")
    expect(names.nth(1)).to_be_focused()
    press(page, "Enter")
    chart(page)
    press(page, "/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page.get_by_role("searchbox")).to_be_in_viewport()
    page.keyboard.type("won back")  # has a k, which here is only a letter
    expect(page.get_by_role("status")).to_contain_text(re.compile("^1 of"))
    press(page, "Enter", "Enter")
    expect(page.locator("h1")).to_have_text("won back")


def test_keys_and_the_table_go_from_change_to_change(page, long_site):
    page.goto(chart_of(long_site, "won back"))
    expect_chosen(page, stores.LONG - 1)
    press(page, "+", "+", "+")
    for key, commit in (("p", 120), ("p", 40), ("p", 40), ("n", 120)):
        press(page, key)
        expect_chosen(page, commit)
    press(page, "j", "j", "Enter")
    expect_chosen(page, 40)
    expect(chart(page)).to_be_focused()
    expect(chart(page).locator(".annotation").first).to_contain_text("✖")


def test_a_finding_opens_its_own_machine_and_metric(page, site):
    page.goto(site)
    rows = page.locator("table").first.locator("tr")
    row = rows.filter(has_text="json/parse/1MB").filter(has_text="linux-x64")
    row.get_by_role("link", name="json/parse/1MB").click()
    expect_chosen(page, 88)
    expect(page.get_by_label("Machine")).to_have_value("linux-x64")
    assert "metric=time" in page.url


def test_the_chosen_point_of_a_commit_with_several_is_in_the_address(page, site):
    page.goto(f"{site}#/benchmark/{page_of('default', 'startup')}?at={sha(30)[:7]}")
    expect(page.get_by_role("status")).to_contain_text("linux-arm64")
    press(page, "ArrowRight")
    expect(page.get_by_role("status")).to_contain_text("linux-x64")
    reload(page)
    expect(page.get_by_role("status")).to_contain_text("linux-x64")
    expect_chosen(page, 30)


def test_the_worst_regression_on_a_phone(phone, long_site):
    phone.goto(long_site)
    worst = phone.get_by_role("link", name="worst").first
    expect(worst).to_be_in_viewport()
    worst.tap()
    expect_chosen(phone, 60)
    expect(chart(phone)).to_be_in_viewport(ratio=1)
    start, end = layout(phone)["xaxis"]["range"]
    assert 25 < start < 35 and 85 < end < 95

    points = phone.locator(".scatterlayer .point")
    point = points.nth(10).bounding_box()
    phone.touchscreen.tap(point["x"] + point["width"] / 2, point["y"] - 12)
    expect_chosen(phone, 40)
    expect(phone.get_by_role("status")).to_be_in_viewport(ratio=0.9)
    phone.get_by_role("button", name="Next change").tap()
    expect_chosen(phone, 60)

    phone.evaluate("scrollTo(0, 0)")
    box = phone.locator(".nsewdrag").bounding_box()
    touches = phone.context.new_cdp_session(phone)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for kind, rise in (("touchStart", 0), ("touchMove", 40), ("touchMove", 120)):
        event = {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]}
        touches.send("Input.dispatchTouchEvent", event)
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    until(phone, "() => scrollY > 50")
    assert layout(phone)["xaxis"]["range"] == [start, end]


def test_nothing_is_cut_off_or_too_small_on_a_phone(phone, site, long_site):
    for address in (
        long_site,
        f"{long_site}#/compare?base={sha(10)}&head={sha(190)}",
        chart_of(long_site, "won back"),
        chart_of(long_site, "creep"),
        site,
        f"{site}#/benchmark/{page_of('default', stores.NASTY)}",
        f"{site}#/tests",
    ):
        phone.goto("about:blank")
        phone.goto(address)
        phone.wait_for_selector("h1")
        if "/benchmark/" in address:
            expect(phone.locator(".chart")).to_be_in_viewport(ratio=1)
        for opener in phone.locator("summary, button.link").all():
            opener.tap()
        if address == long_site:
            phone.wait_for_selector(".unnamed table")
        expect_to_fit_a_phone(phone)

    chart(phone).tap()
    expect(phone.locator(".hoverlayer")).to_contain_text("of 3 failed")


def test_a_log_scale_is_kept_in_the_address_and_excludes_zero(page, long_site):
    page.goto(f"{chart_of(long_site, 'wide')}?zero=1")
    expect(page.get_by_label("From zero")).to_be_checked()
    page.get_by_label("Log scale").check()
    expect(page.get_by_label("From zero")).not_to_be_checked()
    expect(page).to_have_url(re.compile(r"\?log=1$"))
    reload(page)
    expect(page.get_by_label("Log scale")).to_be_checked()
    ticks = ["100 ns", "1 µs", "10 µs", "100 µs", "1 ms"]
    expect(chart(page).locator(".ytick")).to_have_text(ticks)
    expect(chart(page).locator(".annotation")).to_contain_text("✔")
    press(page, "z")
    expect(page.get_by_label("Log scale")).not_to_be_checked()
    expect(page).to_have_url(re.compile(r"\?zero=1$"))


def expect_all_within_the_log_axis(page):
    axis = layout(page)["yaxis"]
    low, high = axis["range"]
    heights = chart(page).evaluate("node => node.data.flatMap((trace) => trace.y)")
    assert axis["type"] == "log" and len(axis["tickvals"]) >= 3
    assert all(low < math.log10(height) < high for height in heights)


def test_a_log_scale_loses_no_point(page, site, long_site):
    page.goto(f"{site}#/benchmark/{page_of('default', 'json/parse/1MB')}?log=1")
    expect(chart(page)).to_contain_text("no result")
    expect_all_within_the_log_axis(page)
    page.goto(f"{chart_of(long_site, 'sometimes zero')}?log=1")
    expect(chart(page)).to_contain_text("zero or less")
    expect_all_within_the_log_axis(page)

    page.goto(f"{chart_of(long_site, 'zero')}?log=1")
    expect(page.get_by_label("Log scale (no value is above zero)")).to_be_disabled()
    assert layout(page)["yaxis"]["type"] == "linear"
