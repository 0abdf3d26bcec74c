"""Finds Plotly's script, with which the dashboard and the flame graph are drawn."""

from importlib.util import find_spec
from pathlib import Path

from benchyard.errors import InputError


def plotly_script() -> Path:
    spec = find_spec("plotly")
    if not (spec and spec.origin):
        raise InputError("charts are drawn with plotly; install it with `pip install plotly`")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
