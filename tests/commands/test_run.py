import json
import os
import re
import sys
from pathlib import Path

import pytest

from benchyard.runner.machine import cpu_in
from support import ROOT
from support.cli import action, benchyard, input_variables, run_step
from support.data import results_text, write_results
from support.runs import FAMILY, names, run_file, survivors

PRINT = f"echo '{results_text({'a': 1})}'"


def problems(run):
    return [(problem.kind, problem.subject) for problem in run.problems]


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


def test_a_time_out_ends_the_whole_tree():
    benchyard("run", "--command", f"{FAMILY}\nwait", "--timeout", "4s", code=1)
    assert survivors() == []


def test_what_a_command_leaves_running_is_ended_and_does_not_hang_us():
    benchyard("run", "--command", f"{FAMILY}\n{PRINT}")
    assert survivors() == []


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


def test_an_entrypoint_hides_its_inputs_outside_actions_too(monkeypatch):
    monkeypatch.setenv("INPUT_SIZE_OF_THE_USER", "7")
    script = f"env > seen; {PRINT}"
    action("run", command=script, github_token="hush-input")
    assert "INPUT_" not in Path("seen").read_text()
    action("run", command=script, github_token="hush-input", pass_env="INPUT_SIZE_OF_THE_USER")
    assert re.findall("^INPUT_.*", Path("seen").read_text(), re.M) == ["INPUT_SIZE_OF_THE_USER=7"]
    benchyard("run", "--command", script)  # the CLI has no inputs, so these are the user's
    assert "INPUT_SIZE_OF_THE_USER=7" in Path("seen").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /proc")
def test_a_benchmark_cannot_read_the_token_in_our_own_environment():
    script = f"cat /proc/$PPID/cmdline > parent; cat /proc/$PPID/environ > seen || :; {PRINT}"
    env = {**os.environ, **input_variables("run", {"command": script, "github_token": "hush"})}
    # Root may read any process, so it gives up the rights to that.
    as_a_user = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    run_step([*as_a_user, sys.executable, ROOT / "entrypoints" / "run.py"], env).expect(0)
    assert "run.py" in Path("parent").read_text() and "hush" not in Path("seen").read_text()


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
