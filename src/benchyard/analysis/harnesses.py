"""Finds a repository's benchmark harnesses in its files, and says how to run each."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from posixpath import basename, dirname, join, relpath


@dataclass(frozen=True)
class Tree:
    paths: Sequence[str]
    read: Callable[[str], str]

    def holding(self, endings: tuple[str, ...], pattern: str) -> list[str]:
        return [p for p in self.paths if p.endswith(endings) and re.search(pattern, self.read(p))]

    def homes(self, files: Sequence[str], *markers: str) -> dict[str, list[str]]:
        """The files by the nearest folder above them that has a marker, relative to it."""
        folders = {dirname(path) for path in self.paths if basename(path) in markers}
        found: dict[str, list[str]] = {}
        for file in files:
            folder = dirname(file)
            while folder and folder not in folders:
                folder = dirname(folder)
            found.setdefault(folder, []).append(relpath(file, folder or "."))
        return found


@dataclass(frozen=True)
class Recipe:
    """`inputs` are the action's. Each of base and head is built from a fresh checkout."""

    name: str
    evidence: str
    folder: str
    inputs: dict[str, str]
    setup: str | None = None
    is_gpu: bool = False


_NATIVE = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".h", ".hpp", ".cuh")
_BUILD_FILES = ("CMakeLists.txt", "Makefile", ".cmake", ".mk")


def _native(tree: Tree) -> Iterator[Recipe]:
    sources = tree.holding(_NATIVE, r"include\s*[<\"](benchmark/benchmark\.h|nvbench/|primbench)")
    if not sources:
        return
    # The outermost build file, as those below it are mostly its parts.
    makers = (p for p in tree.paths if basename(p) in _BUILD_FILES[:2])
    makers = (p for p in makers if sources[0].startswith(join(dirname(p), "")))
    maker = min(makers, key=lambda path: (path.count("/"), path), default=None)
    if not maker:
        return
    build = "make -j4"
    if maker.endswith(".txt"):
        switches = set(re.findall(r"(?i:option)\(\s*(\w*BENCH\w*)", tree.read(maker)))
        flags = "".join(
            f" -D{name}=ON" for name in sorted(switches) if not re.search("NO_|DIS", name)
        )
        build = f"cmake -B build -DCMAKE_BUILD_TYPE=Release{flags} && cmake --build build -j4"
    is_gpu = bool(
        any(path.endswith((".cu", ".hip")) for path in sources)
        or set(sources)
        & set(tree.holding(_NATIVE, r"include\s*[<\"](cuda|hip/|nvbench|primbench)"))
    )
    is_system = tree.holding(_BUILD_FILES, r"find_package\(\s*benchmark|-lbenchmark|libs benchmark")
    setup = "sudo apt-get update && sudo apt-get install -y libbenchmark-dev" if is_system else None
    inputs = {"build": build, "directory": "build" if maker.endswith(".txt") else "."}
    yield Recipe(
        "native", sources[0], dirname(maker), {**inputs, "discover": "true"}, setup, is_gpu
    )


def _python(tree: Tree) -> Iterator[Recipe]:
    markers = ("pyproject.toml", "setup.py")
    harnesses = {
        "pytest": tree.holding((".py",), r"def test\w*\([^)]*\bbenchmark\b"),
        "pyperf": tree.holding((".py",), r"pyperf\.Runner\("),
    }
    for name, files in harnesses.items():
        for folder, own in tree.homes(files, *markers).items():
            projects = tree.holding(
                markers, r"(?m)^\[(project|build-system|tool\.poetry)\]|setup\("
            )
            wanted = ["."] * any(dirname(path) == folder for path in projects)
            for suffix in ("", "-dev", "-test", "_dev"):
                listed = f"requirements{suffix}.txt"
                wanted += ["-r", listed] * (join(folder, listed) in tree.paths)
            # An environment of its own, so that the base never runs the head's installed code.
            python = ".benchyard-venv/bin/python"
            wanted += ["pytest", "pytest-benchmark"] if name == "pytest" else ["pyperf"]
            build = (
                f"python3 -m venv .benchyard-venv && {python} -m pip install -q "
                f"{shlex.join(wanted)}"
            )
            command = (
                f"{python} -m pytest --benchmark-only --benchmark-max-time=0.2 "
                f"--benchmark-json=benchmark-0.json {shlex.join(own if len(own) < 9 else [])}"
                if name == "pytest"
                else "rm -f benchmark-[0-9]*.json"
                + "".join(
                    f" && {python} {shlex.quote(file)} --fast -o benchmark-{number}.json"
                    for number, file in enumerate(own)
                )
            )
            inputs = {
                "build": build,
                "command": command.strip(),
                "results": "benchmark-[0-9]*.json",
            }
            yield Recipe(name, join(folder, own[0]), folder, inputs)


def _others(tree: Tree) -> Iterator[Recipe]:
    go = {"command": "go test -run '^$' -bench . -benchmem -benchtime 200ms ./..."}
    cargo = {"build": "cargo bench --no-run", "command": "cargo bench 2>&1"}
    vitest = {
        "build": "npm install",
        "command": "npx vitest bench --run --outputJson benchmarks.json",
        "results": "benchmarks.json",
    }
    jmh = {
        "build": "mvn -q -DskipTests package",
        "command": "java -jar target/benchmarks.jar -rf json -rff benchmarks.json",
        "results": "benchmarks.json",
    }
    for name, endings, pattern, marker, inputs in (
        ("go", ("_test.go",), r"(?m)^func Benchmark", "go.mod", go),
        ("cargo", (".rs",), r"criterion_main!|#\[bench\]", "Cargo.toml", cargo),
        ("vitest", (".bench.js", ".bench.ts"), r"vitest", "package.json", vitest),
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
    return [*_native(tree), *_python(tree), *_others(tree)]
