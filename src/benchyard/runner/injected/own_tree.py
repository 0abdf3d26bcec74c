"""Makes Python import a project from this work tree, and notes what it imported.

It is loaded as `sitecustomize`. An editable install points at the checkout, or at whichever work
tree was built last; those paths are turned to the same place in this tree.
"""

from __future__ import annotations

import atexit
import os
import re
import sys
import zlib
from importlib import machinery, util

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType


def moved(path: str) -> str:
    """The same place in this tree, if the path is in another tree and this one has that place."""
    found = re.match(os.environ["BENCHYARD_OTHER_TREES"], path)
    if not found:
        return path
    own = os.environ["BENCHYARD_TREE"] + path[found.end() :]
    return own if os.path.exists(own) else path


class MovingFinder:
    """Asks the other finders, and moves their answer. Some editable installs are a finder."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        spec = None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                if spec:
                    break
        if not (spec and spec.origin) or moved(spec.origin) == spec.origin:
            return spec
        folders = spec.submodule_search_locations
        if folders:
            folders = [moved(folder) for folder in folders]
        return util.spec_from_file_location(
            name, moved(spec.origin), submodule_search_locations=folders
        )


def note_imports() -> None:
    """Writes the files of all loaded modules, one to a line, for runner/trees/reads.py."""
    files = sys.argv[:1]
    for module in list(sys.modules.values()):
        if isinstance(module, type(sys)):  # read past __getattr__, which may import more
            files.append(object.__getattribute__(module, "__dict__").get("__file__"))
    paths = sorted(os.path.abspath(file) for file in files if isinstance(file, str))
    data = os.fsencode("\n".join(paths))
    try:
        with open(os.path.join(NOTES, str(zlib.crc32(data))), "wb") as notes:
            notes.write(data)
    except OSError:
        pass  # as in a sandbox of the user's; the benchmark must not fail for it


def shorten_timeit() -> None:
    """Makes a round of `pyperf timeit` short. The user's flags come later, and so they win."""
    given = getattr(sys, "orig_argv", sys.argv)
    is_pyperf = any(os.path.basename(word) == "pyperf" for word in given[:4])
    if is_pyperf and sys.argv[1:2] == ["timeit"] and "--worker" not in given:
        sys.argv[2:2] = ["--processes=1", "--values=5", "--min-time=0.005"]


def run_the_hidden_sitecustomize() -> None:
    """Runs the `sitecustomize` that Python would have loaded without this one, if any."""
    here = os.path.dirname(os.path.abspath(__file__))
    spec = machinery.PathFinder.find_spec(__name__, [path for path in sys.path if path != here])
    if spec and spec.loader:
        spec.loader.exec_module(util.module_from_spec(spec))


if __name__ == "sitecustomize":
    run_the_hidden_sitecustomize()
    if "BENCHYARD_TREE" in os.environ:
        NOTES = os.environ["BENCHYARD_IMPORTS"]
        sys.path[:] = [moved(path) for path in sys.path]
        if any("editable" in getattr(finder, "__module__", "") for finder in sys.meta_path):
            sys.meta_path.insert(0, MovingFinder())
        atexit.register(note_imports)
        if "BENCHYARD_BRIEF" in os.environ:
            shorten_timeit()
