"""Finds a repository's benchmark harnesses in its files, and says how to run each."""

from collections.abc import Iterator
from posixpath import dirname, join

from benchyard.analysis.recipes.native import native_recipes
from benchyard.analysis.recipes.node import node_recipes
from benchyard.analysis.recipes.python import python_recipes
from benchyard.analysis.recipes.recipe import Recipe, Tree

__all__ = ["Recipe", "Tree", "recipes"]


def _others(tree: Tree) -> Iterator[Recipe]:
    go = {"command": "go test -run '^$' -bench . -benchmem ./..."}
    cargo = {"build": "cargo bench --no-run", "command": "cargo bench 2>&1"}
    jmh = {
        "build": "mvn -q -DskipTests package",
        "command": "java -jar target/benchmarks.jar -rf json -rff benchmarks.json",
        "results": "benchmarks.json",
    }
    for name, endings, pattern, marker, inputs in (
        ("go", ("_test.go",), r"(?m)^func Benchmark", "go.mod", go),
        ("cargo", (".rs",), r"criterion_main!|#\[bench\]", "Cargo.toml", cargo),
        ("jmh", ("pom.xml",), r"jmh-core", "pom.xml", jmh),
    ):
        for folder, own in tree.homes(tree.holding(endings, pattern), marker).items():
            yield Recipe(name, join(folder, own[0]), folder, inputs)
    for project in tree.holding((".csproj",), r'Include="BenchmarkDotNet"'):
        inputs = {
            "command": "dotnet run -c Release -- --filter '*' --exporters json",
            "results": "BenchmarkDotNet.Artifacts/results/*-report-full-compressed.json",
        }
        yield Recipe("dotnet", project, dirname(project), inputs)


def recipes(tree: Tree) -> list[Recipe]:
    return [*native_recipes(tree), *python_recipes(tree), *node_recipes(tree), *_others(tree)]
