"""Recipes for pytest-benchmark, pytest-codspeed and pyperf."""

import re
import shlex
from collections.abc import Iterator, Sequence
from posixpath import basename, commonpath, dirname, join
from typing import NamedTuple

from benchyard.analysis.recipes.python_project import PYTHON, VENV, PythonProject
from benchyard.analysis.recipes.recipe import Recipe, Tree, folders_above

_MARKERS = ("pyproject.toml", "setup.py")
_PYTEST_SETTINGS = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_WITH_FIXTURE = r"def test\w*\([^)]*\bbenchmark\b"
_ONLY_FOR_CODSPEED = r"mark\.benchmark\b|\bcodspeed_benchmark\b"
_RUNNER = r"pyperf\.Runner\(|from pyperf import[^\n]*\bRunner\b"
_IN_PARALLEL = r"""(^|[\s"'=])(-n|--numprocesses)[\s="',]*(auto|logical|\d)"""
_TIMEIT = r"""\bpyperf["',\s\\]+timeit\b"""
_MOST_NAMED = 8  # of more files, the command names their folder


class _Undoing(NamedTuple):
    package: str
    """What provides the flag."""
    flag: str


# What a project's own options for pytest would do to a benchmark, and the flags that undo it.
_UNDOING = {
    _IN_PARALLEL: _Undoing("pytest-xdist", "-n0"),
    r"--cov\b": _Undoing("pytest-cov", "--no-cov"),
    r"--benchmark-disable(?!-)": _Undoing("pytest-benchmark", "--benchmark-enable"),
    r"\bnot \w*(bench|perf|slow)": _Undoing("pytest", "-m ''"),
}
# With its default of 5 µs, a quick function's file would hold 200,000 samples.
_PYTEST_FLAGS = "--benchmark-only --benchmark-min-time=0.0002 --benchmark-json=benchmark-0.json"
_PYPERF_FLAGS = "--processes=2 --values=4 --min-time=0.01 --copy-env"


def python_recipes(tree: Tree) -> Iterator[Recipe]:
    uses_codspeed = bool(
        tree.holding((".toml", ".txt", ".cfg", ".py", ".yml", ".yaml"), "codspeed")
    )
    tests = f"{_WITH_FIXTURE}|{_ONLY_FOR_CODSPEED}" if uses_codspeed else _WITH_FIXTURE
    harnesses = {
        "pytest": (tree.holding((".py",), tests), _pytest),
        "pyperf": (tree.holding((".py",), _RUNNER), _pyperf),
        "timeit": (tree.holding((".py", ".sh"), _TIMEIT), _timeit),
    }
    for name, (files, inputs_for) in harnesses.items():
        for folder, own in tree.homes(files, *_MARKERS).items():
            project = PythonProject(tree, folder)
            needs_codspeed = Tree(own, project.tree.read).holding((".py",), _ONLY_FOR_CODSPEED)
            evidence = join(folder, own[0])
            if name == "pytest" and uses_codspeed and needs_codspeed:
                yield Recipe(name, evidence, folder, _codspeed(project, own))
            else:
                inputs = inputs_for(project, own)
                yield Recipe(name, evidence, folder, inputs, can_be_counted=name == "pytest")


def _imports(tree: Tree, files: Sequence[str]) -> set[str]:
    """The top modules that the files need, also through conftest.py and the project's modules."""
    paths = set(tree.paths)
    needed = set()
    seen = {*files, *(join(up, "conftest.py") for file in files for up in folders_above(file))}
    waiting = sorted(seen)
    while waiting:
        file = waiting.pop()
        # In the project's own modules, an indented import is mostly an optional one.
        indent = r"[ \t]*" if file in files else ""
        pattern = rf"(?m)^{indent}(?:from|import) +(\.*)([\w.]*)(?: +import +(\w+))?"
        for dots, module, member in re.findall(pattern, tree.read(file)):
            if dots:  # each dot goes up a folder; too many lead nowhere
                starts = folders_above(file)[len(dots) - 1 : len(dots)]
            else:
                needed.add(module.partition(".")[0])
                starts = ["", "src", dirname(file)]
            for start in starts:
                place = join(start, *filter(None, module.split(".")), member).rstrip("/")
                stems = (place, *folders_above(place))
                own = {f"{stem}{end}" for stem in stems for end in (".py", "/__init__.py")} & paths
                waiting += sorted(own - seen)
                seen |= own
    return needed


def _running_pytest(project: PythonProject, files: Sequence[str], plugin: str) -> tuple[str, str]:
    """The build, and the start of a command that imports what this side built.

    An extension is built for release only by a plain install, whose copy the sources must not hide.
    `python -m pytest` would put them first on the path, and so would pytest's usual import mode.
    """
    tree = project.tree
    settings = "\n".join(tree.read(name) for name in _PYTEST_SETTINGS)
    settings = re.sub(r"(?m)^\s*[#;].*", "", settings)
    options = "".join(re.findall(r"(?m)^addopts.*(?:\n(?:[ \t\]].*)?$)*", settings))
    undoing = [each for pattern, each in _UNDOING.items() if re.search(pattern, options)]
    if plugin != "pytest-benchmark":
        undoing = [each for each in undoing if each.package != "pytest-benchmark"]
    is_inside = any(_is_in_a_package(tree, file) for file in files)
    in_place = not project.is_compiled or is_inside or bool(re.search(r"(?m)^pythonpath", settings))
    start = [f"{PYTHON} -m pytest"] if in_place else [f"{VENV}/bin/pytest"]
    if not in_place and "--import-mode" not in options:
        start.append("--import-mode=append")
    packages = dict.fromkeys(["pytest", plugin, *(each.package for each in undoing)])
    build = project.build(packages, _imports(tree, files), in_place=in_place)
    return build, " ".join([*start, *(each.flag for each in undoing)])


def _is_in_a_package(tree: Tree, file: str) -> bool:
    """Whether a file is a part of what is installed, and so is imported with the sources."""
    packages = [
        folder for folder in folders_above(file) if join(folder, "__init__.py") in tree.paths
    ]
    return bool(packages) and not re.search(r"test|bench|perf", basename(packages[-1]))


def _places(files: Sequence[str]) -> str:
    """What pytest is to collect. A folder of benchmarks also brings those that are added later."""
    is_collected = all(re.fullmatch(r"test_.*|.*_test\.py", basename(file)) for file in files)
    shared = commonpath([dirname(file) for file in files])
    if is_collected and re.search(r"bench|perf", shared):
        return shlex.quote(shared)
    if is_collected and len(files) > _MOST_NAMED:
        return shlex.quote(shared or ".")
    return shlex.join(files)


def _pytest(project: PythonProject, files: Sequence[str]) -> dict[str, str]:
    build, start = _running_pytest(project, files, "pytest-benchmark")
    command = f"{start} {_PYTEST_FLAGS} {_places(files)}"
    return {"build": build, "command": command, "results": "benchmark-0.json"}


def _codspeed(project: PythonProject, files: Sequence[str]) -> dict[str, str]:
    """The inputs for tests that are benchmarks by their marker alone, which need that plugin."""
    build, start = _running_pytest(project, files, "pytest-codspeed")
    command = f"rm -rf .codspeed && {start} --codspeed --codspeed-mode=walltime {_places(files)}"
    return {"build": build, "command": command, "results": ".codspeed/results_*.json"}


def _for_scripts(project: PythonProject, files: Sequence[str]) -> str:
    """The build for benchmarks that are scripts.

    A script at the top would import a package that lies beside it, and not an installed copy.
    """
    is_flat = any(re.fullmatch(r"(?!test|bench)\w+/__init__\.py", p) for p in project.tree.paths)
    is_hidden = is_flat and any("/" not in file or file.endswith(".sh") for file in files)
    in_place = not project.is_compiled or is_hidden
    return project.build(["pyperf"], _imports(project.tree, files), in_place=in_place)


def _pyperf(project: PythonProject, files: Sequence[str]) -> dict[str, str]:
    lines = ["rm -f benchmark-[0-9]*.json"]
    for number, file in enumerate(files):
        lines.append(f"{PYTHON} {shlex.quote(file)} {_PYPERF_FLAGS} -o benchmark-{number}.json")
    build = _for_scripts(project, files)
    return {"build": build, "command": "\n".join(lines), "results": "benchmark-[0-9]*.json"}


def _timeit(project: PythonProject, files: Sequence[str]) -> dict[str, str]:
    """The inputs for scripts that call `pyperf timeit`. What that prints is read."""
    lines = [f'export PATH="$PWD/{VENV}/bin:$PATH"']
    lines += [shlex.join(["bash" if file.endswith(".sh") else "python", file]) for file in files]
    return {"build": _for_scripts(project, files), "command": "\n".join(lines)}
