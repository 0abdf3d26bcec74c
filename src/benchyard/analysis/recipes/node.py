"""Recipes for vitest, installed by the package manager whose lock file the project has."""

import re
import shlex
from collections.abc import Iterator
from posixpath import basename, dirname, join, relpath

from benchyard.analysis.recipes.recipe import Recipe, Tree

_BENCHMARK_FILE = re.compile(r"\.bench(mark)?\.[cm]?[jt]sx?$")
_SOURCE_FILE = re.compile(r"(src|lib)/.*\.[cm]?[jt]sx?$")
_IMPORT = re.compile(r"""(?:from|import|require)\s*\(?\s*["']([^"']+)""")
_BUILT_PATH = re.compile(r"(\.\.?/)+(dist|build|lib)\b")
_LOCKS = ("pnpm-lock.yaml", "yarn.lock", "bun.lock", "package-lock.json", "npm-shrinkwrap.json")
_PNPM_FOR_LOCK_VERSION = {"5": "7", "6": "8"}
_USUAL_PNPM = "10"
_STATED_VERSION = re.compile(r'"vitest"\s*:\s*"[~^]?(\d+)')
_FIRST_WITH_BENCHMARKS_IN_TESTS = 5  # the major version of vitest
_IMPORT_OF_BENCH = re.compile(r"""\bbench\b[^{}]*\}\s*from\s*["']vitest["']""")


def node_recipes(tree: Tree) -> Iterator[Recipe]:
    named = Tree([path for path in tree.paths if _BENCHMARK_FILE.search(path)], tree.read)
    for folder, own in tree.homes(named.holding(("",), "vitest"), "package.json").items():
        lock = tree.nearest(folder, _LOCKS)
        top = dirname(lock) if lock else folder
        about = tree.read(join(folder, "package.json"))
        build = _install(tree, lock)
        if top != folder:  # a workspace
            build = f"(cd {shlex.quote(relpath(top or '.', folder))} && {build})"
        if _needs_a_build(tree.below(folder), own):
            build += " && npm run build --if-present"
        output = "--outputJson"
        packages = about + tree.read(join(top, "package.json"))
        if _has_benchmarks_in_tests(packages, tree.read(join(folder, own[0]))):
            output = "--reporter=json --outputFile"
        command = f"npx vitest bench --run {output} benchmarks.json"
        inputs = {"build": build, "command": command, "results": "benchmarks.json"}
        yield Recipe("vitest", join(folder, own[0]), folder, inputs)


def _has_benchmarks_in_tests(packages: str, benchmarks: str) -> bool:
    """Whether vitest is a version that gives `bench` to a test, and lacks --outputJson.

    Where package.json has no number, as with `latest` or a catalog, the benchmarks show it.
    """
    if version := _STATED_VERSION.search(packages):
        return int(version[1]) >= _FIRST_WITH_BENCHMARKS_IN_TESTS
    return not _IMPORT_OF_BENCH.search(benchmarks)


def _install(tree: Tree, lock: str | None) -> str:
    """The command that installs a project's dependencies, with only the npm that a runner has."""
    if not lock:
        return "npm install"
    text = tree.read(lock)
    if basename(lock) == "pnpm-lock.yaml":
        about = tree.read(join(dirname(lock), "package.json"))
        stated = re.search(r'"packageManager"\s*:\s*"pnpm@([\d.]+)', about)
        written = re.search(r"lockfileVersion: \D?(\d+)", text)
        fitting = _PNPM_FOR_LOCK_VERSION.get(written[1] if written else "", _USUAL_PNPM)
        return f"npx --yes pnpm@{stated[1] if stated else fitting} install --frozen-lockfile"
    if basename(lock) == "yarn.lock":
        if "__metadata:" in text:
            return "npx --yes corepack yarn install --immutable"
        return "npx --yes yarn@1 install --frozen-lockfile"
    if basename(lock) == "bun.lock":
        return "npx --yes bun install --frozen-lockfile"
    return "npm ci"


def _needs_a_build(package: Tree, benchmarks: list[str]) -> bool:
    """Whether the benchmarks reach the built package, and not only its sources.

    A package's own name leads to what it exports, also where one of its sources uses the name.
    """
    for file in benchmarks:
        if any(_BUILT_PATH.match(path) for path in _IMPORT.findall(package.read(file))):
            return True
    name = re.search(r'"name"\s*:\s*"([^"]+)"', package.read("package.json"))
    if not name:
        return False
    sources = [path for path in package.paths if _SOURCE_FILE.match(path)]
    return any(
        path == name[1] or path.startswith(f"{name[1]}/")
        for file in (*benchmarks, *sources)
        for path in _IMPORT.findall(package.read(file))
    )
