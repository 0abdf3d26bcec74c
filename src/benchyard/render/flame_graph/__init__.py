"""The flame graphs of head against base, as one page that needs no network."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from benchyard.analysis.profiles.causes import scales_of
from benchyard.analysis.profiles.edits import Side
from benchyard.model.profile import Compared, Frame
from benchyard.render import causes
from benchyard.render.plotly import plotly_script

_NARROWEST = 0.001  # of the whole; a narrower box is left in its caller's
_DEEPEST = 40


@dataclass
class _Box:
    """A function as one chain of callers reaches it, with its cost as a share of the base's."""

    frame: Frame
    costs: dict[Side, float] = field(default_factory=lambda: {"base": 0.0, "head": 0.0})
    children: dict[tuple[str, str], "_Box"] = field(default_factory=dict)


def flame_graph(benchmarks: Sequence[Compared]) -> str:
    """The page, with a graph for each benchmark."""
    # With no `<`, no name can end the script that holds the data.
    data = json.dumps([_described(each) for each in benchmarks]).replace("<", "\\u003c")
    page = (files(__name__) / "page.html").read_text("utf-8")
    script = (files(__name__) / "page.js").read_text("utf-8")
    library = plotly_script().read_text("utf-8").replace("</script", "<\\/script")
    start, end = page.split("SCRIPTS")
    return (
        f'{start}<script id="data" type="application/json">{data}</script>\n'
        f"<script>{library}</script>\n<script>{script}</script>{end}"
    )


def _tree(compared: Compared) -> _Box:
    root = _Box(Frame(compared.explanation.name))
    scales = scales_of(compared.base, compared.head, compared.slowdown)
    for side, scale in scales.items():
        profile = compared.base if side == "base" else compared.head
        for stack, cost in profile.costs.items():
            box = root
            box.costs[side] += cost * scale
            for frame in stack[:_DEEPEST]:
                box = box.children.setdefault((frame.function, frame.file), _Box(frame))
                box.costs[side] += cost * scale
    return root


def _described(compared: Compared) -> dict[str, Any]:
    """A benchmark for page.js. Each box comes after its parent, which it names by its index."""
    root = _tree(compared)
    least = _NARROWEST * max(root.costs.values())
    boxes: list[dict[str, Any]] = []
    waiting: list[tuple[_Box, int | None]] = [(root, None)]
    while waiting:
        box, parent = waiting.pop()
        wide = (child for child in box.children.values() if max(child.costs.values()) >= least)
        waiting += [(child, len(boxes)) for child in wide]
        frame = box.frame
        place = {"name": frame.function, "file": frame.file, "parent": parent}
        boxes.append({**place, "base": box.costs["base"], "head": box.costs["head"]})
    explanation = compared.explanation
    return {
        "name": explanation.name,
        "measure": causes.MEASURES[explanation.measure],
        "causes": [vars(cause) for cause in explanation.causes],
        "boxes": boxes,
    }
