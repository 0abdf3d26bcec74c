"""Fresh repositories that get nothing but `benchyard init`."""

import shutil
from pathlib import Path

import pytest
import yaml

from support.cli import benchyard
from support.programs import need, need_google_benchmark
from support.workflow_run import Run
from support.workflows import faults_in

WORKFLOW = ".github/workflows/benchmarks.yml"


def settings(ignore):
    """The machine of the tests is loaded, and sleeping takes next to no CPU or memory."""
    return f'threshold = "50%"\n[[benchmark]]\npattern = "*"\nmetric = "{ignore}"\nignore = true'


def init(project, files, *flags):
    project.repo.write(files)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.repo.path)
        benchyard("init", *flags)
    return project.push()


def green_then_red(project, act, first, slower):
    assert "Recorded" in act.run(first).log
    assert "regressed" not in act.run(project.propose({"README": "words"}, number=2)).summary
    act.run(project.propose(slower), code=1)
    (comment,) = project.github.comments
    assert "🔴 1 benchmark regressed" in comment["body"]


def test_cpp_on_a_gpu(project, act, gpus):
    need_google_benchmark()
    need("cmake")
    gpus.add()
    source = """#include <benchmark/benchmark.h>
#include <unistd.h>
void Wait(benchmark::State& state) { for (auto _ : state) usleep(20000); }
BENCHMARK(Wait)->UseRealTime()->Iterations(2);
"""
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(x CXX)\n"
        'option(X_BENCHMARKS "" OFF)\nif(X_BENCHMARKS)\nadd_subdirectory(perf)\nendif()',
        "perf/CMakeLists.txt": "add_compile_options($ENV{CPPFLAGS})\nadd_executable(timing t.cc)\n"
        "target_link_libraries(timing benchmark_main benchmark)",
        "perf/t.cc": source,
        "benchyard.toml": settings(ignore="cpu_time"),
    }
    green_then_red(
        project, act, init(project, files, "--gpu"), {"perf/t.cc": source.replace("20", "90")}
    )
    assert "NVIDIA H100" in project.github.comments[0]["body"]


def test_python(project, act, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # it would turn the plugin off
    monkeypatch.setenv("PIP_COMPILE", "no")
    code = "import time\ndef work(): time.sleep(0.02)\n"
    files = {
        "pyproject.toml": '[project]\nname = "waiting"\nversion = "1"\n',
        "src/waiting/__init__.py": code,
        "tests/test_speed.py": "import waiting\n"
        "def test_work(benchmark): benchmark(waiting.work)\n",
        "benchyard.toml": 'threshold = "50%"',
    }
    slower = {"src/waiting/__init__.py": code.replace("0.02", "0.09")}
    green_then_red(project, act, init(project, files), slower)


def test_go_with_a_fork(project, act, github, go):
    code = 'package wait\nimport "time"\nfunc Work() { time.Sleep(20 * time.Millisecond) }\n'
    files = {
        "the lib/go.mod": "module example.com/wait\ngo 1.18\n",
        "the lib/wait.go": code,
        "the lib/wait_test.go": 'package wait\nimport "testing"\n'
        "func BenchmarkWork(b *testing.B) { for i := 0; i < b.N; i++ { Work() } }\n",
        "benchyard.toml": settings(ignore="*/op"),
    }
    main = init(project, files, "--forks")
    assert "Recorded" in act.run(main).log
    assert "No regression" in act.run(project.propose({"README": "words"}, number=2)).summary
    event = project.propose(
        {"the lib/wait.go": code.replace("20", "90")}, source="stranger/widgets"
    )
    (artifact,) = act.run(event, code=1, kind="read").artifacts.glob("benchyard-*")
    assert github.comments == []

    head = event.payload["pull_request"]["head"]
    fields = {"head_branch": head["ref"], "head_repository": head["repo"], "conclusion": "failure"}
    run = Run(github, head["sha"], event="pull_request", name="Benchmarks", **fields)
    run.upload(artifact.name, {path.name: path.read_bytes() for path in artifact.iterdir()})
    act.run(run.event(main.sha), code=1)
    assert "🔴 1 benchmark regressed" in github.comments[0]["body"]
    assert [check["head_sha"] for check in github.checks] == [head["sha"]]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"Cargo.toml": "", "benches/a.rs": "criterion_main!(x);"}, "cargo bench"),
        ({"web/package.json": "{}", "web/a.bench.ts": "from 'vitest'"}, "working-directory: web"),
        ({"b/pom.xml": "jmh-core", "c/c.csproj": 'Include="BenchmarkDotNet"'}, "suite: jmh-b"),
        ({"it's: #1.py": "pyperf.Runner()", "requirements.txt": ""}, "-r requirements.txt pyperf"),
        ({"Makefile": "", "k.cu": "#include <nvbench/nvbench.cuh>"}, "gpu-benchmark.yml"),
        (
            {"Makefile": "-lbenchmark", "b.cc": "#include <benchmark/benchmark.h>"},
            "libbenchmark-dev",
        ),
    ],
)
def test_other_harnesses_get_a_well_formed_workflow(repo, files, said):
    repo.write(files)
    written = benchyard("init", "--json", "--forks", "--benchyard", "acme/yard").json["files"]
    assert said in Path(WORKFLOW).read_text() and "acme/yard" in Path(written[1]).read_text()
    assert faults_in(*written) == []


def test_it_asks_for_a_command_and_replaces_nothing(repo):
    repo.write(
        {"third_party/x/Makefile": "", "third_party/x/b.cc": "#include <benchmark/benchmark.h>"}
    )
    assert "give --command" in benchyard("init", code=2).err
    for _ in range(2):
        benchyard("init", "--command", "echo a: '#b'\ntrue")
    step = yaml.safe_load(Path(WORKFLOW).read_text())["jobs"]["benchmark"]["steps"][-1]
    assert step["with"] == {"command": "echo a: '#b'\ntrue"}
    assert "--force" in benchyard("init", "--command", "other", code=2).err


def test_discover_finds_executables_by_content(repo, programs):
    for name in ("a/speed", "b/speed", "_deps/x/own_test"):
        Path("build", name).parent.mkdir(parents=True)
        shutil.copy(programs / "moody", Path("build", name))
    shutil.copy(need("false"), "build/benchmark_not")
    names = {line["name"] for line in benchyard("run", "build", "--discover", "--json").lines}
    assert {name.partition("/")[0] for name in names} == {"a-speed", "b-speed"}
