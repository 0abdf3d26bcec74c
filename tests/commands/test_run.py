import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from benchyard.model import runfile
from benchyard.runner.machine import cpu_in
from support.cli import COMMAND, action, benchyard
from support.data import results_text, write_results
from support.programs import is_running, wait_until

PRINT = f"echo '{results_text({'a': 1})}'"


@pytest.fixture
def built(programs):
    def place(*names):
        Path("build").mkdir(exist_ok=True)
        for name in names:
            shutil.copy(programs / "moody", Path("build", name))

    return place


def run_file():
    return runfile.decode(Path("benchyard-run.jsonl").read_text(), strict=True)


def names(run):
    return {item.name for item in run.measurements}


def problems(run):
    return [(problem.kind, problem.subject) for problem in run.problems]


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


def test_a_command_and_its_results():
    script = f"mkdir -p out; {PRINT} > out/1.json; {PRINT} > out/2.json"
    for _ in range(2):  # the second time the files are rewritten, not stale
        result = benchyard("run", "--command", script, "--results", "out/*.json", "--json")
        assert result.json["samples"] == [1, 1]


@pytest.mark.parametrize(
    ("script", "expected", "kept"),
    [
        ("true", [("nothing", "new*"), ("stale", "old.json")], set()),
        (f"{PRINT} > new.json", [("stale", "old.json")], {"a"}),
        (f"{PRINT} > new.json; false | cat; echo", [("exit", "the command")], {"a"}),
        (f"{PRINT} | tr -d ] | tee old.json > new.json", None, {"a"}),
    ],
)
def test_stale_missing_and_cut_off_results(script, expected, kept):
    write_results({"old": 1}, "old.json")
    benchyard("run", "--command", script, "--results", "old.json,new*", code=1)
    assert problems(run_file()) == (expected or [("cut-off", "old.json"), ("cut-off", "new.json")])
    assert names(run_file()) == kept


def test_a_failed_build_makes_a_broken_run_that_can_be_recorded(repo):
    benchyard("run", "--build", "exit 2", "--command", PRINT, code=1)
    assert (run_file().outcome, problems(run_file())) == ("broken", [("build", "the build")])
    assert "_broken_" in benchyard("record", "benchyard-run.jsonl").json["key"]
    benchyard("compare", "benchyard-run.jsonl", code=1)


# A child, one that ignores SIGTERM, and a daemon that has left the session and its parent.
FAMILY = f"""
sleep 300 & echo $! >> pids
(trap '' TERM; exec sleep 300) & echo $! >> pids
{sys.executable} -c 'import subprocess as s
print(s.Popen(["sleep", "300"], start_new_session=True, stdout=-3, stderr=-3).pid)' >> pids
touch ready
"""


def survivors():
    pids = Path("pids").read_text().split()
    assert len(pids) == 3
    return list(filter(is_running, pids))


def test_a_time_out_ends_the_whole_tree():
    benchyard("run", "--command", f"{FAMILY}\nwait", "--timeout", "4s", code=1)
    assert survivors() == []


def test_what_a_command_leaves_running_is_ended_and_does_not_hang_us():
    benchyard("run", "--command", f"{FAMILY}\n{PRINT}")
    assert survivors() == []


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


def test_output_cannot_issue_workflow_commands(project, monkeypatch):
    project.start_job(project.push(), monkeypatch)
    entries = [
        {"name": "::notice::planted", "value": 1},
        {"name": "x ##[notice]planted", "value": 1},
    ]
    entries.append({"name": "y\n::notice::planted", "value": None})
    Path("planted").write_text(
        "::notice::planted\n \t::notice::planted\nx\r::notice::planted\nx ##[notice]planted\n"
        "\x1b[0m::notice::planted\n#\x00#[notice]planted\n" + json.dumps(entries)
    )
    script = 'cat planted; cat planted >&2; echo planted=1 >> "${GITHUB_OUTPUT:-/dev/null}"'
    step = action("run", command=script, code=1)
    assert step.out.count("planted") > 12
    assert not re.search(r"^\s*::notice|##\[", step.out + step.err, re.MULTILINE)
    assert "planted" not in step.outputs


def test_tokens_reach_no_benchmark_unless_named(project, monkeypatch):
    project.start_job(project.push(), monkeypatch)
    for name in ("GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "ACTIONS_RUNTIME_TOKEN"):
        monkeypatch.setenv(name, f"hush-{name}")
    script = f"env > seen; {PRINT}"
    step = action("run", command=script, github_token="hush-input")
    assert "hush" not in Path("seen").read_text() + Path(step.outputs["run-file"]).read_text()
    action("run", command=script, pass_env="GITHUB_TOKEN")
    assert re.findall("hush.*", Path("seen").read_text()) == ["hush-GITHUB_TOKEN"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "give either"),
        (["build", "--command", "true"], "give either"),
        (["--command", "true", "--filter", "x"], "put them in the command"),
        (["build", "--pattern", "("], "--pattern is '('"),
        (["build", "--timeout", "soon"], "90s, 10m"),
        (["build", "--repetitions", "0"], "1 or more"),
        (["build", "--against", "main"], "needs a git checkout"),
    ],
)
def test_wrong_calls(arguments, said):
    assert said in benchyard("run", *arguments, code=2).err


def test_an_arm_server_has_a_cpu_name():
    cpuinfo = "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n"
    assert cpu_in(cpuinfo) == "CPU implementer 0x41, CPU part 0xd0c"
