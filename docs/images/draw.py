"""Draws the pictures in this folder from a made-up history. Needs Chromium and an emoji font."""

import os
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent / "tests"))

from markdown_it import MarkdownIt  # noqa: E402

from benchyard.model import runfile  # noqa: E402
from benchyard.model.profile import Cause, Compared, Explanation, Frame, Profile  # noqa: E402
from benchyard.model.run import Round  # noqa: E402
from benchyard.render.dashboard.links import page_of  # noqa: E402
from benchyard.render.flame_graph import flame_graph  # noqa: E402
from support import stores  # noqa: E402
from support.browser import chromium, tab  # noqa: E402
from support.cli import action, benchyard  # noqa: E402
from support.data import sha  # noqa: E402

STYLE = """<!doctype html><style>
main { font: 14px/1.5 'Liberation Sans', sans-serif; color: #1f2328; padding: 0 16px 4px;
       border: 1px solid #d1d9e0; border-radius: 6px }
table { border-collapse: collapse; margin-bottom: 16px }
td, th { border: 1px solid #d1d9e0; padding: 6px 13px }
code { background: #eff1f3; padding: 2px 5px; border-radius: 6px; font-size: 12px }
details { margin-bottom: 12px }
a, a code { color: #0969da }
</style>"""
CAUSE = Cause("choose_pivot", "src/sort.cc", 48, 0.97)
EXPLANATION = Explanation("sort/random/65536", "instructions", (CAUSE,))


def comment():
    levels = {**stores.LEVELS, "sort/random/65536": lambda _: 0.0052}
    head = stores.benchmark_run(80, "linux-x64", random.Random(1), levels)
    dice = random.Random(2)
    sides = (stores.LEVELS, levels)
    rounds = tuple(
        Round(*(stores.benchmark_run(80, "linux-x64", dice, each).measurements for each in sides))
        for _ in range(14)
    )
    turns = {"against": sha(79), "rounds": rounds, "explanations": (EXPLANATION,)}
    head = replace(head, commit=sha("head"), **turns)
    Path("run.jsonl").write_bytes(runfile.encode(head))
    inputs = {"results": "run.jsonl", "store": "store", "base": sha(79)}
    summary = action("compare", None, **inputs).summary
    # Outside a job the line has no address, and the picture should show that it is a link.
    summary = summary.replace("`src/sort.cc:48`", "[`src/sort.cc:48`](#)")
    return MarkdownIt().enable("table").render(summary)


def profile(extra):
    costs = {
        "BM_Sort make_input": 8,
        "BM_Sort sort partition": 30,
        "BM_Sort sort partition swap_ranges": 14,
        "BM_Sort sort choose_pivot": 4,
        "BM_Sort sort choose_pivot std::nth_element": extra,
        "BM_Sort sort insertion_sort": 26,
        "BM_Sort sort insertion_sort memmove": 18,
    }
    stacks = {tuple(map(Frame, stack.split())): cost for stack, cost in costs.items() if cost}
    return Profile("instructions", stacks)


with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
    os.chdir(scratch)
    stores.fill("store", nasty=False)
    with tab(browser, viewport={"width": 960, "height": 600}, device_scale_factor=1.5) as page:
        page.set_content(f"{STYLE}<main>{comment()}</main>")
        page.locator("main").screenshot(path=HERE / "comment.png")
    graph = Path("graph.html").absolute()
    graph.write_text(flame_graph([Compared(EXPLANATION, profile(0), profile(70), 0.7)]))
    with tab(browser, viewport={"width": 960, "height": 370}) as page:
        page.goto(graph.as_uri())
        page.wait_for_selector("g.slice")
        page.screenshot(path=HERE / "flame-graph.png")
    benchyard("dashboard", "--store", "store", "--out", "site")
    with tab(browser, viewport={"width": 1100, "height": 760}) as page:
        site = Path("site/index.html").absolute().as_uri()
        page.goto(f"{site}#/benchmark/{page_of('default', 'json/parse/1MB')}")
        page.wait_for_selector(".scatterlayer .point")
        page.screenshot(path=HERE / "dashboard.png")
