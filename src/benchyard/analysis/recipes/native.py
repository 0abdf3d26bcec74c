"""Recipes for Google Benchmark, NVBench and primbench, built by CMake or make."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, join, normpath

from benchyard.analysis.recipes.recipe import Recipe, Tree, folders_above

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".h", ".hpp", ".cuh")
_CMAKE_FILES = ("CMakeLists.txt", ".cmake")
_BUILD_FILES = (*_CMAKE_FILES, "Makefile", ".mk")
_WITH_LINES = "CFLAGS=-g CXXFLAGS=-g"  # so that a cause has its line; the code stays the same
_COMMAND = re.compile(r"^[ \t]*(\w+)[ \t]*\(([^)]*)\)", re.MULTILINE)
_FOR_BENCHMARKS = re.compile(r"(?i)\w*BENCH(MARK(S|ING)?|ES)?(_ENABLED?)?")
_NEGATIVE = re.compile(r"(?i)(^|_)(NO|DISABLED?|SKIP|WITHOUT|SYSTEM|EXTERNAL|DOWNLOAD)(_|$)")


def native_recipes(tree: Tree) -> Iterator[Recipe]:
    sources = tree.holding(_SOURCES, r"include\s*[<\"](benchmark/benchmark\.h|nvbench/|primbench)")
    if not sources:
        return
    # The outermost build file, as those below it are mostly its parts.
    makers = (p for p in tree.paths if basename(p) in ("CMakeLists.txt", "Makefile"))
    makers = (p for p in makers if sources[0].startswith(join(dirname(p), "")))
    maker = min(makers, key=lambda path: (path.count("/"), path), default=None)
    if not maker:
        return
    folder = dirname(maker)
    inputs = {"build": "make -j4", "directory": "."}
    if basename(maker) == "CMakeLists.txt":
        own = Tree(sources, tree.read).below(folder).paths
        flags = " ".join(["-DCMAKE_BUILD_TYPE=Release", *_cmake_flags(tree.below(folder), own)])
        build = f"cmake -B build {flags} && cmake --build build -j4"
        inputs = {"build": build, "directory": "build"}
    on_gpus = tree.holding(_SOURCES, r"include\s*[<\"](cuda|hip/|nvbench|primbench)")
    is_gpu = any(path.endswith((".cu", ".hip")) or path in on_gpus for path in sources)
    is_system = tree.holding(_BUILD_FILES, r"find_package\(\s*benchmark|-lbenchmark|libs benchmark")
    packages = ("libbenchmark-dev",) if is_system else ()
    if basename(maker) == "CMakeLists.txt" and not is_gpu:
        inputs["build"] = f"{_WITH_LINES} {inputs['build']}"
    inputs["discover"] = "true"
    yield Recipe("native", sources[0], folder, inputs, packages, is_gpu, can_be_counted=not is_gpu)


def _commands(tree: Tree, path: str) -> Iterator[tuple[str, list[str]]]:
    """Each command of a CMake file, with its words."""
    project = re.search(r"(?im)^\s*project\s*\(\s*\"?([\w-]+)", tree.read("CMakeLists.txt"))
    text = tree.read(path).replace("${PROJECT_NAME}", project[1] if project else "")
    for name, words in _COMMAND.findall(re.sub(r"(?m)(^|\s)#.*", "", text)):
        yield name.lower(), re.findall(r'[^\s"(]+', words)


def _cmake_flags(tree: Tree, sources: Sequence[str]) -> list[str]:
    """The options that build the benchmarks, from whichever file declares them."""
    options: set[str] = set()
    has_ctest = False
    cmake_files = [path for path in tree.paths if path.endswith(_CMAKE_FILES)]
    for path in cmake_files:
        for name, words in _commands(tree, path):
            is_cached = name == "set" and "CACHE" in words and "BOOL" in words
            if words and (name.endswith("option") or (is_cached and "FORCE" not in words)):
                options.add(words[0])
            if name == "include" and words == ["CTest"]:
                has_ctest = True
    guards = _guards(tree, sources)
    named = {name for name in options | guards if _FOR_BENCHMARKS.fullmatch(name)}
    wanted = {name for name in named | (guards & options) if re.fullmatch(r"[\w-]+", name)}
    flags = [f"-D{name}=ON" for name in sorted(wanted) if not _NEGATIVE.search(name)]
    if has_ctest and "BUILD_TESTING" not in guards:
        flags.append("-DBUILD_TESTING=OFF")
    return flags


def _guards(tree: Tree, sources: Sequence[str]) -> set[str]:
    """The variables that must be on for CMake to reach the first benchmark's source."""
    found: set[str] = set()
    source = sources[0]
    way = folders_above(source)
    for folder in way:
        conditions: list[set[str]] = []
        for name, words in _commands(tree, join(folder, "CMakeLists.txt")):
            places = {normpath(join(folder, word)) for word in words}
            if name in ("else", "elseif", "endif"):
                conditions = conditions[:-1]
            if name in ("if", "elseif", "else"):
                conditions.append(set() if name == "else" else _needed(words))
            elif source in places or (name == "add_subdirectory" and places.intersection(way)):
                found.update(*conditions)
    return found


def _needed(condition: Sequence[str]) -> set[str]:
    """The variables that make a condition true. Of alternatives, that for benchmarks is taken."""
    names = [word.strip("${}") for word in condition]
    positive = [name for before, name in zip(["", *names], names, strict=False) if before != "NOT"]
    if "OR" in names:
        return {next(filter(_FOR_BENCHMARKS.fullmatch, positive), positive[0])}
    return set(positive)
