"""`init` on the layouts that real projects have. `--check` runs what it wrote."""

import subprocess
from pathlib import Path

import pytest
import yaml

from support.cli import benchyard
from support.programs import need, need_google_benchmark
from support.workflows import faults_in

WORKFLOW = Path(".github/workflows/benchmarks.yml")
PROJECT = '[project]\nname = "widget"\nversion = "1"\n'
TEST = "def test_work(benchmark):\n    benchmark(len, '')\n"
VITEST = {"a.bench.mts": "import { bench } from 'vitest'", "package.json": "{}"}
NAMED = {**VITEST, "package.json": '{"name": "widget"}'}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # it would turn the plugin off
    monkeypatch.setenv("PIP_COMPILE", "no")


def check(repo, files, *flags, code=0):
    repo.write(files)
    (found,) = benchyard("init", "--check", "--json", *flags, code=code).json["checks"]
    return found


@pytest.mark.parametrize(
    ("files", "said", "unsaid"),
    [
        (
            {
                "pyproject.toml": PROJECT + '[project.optional-dependencies]\ndocs = ["sphinx"]\n'
                'test = ["pytest>=8"]\nyaml = ["PyYAML"]\n',
                "src/widget/__init__.py": "from .text import load\ndef draw():\n    import sphinx",
                "src/widget/text.py": "import yaml",
                "test_a.py": f"import widget\n{TEST}",
            },
            "-e '.[test,yaml]' pytest-benchmark",
            "docs",
        ),
        (
            {
                "pyproject.toml": PROJECT + '[dependency-groups]\nbase = ["pytest-benchmark"]\n'
                'tests = ["pytest", {include-group = "base"}]\nlint = ["ruff"]\n',
                "bench/test_a.py": TEST,
            },
            "-e . --group tests\n",
            "lint",
        ),
        (
            {
                "pyproject.toml": '[tool.poetry.group.perf.dependencies]\npytest-benchmark = "*"',
                "poetry.lock": "",
                "test_a.py": TEST,
            },
            "poetry install --with perf",
            "-e .",
        ),
        (
            {"setup.py": "setup(extras_require={'dev': ['pytest']})", "test_a.py": TEST},
            "-e '.[dev]'",
            "uv",
        ),
        (
            {
                "requirements/test.txt": "pytest-cov",
                "requirements/codspeed.txt": "-r test.txt\npytest-codspeed",
                "requirements/doc.txt": "sphinx",
                "pytest.ini": "[pytest]\naddopts =\n  # -m 'not slow'\n  -n auto\n  --cov\n",
                "test_a.py": TEST,
            },
            "-m pytest -n0 --no-cov --benchmark-only",
            "doc.txt",
        ),
        (
            {"setup.py": "setup(ext_modules=[])", "pkg/__init__.py": "", "pkg/test_a.py": TEST},
            "-e .",
            "--import-mode",
        ),
        ({"bench.py": "from pyperf import Runner"}, "bench.py --processes", "-e ."),
        ({**VITEST, "package-lock.json": ""}, "npm ci", "npm run build"),
        (
            {**VITEST, "pnpm-lock.yaml": "lockfileVersion: '6.0'"},
            "pnpm@8 install --frozen",
            "npm ci",
        ),
        ({**NAMED, "src/a.ts": "import { b } from 'widget/b'"}, "npm run build", "npm ci"),
        ({**NAMED, "a.bench.mts": "import 'vitest'; import 'widget'"}, "npm run build", "npm ci"),
        ({**NAMED, "src/a.ts": "import { b } from 'widgets'"}, "npm install", "npm run build"),
        (
            {**VITEST, "package.json": '{"devDependencies": {"vitest": "catalog:", "ws": "^8"}}'},
            "--outputJson",
            "--reporter",
        ),
        (
            {**VITEST, "a.bench.mts": "import { test } from 'vitest'; test('', ({ bench }) => 1)"},
            "--reporter=json --outputFile",
            "--outputJson",
        ),
        ({"test_a.py": TEST, ".pytest.toml": '[pytest]\naddopts = ["-n", "auto"]'}, "-n0", "--cov"),
        ({**VITEST, "yarn.lock": ""}, "yarn@1 install --frozen-lockfile", "npm ci"),
        (
            {
                "package.json": '{"packageManager": "pnpm@9.1.0"}',
                "pnpm-lock.yaml": "",
                "web/package.json": '{"devDependencies": {"vitest": "^5.0.0"}}',
                "web/a.bench.js": "import 'vitest'; import { x } from './dist/index.js'",
            },
            "(cd .. && npx --yes pnpm@9.1.0 install --frozen-lockfile) && npm run build",
            "--outputJson",
        ),
    ],
)
def test_dependencies_are_found(repo, files, said, unsaid):
    repo.write({**files, ".gitignore": ""})
    benchyard("init")
    (job,) = yaml.safe_load(WORKFLOW.read_text())["jobs"].values()
    (step,) = (step for step in job["steps"] if "/benchyard@" in step.get("uses", ""))
    inputs = "\n".join(step["with"].values())
    assert said in inputs and unsaid not in inputs
    assert faults_in(WORKFLOW) == []


EXTENSION = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", 0, -1, 0};
PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
"""


def test_a_compiled_extension_is_used_though_the_sources_lie_at_the_top(repo):
    need("cc")
    files = {
        "setup.py": "from setuptools import Extension, setup\nsetup(name='widget', "
        "packages=['widget'], ext_modules=[Extension('widget._fast', ['widget/_fast.c'])])",
        "widget/__init__.py": "",
        "widget/_fast.c": EXTENSION,
        "tests/__init__.py": "",
        "tests/test_speed.py": f"import widget._fast\n{TEST}",
    }
    assert check(repo, files)["benchmarks"] == ["tests/test_speed.py::test_work"]


def test_a_uv_lock_with_benchmarks_for_codspeed(repo):
    files = {
        "pyproject.toml": PROJECT + '[dependency-groups]\ntest = ["pytest-codspeed"]\n',
        "widget.py": "",
        "test_speed.py": "import pytest, widget\n@pytest.mark.benchmark\ndef test_whole(): pass\n",
    }
    repo.write(files)
    subprocess.run([need("uv"), "lock", "--quiet"], check=True)
    assert check(repo, {})["benchmarks"] == ["test_speed.py::test_whole"]
    assert "--frozen --no-default-groups --group test" in WORKFLOW.read_text()


def test_a_script_that_calls_pyperf_timeit(repo):
    line = "python -m pyperf timeit --name 'the work' -s 'import widget' 'widget.work()'"
    assert check(repo, {"bench.sh": line, "widget.py": "work = list"})["benchmarks"] == ["the work"]


def test_cmake_options_below_the_top_file(repo):
    need_google_benchmark()
    need("cmake")
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(x CXX)\ninclude(CTest)\n"
        "include(cmake/flags.cmake)\nif(BUILD_TESTING OR X_BENCH_RIVALS)\n"
        "message(FATAL_ERROR download)\nendif()\nif(X_EXTRAS)\nadd_subdirectory(more)\nendif()",
        "cmake/flags.cmake": 'option(X_EXTRAS "" OFF)\noption(X_BENCH_RIVALS "" OFF)',
        "more/CMakeLists.txt": 'option(${PROJECT_NAME}_TIMING "" OFF)\nif(${PROJECT_NAME}_TIMING)\n'
        "add_compile_options($ENV{CPPFLAGS})\nadd_executable(timing t.cc)\n"
        "target_link_libraries(timing benchmark_main benchmark)\nendif()",
        "more/t.cc": "#include <benchmark/benchmark.h>\n"
        "void Work(benchmark::State& state) { for (auto _ : state) {} }\nBENCHMARK(Work);",
    }
    assert check(repo, files)["benchmarks"] == ["timing/Work"]


def test_the_check_has_no_ignored_files_and_says_what_to_mend(repo):
    repo.write({"build/times": '[{"name": "a", "unit": "s", "value": 1}]'})
    result = benchyard("init", "--check", "--command", "cat build/times", code=1)
    assert "No such file" in result.err and "add it to the build" in result.out
    assert "Commit and push" not in result.out
    failed = check(repo, {}, "--force", "--command", "true", "--build", "exit 7", code=1)
    assert "exited with code 7" in failed["faults"][0] and "--build" in failed["faults"][0]
    assert repo.git("status", "--short") == "?? .github/"
