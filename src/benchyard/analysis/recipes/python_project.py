"""Reads a Python project's files, and writes the lines that install it for its benchmarks.

Each side gets an environment of its own, so that the base never runs the head's installed code.
"""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from posixpath import dirname, join, normpath
from typing import Any, Literal

from benchyard.analysis.recipes.recipe import Tree
from benchyard.model.toml import tomllib

VENV = ".benchyard-venv"
PYTHON = f"{VENV}/bin/python"
_TOOLS = ".benchyard-tools"  # uv and Poetry stay out of the environment that they manage

_REQUIREMENTS = re.compile(
    r"requirements/[^/]+\.txt|((tests?|bench\w*)/)?[^/]*requirements[^/]*\.txt"
)
_FOR_BENCHMARKS = re.compile(r"bench|perf|codspeed")
# What the name of a set of dependencies may say that it is for, the most fitting first.
_PURPOSES = (_FOR_BENCHMARKS, re.compile(r"test"), re.compile(r"dev"))
_USUAL_FOR_TESTS = re.compile(r"\b(tests?|testing)(\.txt)?$")
_COMPILING = re.compile(r"ext[_-]modules|Extension\(|cythonize|mypyc|maturin|scikit.build|mesonpy")


@dataclass(frozen=True)
class _Set:
    """Dependencies that are installed by one name."""

    kind: Literal["extra", "group", "poetry", "file"]
    name: str
    packages: frozenset[str]


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _packages(requirements: Iterable[object]) -> frozenset[str]:
    """The names of the packages that these requirements ask for."""
    named = (re.match(r"\s*(\w[\w.-]*)", each) for each in requirements if isinstance(each, str))
    return frozenset(_canonical(found[1]) for found in named if found)


def _table(node: Any, *keys: str) -> dict[str, Any]:
    """The TOML table under these keys; empty if there is none."""
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}


def _lists(table: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: items for name, items in table.items() if isinstance(items, list)}


class PythonProject:
    """The Python project in a `folder` of the `whole` repository."""

    def __init__(self, whole: Tree, folder: str) -> None:
        self.tree = whole.below(folder)
        self._lock = whole.nearest(folder, ("uv.lock", "poetry.lock")) or ""
        self._description = self.tree.read("pyproject.toml") + self.tree.read("setup.py")

    @cached_property
    def _settings(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.tree.read("pyproject.toml"))
        except tomllib.TOMLDecodeError:
            return {}  # the build will say what is wrong with it

    @property
    def is_package(self) -> bool:
        described = r"(?m)^\[(project|build-system|tool\.poetry)\]|setup\("
        return bool(re.search(described, self._description))

    @property
    def is_compiled(self) -> bool:
        has_cython = any(path.endswith(".pyx") for path in self.tree.paths)
        return has_cython or bool(_COMPILING.search(self._description))

    @property
    def _manager(self) -> str:
        if self._lock.endswith("uv.lock") and "project" in self._settings:
            return "uv"
        has_poetry = bool(_table(self._settings, "tool", "poetry")) or self._lock == "poetry.lock"
        return "poetry" if has_poetry else "pip"

    def _sets(self) -> Iterator[_Set]:
        """Every set of dependencies that the project declares."""
        groups = _lists(_table(self._settings, "dependency-groups"))
        for name, items in groups.items():
            included = (item.get("include-group") for item in items if isinstance(item, dict))
            more = [item for other in included for item in groups.get(str(other), ())]
            yield _Set("group", name, _packages([*items, *more]))
        older = _lists(_table(self._settings, "tool", "uv")).get("dev-dependencies")
        if older and self._manager == "uv":
            yield _Set("group", "dev", _packages(older))
        poetry = _table(self._settings, "tool", "poetry")
        for name in _table(poetry, "group"):
            yield _Set("poetry", name, _packages(_table(poetry, "group", name, "dependencies")))
        extras = {**_table(self._settings, "project", "optional-dependencies"), **self._old_extras}
        for name, items in _lists({**extras, **_table(poetry, "extras")}).items():
            yield _Set("extra", name, _packages(items))
        for path in filter(_REQUIREMENTS.fullmatch, self.tree.paths):
            yield _Set("file", path, self._listed_in(path, set()))

    @property
    def _old_extras(self) -> dict[str, list[str]]:
        """The extras that setup.py and setup.cfg declare."""
        found = {}
        in_code = self.tree.read("setup.py").partition("extras_require")[2].partition("}")[0]
        for name, items in re.findall(r"""["']([\w-]+)["']\s*:\s*\[(.*?)\]""", in_code, re.DOTALL):
            found[name] = re.findall(r"""["']([^"']+)""", items)
        section = self.tree.read("setup.cfg").partition("[options.extras_require]")[2]
        for name, items in re.findall(r"\n([\w-]+) *=(.*(?:\n[ \t].*)*)", section.split("\n[")[0]):
            found[name] = items.split("\n")
        return found

    def _listed_in(self, path: str, seen: set[str]) -> frozenset[str]:
        """The packages in a requirements file, and in those that it includes."""
        seen.add(path)
        text = self.tree.read(path)
        others = {
            normpath(join(dirname(path), name)) for name in re.findall(r"(?m)^-r *(\S+)", text)
        }
        more = [self._listed_in(other, seen) for other in sorted(others - seen)]
        return _packages(text.splitlines()).union(*more)

    def _chosen(self, harness: Collection[str], imports: Collection[str]) -> list[_Set]:
        """The sets for benchmarks and for pytest, and others only for what is still missing."""

        def rank(one: _Set) -> tuple[int, int]:
            fitting = (n for n, purpose in enumerate(_PURPOSES) if purpose.search(one.name.lower()))
            return next(fitting, len(_PURPOSES)), len(one.packages)

        sets = sorted(self._sets(), key=rank)
        chosen = [
            one
            for one in sets
            if _FOR_BENCHMARKS.search(one.name) or one.name == "requirements.txt"
        ]
        if "pytest" in harness:
            with_pytest = [one for one in sets if any("pytest" in name for name in one.packages)]
            usual = [one for one in with_pytest if _USUAL_FOR_TESTS.search(one.name)]
            if fitting := usual or with_pytest:
                chosen.append(fitting[0])
        own = _packages(_lists(_table(self._settings, "project")).get("dependencies", ()))
        for name in (*harness, *sorted(map(_canonical, imports))):
            spellings = {name, f"py{name}", f"python-{name}"}
            is_missing = spellings.isdisjoint(own.union(*(one.packages for one in chosen)))
            if is_missing and (fitting := [one for one in sets if spellings & one.packages]):
                chosen.append(fitting[0])
        return list(dict.fromkeys(chosen))

    def build(self, harness: Collection[str], imports: Collection[str], *, in_place: bool) -> str:
        """The script that installs the project, the `harness` packages and what is imported.

        `in_place` asks for an editable install.
        """
        chosen = self._chosen(harness, imports)
        present = frozenset().union(*(one.packages for one in chosen))
        named = {
            kind: [one.name for one in chosen if one.kind == kind]
            for kind in ("extra", "group", "poetry", "file")
        }
        rest = [*_flagged("-r", named["file"]), *(name for name in harness if name not in present)]
        manager = self._manager
        pip = f"{PYTHON} -m pip install -q"
        make_environment = f"python3 -m venv {VENV}"
        install_manager = f"python3 -m venv {_TOOLS} && {_TOOLS}/bin/pip install -q {manager}"
        if manager == "uv":
            flags = [*_flagged("--group", named["group"]), *_flagged("--extra", named["extra"])]
            if not in_place:
                flags.append("--no-editable")
            sync = shlex.join(["sync", "-q", "--frozen", "--no-default-groups", *flags])
            lines = [install_manager]
            lines.append(f'UV_PROJECT_ENVIRONMENT="$PWD/{VENV}" {_TOOLS}/bin/uv {sync}')
            pip = f"{_TOOLS}/bin/uv pip install -q --python {PYTHON}"
        elif manager == "poetry":
            groups = _flagged("--with", [*named["poetry"], *named["group"]])
            install = shlex.join(["install", *groups, *_flagged("--extras", named["extra"])])
            lines = [install_manager, make_environment]
            lines.append(f'VIRTUAL_ENV="$PWD/{VENV}" {_TOOLS}/bin/poetry {install}')
        else:
            lines = [make_environment]
            if named["group"]:
                lines.append(f"{pip} 'pip>=25.1'")  # the first with --group
            rest = [*_flagged("--group", named["group"]), *rest]
            if self.is_package:
                project = f".[{','.join(named['extra'])}]" if named["extra"] else "."
                rest = ["-e", project, *rest] if in_place else [project, *rest]
        if rest:
            lines.append(f"{pip} {shlex.join(rest)}")
        return "\n".join(lines)


def _flagged(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]
