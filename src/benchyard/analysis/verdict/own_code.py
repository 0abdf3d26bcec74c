"""Decides whether base and head each ran their own code, from the files that they used.

A changed file that a side never used is either no part of the measured program, or it reached
the program by way of something that was made from one side alone.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from posixpath import basename, splitext

from benchyard.model.use import Use

# Files that no program is made of: docs, pictures, and files and folders that begin with a dot.
_PROSE = re.compile(
    r"(.*/)?(\.[^/]+(/.*)?|(docs?|documentation|changes|changelog\.d|news(fragments)?)/.*"
    r"|(readme|licen[cs]e|copying|notice|authors|contribut|change|history|news|notes|todo|codeowners)"
    r"[^/.]*(\.txt)?)"
    r"|.*\.(md|mdx|markdown|rst|adoc|cff|png|jpe?g|gif|svg|ico|pdf)",
    re.IGNORECASE,
)
# Code that benchmarks need not run: tests, examples and tools.
_BESIDE_THE_PROGRAM = re.compile(
    r"(^|/)(tests?|testing|examples?|samples?|scripts|tools|ci|fuzz\w*)/"
    r"|(^|/)(test_|conftest)|[._](test|spec)s?\.\w+$",
    re.IGNORECASE,
)
_BENCHMARK = re.compile(r"bench|(^|[/_.-])perf", re.IGNORECASE)
_SETTINGS = re.compile(r".*\.(toml|cfg|ini|ya?ml|lock|mod|sum)|(.*/)?(package|tsconfig).*\.json")

_BINARIES = ("", ".so", ".a", ".o", ".dylib", ".dll", ".exe", ".pyd", ".node", ".wasm", ".test")
# The endings of sources, and of what a build makes of them.
_BUILDS_INTO = {
    ending: products
    for endings, products in (
        (".c .cc .cpp .cxx .h .hh .hpp .inl .cu .cuh .hip .s .f90 .m .mm .cmake", _BINARIES),
        (".pyx .pxd .go .rs .zig .swift .nim .hs .ml .cs .fs", _BINARIES),
        (".java .kt .scala", (".class", ".jar")),
        (".ts .mts .cts .tsx .js .mjs .cjs .jsx", (".js", ".mjs", ".cjs")),
    )
    for ending in endings.split()
}
_BUILD_FILES = ("CMakeLists.txt", "Makefile", "meson.build", "Cargo.toml", "Cargo.lock", "go.mod")
_CODE = (*_BUILDS_INTO, ".py", ".rb", ".php", ".lua", ".luau", ".jl", ".r", ".pl", ".ex")
_NODE_LOCKS = ("package-lock.json", "pnpm-lock.yaml", "yarn.lock")
_PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "requirements.txt")
_COMPILER = re.compile(r"\b(go|cargo|c?make|ninja|mvn|gradlew?|dotnet|bazel|g?cc|[cg]\+\+)(\s|$)")

_OWN_PYTHON = (
    "build: python3 -m venv .venv && .venv/bin/pip install . pytest-benchmark\n"
    "  command: .venv/bin/python -m pytest --benchmark-json=results.json"
)
_USUAL_BUILDS = {
    "CMakeLists.txt": "build: cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build",
    "Cargo.toml": "build: cargo build --release",
    "go.mod": "build: go build ./...",
    "pom.xml": "build: mvn -q -DskipTests package",
    "package.json": "build: npm ci && npm run build --if-present",
    "pyproject.toml": _OWN_PYTHON,
    "setup.py": _OWN_PYTHON,
    "Makefile": "build: make",
}


@dataclass(frozen=True)
class Doubt:
    """A reason to think that base and head ran the same code."""

    message: str
    """The cause, then the lines that mend it."""
    is_total: bool
    """No changed file was used, so more rounds can show nothing."""


def doubt_about(changed: Collection[str], sides: Sequence[Use], script: str) -> Doubt | None:
    """Why the sides may have run the same code. `script` is the build and the command."""
    relevant = [name for name in sorted(changed) if not _PROSE.fullmatch(name)]
    unused = [name for name in relevant if not _is_used(name, sides)]
    is_total = not any(_is_used(name, sides) for name in changed)
    for side in sides:
        if side.copies:
            name, place = next(iter(side.copies.items()))
            cause = f"both sides imported one copy of {name}, which lies at {place}"
            remedy = "Install it with `pip install -e .`, or let each side install its own"
            return Doubt(f"{cause}. {remedy}:\n  {_OWN_PYTHON}", is_total)
    for name in unused:
        for side in sides:
            if name in side.sources and (reason := _bypass(name, side, script, is_total)):
                remedy = "Move the steps that build or install it into the action's inputs, as in"
                return Doubt(f"{reason}. {remedy}:\n  {usual_build(side.sources)}", is_total)
    return None


def doubt_about_sizes(files: Collection[str], sides: Sequence[Use]) -> Doubt | None:
    """Why both sides may have taken the size of one and the same file."""
    for side in sides:
        if shared := sorted(side.prebuilt.intersection(files)):
            cause = f"both sides took the size of {shared[0]}, which an earlier step built"
            remedy = "Move the steps that build it into the action's inputs, as in"
            return Doubt(f"{cause}. {remedy}:\n  {usual_build(side.sources)}", is_total=False)
    return None


def is_same_program(changed: Collection[str], sides: Sequence[Use]) -> bool:
    """Whether only docs and the like changed, and both sides were seen to use none of them."""
    if not (changed and all(_PROSE.fullmatch(name) for name in changed)):
        return False
    return all(side.used is not None and side.used.isdisjoint(changed) for side in sides)


def usual_build(sources: Collection[str]) -> str:
    """The lines of a workflow that would build such a project."""
    found = (lines for name, lines in _USUAL_BUILDS.items() if name in sources)
    return next(found, "build: THE STEPS THAT BUILD THE BENCHMARKS")


def _is_used(name: str, sides: Sequence[Use]) -> bool:
    """Whether every side that has this file used it."""
    return all(name in (side.used or ()) for side in sides if name in side.sources)


def _ending(name: str) -> str:
    return ".so" if ".so." in basename(name) else splitext(name)[1].lower()


def _bypass(name: str, side: Use, script: str, is_total: bool) -> str | None:
    """Says how a changed file that was not used may be in the program all the same; or None."""
    if _BESIDE_THE_PROGRAM.search(name) and not _BENCHMARK.search(name):
        return None
    products = _BINARIES if basename(name) in _BUILD_FILES else _BUILDS_INTO.get(_ending(name), ())
    made = [each for each in sorted(side.prebuilt) if _ending(each) in products]
    if side.used is None:
        if products == _BINARIES and not _COMPILER.search(script):
            return f"{name} changed, but neither the build nor the command compiles it"
        return None
    if made:
        return f"{name} changed, but both sides ran {made[0]}, which an earlier step built"

    has_node = any(_ending(each) in (".js", ".mjs", ".cjs", ".ts") for each in side.used)
    if (name in _NODE_LOCKS and has_node) or (name in _PYTHON_LOCKS and side.ran_python):
        return f"{name} changed, but both sides ran the dependencies that an earlier step installed"
    if _ending(name) == ".py" and side.ran_python:
        return None  # had a copy been imported, it would be known
    if _SETTINGS.fullmatch(name):
        is_bypassed = not side.used
    elif _ending(name) in _CODE:
        is_bypassed = not uses_the_project(side, script)
    else:  # data, of which the benchmarks may read only some
        reads_such = any(_ending(each) == _ending(name) for each in side.used)
        is_bypassed = is_total and not (reads_such or uses_the_project(side, script))
    if is_bypassed:
        return (
            f"{name} changed, but the benchmarks use none of the project's code in their work "
            "tree, so both sides ran a copy that was built or installed elsewhere"
        )
    return None


def uses_the_project(side: Use, script: str) -> bool:
    """Whether a side used code other than the benchmarks and the scripts that start them."""
    words = {basename(word) for word in re.split(r"[\s'\";&|<>()=]+", script)}
    return any(
        _ending(name) in _CODE
        and not (_BENCHMARK.search(name) or _BESIDE_THE_PROGRAM.search(name))
        and (basename(name) not in words or _BUILDS_INTO.get(_ending(name)) == _BINARIES)
        for name in side.used or ()
    )
