"""Finds a repository's benchmark harnesses in its files, and says how to run each."""

from collections.abc import Iterator
from posixpath import dirname, join

from benchyard.analysis.recipes.native import native_recipes
from benchyard.analysis.recipes.node import node_recipes
from benchyard.analysis.recipes.python import python_recipes
from benchyard.analysis.recipes.recipe import Recipe, Tree

__all__ = ["Recipe", "Tree", "recipes"]

_COUNTED = ("go", "cargo")


def recipes(tree: Tree) -> list[Recipe]:
    """A recipe for each harness in each project of the repository."""
    return [
        *native_recipes(tree),
        *python_recipes(tree),
        *node_recipes(tree),
        *_go(tree),
        *_cargo(tree),
        *_jmh(tree),
        *_dotnet(tree),
    ]


def _go(tree: Tree) -> Iterator[Recipe]:
    files = tree.holding(("_test.go",), r"(?m)^func Benchmark")
    inputs = {"command": "go test -run '^$' -bench . -benchmem ./..."}
    return _for_each_project("go", tree.homes(files, "go.mod"), inputs)


def _cargo(tree: Tree) -> Iterator[Recipe]:
    files = tree.holding((".rs",), r"criterion_main!|#\[bench\]")
    # With debug information, a cause has its line.
    cargo = "CARGO_PROFILE_BENCH_DEBUG=1 cargo bench"
    inputs = {"build": f"{cargo} --no-run", "command": f"{cargo} 2>&1"}
    return _for_each_project("cargo", tree.homes(files, "Cargo.toml"), inputs)


def _jmh(tree: Tree) -> Iterator[Recipe]:
    files = tree.holding(("pom.xml",), r"jmh-core")
    inputs = {
        "build": "mvn -q -DskipTests package",
        "command": "java -jar target/benchmarks.jar -rf json -rff benchmarks.json",
        "results": "benchmarks.json",
    }
    return _for_each_project("jmh", tree.homes(files, "pom.xml"), inputs)


def _dotnet(tree: Tree) -> Iterator[Recipe]:
    for project in tree.holding((".csproj",), r'Include="BenchmarkDotNet"'):
        inputs = {
            "command": "dotnet run -c Release -- --filter '*' --exporters json",
            "results": "BenchmarkDotNet.Artifacts/results/*-report-full-compressed.json",
        }
        yield Recipe("dotnet", project, dirname(project), inputs)


def _for_each_project(
    name: str, homes: dict[str, list[str]], inputs: dict[str, str]
) -> Iterator[Recipe]:
    for folder, files in homes.items():
        yield Recipe(name, join(folder, files[0]), folder, inputs, can_be_counted=name in _COUNTED)
