"""Writes the site. Data are scripts and not JSON, since a page opened from disk cannot fetch."""

import json
import shutil
import tempfile
import time
from importlib.resources import files
from pathlib import Path
from typing import Any

from benchyard.errors import InputError
from benchyard.render.plotly import plotly_script

_OURS = '<meta name="generator" content="benchyard">'
_FOLDER = "benchyard"


class Site:
    """A site being written. All but index.html is in one folder, swapped in when it is whole."""

    def __init__(self, out: Path) -> None:
        self._out = out
        index = out / "index.html"
        if out.exists() and not out.is_dir():
            raise InputError(f"out is {out}, which is a file; name a folder")
        is_foreign = index.exists() and _OURS not in index.read_text("utf-8", "replace")
        folder = out / _FOLDER
        if is_foreign or (folder.exists() and not (folder / "data" / "home.js").exists()):
            raise InputError(
                f"{index if is_foreign else folder} is not a dashboard's, and would be replaced. "
                f"Name a folder for it alone, such as {out / 'benchmarks'}."
            )
        out.mkdir(parents=True, exist_ok=True)
        self._scratch = tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out)
        self._draft = Path(self._scratch.name, _FOLDER)

    def add(self, name: str, value: Any) -> None:
        """Adds a value to the list that a page gets when it loads that name."""
        path = self._draft / "data" / f"{name}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(value, separators=(",", ":"), allow_nan=False)
        with path.open("a", encoding="ascii") as file:
            file.write(f"benchyard.add({json.dumps(name)},{text});\n")

    def finish(self) -> Path:
        """Adds the fixed files, puts the site in place and returns its first page."""
        assets = files("benchyard.render.dashboard") / "assets"
        for asset in assets.iterdir():
            if asset.name != "index.html":
                (self._draft / asset.name).write_bytes(asset.read_bytes())
        library = plotly_script()
        shutil.copyfile(library, self._draft / library.name)
        page = (assets / "index.html").read_text("utf-8").replace("STAMP", f"{time.time_ns():x}")
        index = self._draft.with_name("index.html")
        index.write_text(page, encoding="utf-8")
        if (self._out / _FOLDER).exists():
            (self._out / _FOLDER).rename(self._draft.with_name("old"))
        self._draft.rename(self._out / _FOLDER)
        index.replace(self._out / "index.html")
        return self._out / "index.html"

    def close(self) -> None:
        self._scratch.cleanup()
