"""The flame graph in a real browser, opened from disk."""

from pathlib import Path

from benchyard.model.profile import Cause, Compared, Explanation, Frame, Profile
from benchyard.render.flame_graph import flame_graph
from support.browser import chromium, tab

HOSTILE = "</script><img src=x onerror=alert(1)><b>%{label}<!--"


def compared(name, base, head, *causes):
    def profile(costs):
        return Profile("instructions", {tuple(map(Frame, k)): v for k, v in costs.items()})

    return Compared(Explanation(name, "instructions", causes), profile(base), profile(head), 0.1)


BENCHMARKS = [
    compared(
        "parse",
        {("run", "lex"): 600, ("run", "gone"): 100, ("run", "build", "grow"): 300},
        {("run", "lex"): 600, ("run", "build", "grow"): 500},
        Cause("build", "tree.cc", 12, 1.0),
    ),
    compared(HOSTILE, {(HOSTILE,): 10}, {(HOSTILE,): 11}, Cause(HOSTILE, HOSTILE, 1, 1.0)),
]


def box(page, name):
    return page.locator("g.slice", has_text=name).locator("path.surface")


def width(page, name):
    return box(page, name).bounding_box()["width"]


def colour(page, name):
    fill = box(page, name).evaluate("node => node.style.fill")
    return [int(part) for part in fill[len("rgb(") : -1].split(",")]


def test_widths_colours_zoom_and_names_that_are_markup():
    path = Path("page.html").absolute()
    path.write_text(flame_graph(BENCHMARKS), encoding="utf-8")
    with chromium() as browser, tab(browser) as page:
        page.goto(path.as_uri())
        box(page, "grow").wait_for()
        assert page.inner_text("#total") == "In all +10.0%, in instructions."
        assert page.inner_text("#causes tbody").split() == ["build", "tree.cc:12", "100%"]
        assert round(width(page, "grow") / width(page, "lex"), 1) == round(500 / 600, 1)
        assert box(page, "grow").bounding_box()["y"] < box(page, "run").bounding_box()["y"]
        red, _, blue = colour(page, "grow")
        assert red > blue + 100 and colour(page, "lex") == [232, 232, 228]

        box(page, "grow").hover(force=True)
        assert "base 30.0%, head 50.0%: +20.0%" in page.locator(".hovertext").text_content()
        whole = width(page, "run")
        box(page, "build").click(force=True)
        page.locator("g.slice", has_text="lex").wait_for(state="detached")
        assert abs(width(page, "grow") - whole) < 5

        page.select_option("#side", "base")
        red, _, blue = colour(page, "gone")
        assert blue > red and width(page, "gone") > 50

        page.select_option("#benchmark", index=1)
        assert page.locator("g.slice").all_text_contents() == [HOSTILE, HOSTILE]
        assert HOSTILE in page.inner_text("#causes") and page.locator("img").count() == 0
        assert page.loaded == [path.as_uri()]
