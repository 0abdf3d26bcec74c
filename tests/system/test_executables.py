"""`run` and `bisect` on compiled Google Benchmark executables."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from support import ROOT
from support.cli import COMMAND, benchyard
from support.gpus import script
from support.programs import need, need_google_benchmark, wait_until
from support.runs import FAMILY, names, run_file, survivors


@pytest.fixture
def built(programs):
    def place(*names):
        Path("build").mkdir(exist_ok=True)
        for name in names:
            shutil.copy(programs / "moody", Path("build", name))

    return place


def test_finds_and_runs_executables(repo, built):
    built("benchmark_a", "benchmark b", "not_benchmark")
    Path("build/benchmark_a.json").write_text("{}")
    Path("build/benchmark_folder").mkdir()
    result = benchyard("run", "build", "--repetitions", "3", "--filter", "Second", "--json")
    run = run_file()
    assert names(run) == {"benchmark_a/BM_Second", "benchmark b/BM_Second"}
    assert [len(line["samples"]) for line in result.lines] == [3] * 4
    assert "[2/2] benchmark_a done" in result.err
    assert (run.outcome, run.commit) == ("ok", repo.head)
    assert run.hardware.cpu and run.hardware.os
    assert run.hardware.cores == os.cpu_count()
    assert run.hardware.memory_bytes == psutil.virtual_memory().total

    benchyard("run", "build", "--pattern", "not_", "--arguments", "--benchmark_filter=First")
    assert names(run_file()) == {"not_benchmark/BM_First"}


@pytest.mark.parametrize(
    ("mood", "kind", "said"),
    [
        ("fails", "exit", "exited with code 7"),
        ("crashes", "signal", "SIGSEGV"),
        ("hangs", "timeout", "time limit of 3 s"),
        ("errs", "error", "out of widgets"),
        ("quits", None, "benchmark_quits: "),
        ("silent", "nothing", "gave no results"),
    ],
)
def test_a_failure_is_red_and_the_others_still_count(built, mood, kind, said):
    built(f"benchmark_{mood}", "benchmark_zz")
    assert said in benchyard("run", "build", "--timeout", "3s", code=1).err
    run = run_file()
    assert run.outcome == "partial"
    assert {"benchmark_zz/BM_First", "benchmark_zz/BM_Second"} <= names(run)
    (problem,) = run.problems
    assert problem.kind == kind or (kind is None and problem.kind in ("cut-off", "nothing"))


def test_finding_nothing_is_never_green(built):
    assert "cannot list build" in benchyard("run", "build", code=2).err
    built("other")
    assert "--pattern" in benchyard("run", "build", code=1).err
    benchyard("run", "build", "--allow-empty")
    built("benchmark_a")
    assert "none matches the filter" in benchyard("run", "build", "--filter", "Nope", code=1).err
    Path("build/benchmark_a").chmod(0o644)
    assert "chmod +x" in benchyard("run", "build", code=1).err


def test_raw_files_are_kept_with_the_device_listing(built, monkeypatch):
    built("benchmark_a")
    Path("rocminfo").write_text("#!/bin/sh\necho gfx90a\n")
    Path("rocminfo").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    benchyard("run", "build", "--raw-dir", "raw", "--raw-version", "6.2", "--machine", "mi250")
    assert sorted(os.listdir("raw")) == ["benchmark_a_6.2_mi250.json", "rocminfo.txt"]
    assert "benchmarks" in json.loads(Path("raw/benchmark_a_6.2_mi250.json").read_text())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_cancellation_ends_the_tree_and_keeps_what_was_measured(built, number):
    built("benchmark_a")
    Path("build/benchmark_b").write_text(f"#!/bin/bash\n{FAMILY}\nwait\n")
    Path("build/benchmark_b").chmod(0o755)
    with subprocess.Popen([*COMMAND, "run", "build"], stderr=subprocess.PIPE, text=True) as process:
        wait_until(Path("ready").exists)
        process.send_signal(number)
        assert process.stderr.read().endswith("error: cancelled\n")
    assert process.returncode == 130
    assert survivors() == []
    assert run_file().outcome == "aborted" and "benchmark_a/BM_First" in names(run_file())


def test_real_executables_are_narrowed_by_filter_and_one_sided_ones_run_once(repo, programs):
    # BM_First is ignored, and so decided from the start.
    rule = '[[benchmark]]\npattern = "*First"\nignore = true\n'
    wrapper = f'echo "${{0##*/}} ${{@: -1}}" >> {repo.path}/../calls; exec {programs}/moody "$@"'
    script("bin/benchmark_both", wrapper)
    script("bin/benchmark_old", wrapper)
    repo.commit({"benchyard.toml": f'threshold = "900%"\n{rule}'})
    os.rename("bin/benchmark_old", "bin/benchmark_new")
    verdicts = benchyard("run", "bin", "--against", "main", "--json").verdicts
    assert [verdicts[f"benchmark_{name}/BM_Second"] for name in ("both", "new", "old")] == [
        "unchanged",
        "new",
        "missing",
    ]
    calls = Path("../calls").read_text().splitlines()
    assert sum("both" not in call for call in calls) == 2
    assert set(calls[6:]) == {"benchmark_both --benchmark_filter=^(BM_Second)$"}


def test_bisect_builds_and_runs_them(repo):
    need("make")
    need_google_benchmark()
    for name in ("Makefile", "library.h", "benchmark_search.cc"):
        shutil.copy(ROOT / "examples" / "cpp" / name, name)
    slow = (repo.path / "library.h").read_text().replace("std::binary_search(", "0 < std::count(")
    commits = [repo.commit(), repo.commit(), repo.commit({"library.h": slow}), repo.commit()]
    flags = ("--directory", "build", "--build", "make", "--threshold", "400%", "--json")
    assert benchyard("bisect", commits[0], "main", *flags, code=1).json["culprit"] == commits[2]
