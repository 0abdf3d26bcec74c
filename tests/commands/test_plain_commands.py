"""`time` and `size`: alone, in turns, against history, in `bisect` and in `detect`."""

import json
import sys
from pathlib import Path

import pytest

from support.cli import benchyard
from support.data import results_text
from support.runs import run_file

MIB = 1 << 20
NOT_COUNTED = ("--count", "never", "--explain", "never")


def python(code):
    return f'{sys.executable} -S -c "{code}"'


def measured(*flags, code=0):
    lines = benchyard("run", *flags, "--json", code=code).lines
    return {(line["name"], line["metric"]): line for line in lines}


def verdicts(*flags, code):
    return {key: line["verdict"] for key, line in measured(*flags, code=code).items()}


def test_time_cpu_time_and_memory_include_the_children():
    child = python("import time; x = bytearray(b'x') * (60 << 20); time.sleep(0.1)")
    found = measured(
        "--time", f"big = true && ({child})", "--time", "small=true", "--repetitions", 2
    )
    time, cpu, memory = (found["big", metric] for metric in ("time", "cpu_time", "peak_memory"))
    assert (time["unit"], memory["unit"], len(time["samples"])) == ("s", "B", 2)
    assert 0 < cpu["value"] <= time["value"] - 0.09
    assert 60 * MIB < memory["value"] < 100 * MIB
    if sys.platform == "linux":  # neither our memory nor that of the stopwatch
        assert found["small", "peak_memory"]["value"] < 4 * MIB


def test_a_command_is_warmed_up_and_repeated_with_its_output_left_out():
    result = benchyard("run", "--time", "a=echo ::error::x | tee -a calls", "--repetitions", 3)
    assert len(Path("calls").read_text().splitlines()) == 1 + 3
    assert "::error" not in result.out + result.err
    assert len(measured("--time", "a=true")["a", "time"]["samples"]) >= 5


def test_a_command_gets_the_usual_signals():
    default = "import signal; assert signal.getsignal(2) is signal.default_int_handler"
    measured("--time", f"a={python(default)}", "--time", "b=! yes | head -1", "--repetitions", 1)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--time", "a=echo no such thing >&2; exit 3"), "no such thing\n"),
        (("--time", "a=kill -SEGV $$"), "a: it was killed by SIGSEGV"),
        (("--time", "a=./absent"), "a: it exited with code 127"),
        (("--time", "a=sleep 60", "--timeout", "0.3s"), "a: it was stopped at the time limit"),
        (("--size", "dist/*.js"), "dist/*.js: there is no such file"),
    ],
)
def test_a_failure_is_red_and_the_rest_is_kept(flags, said):
    Path("file").write_text("12345")
    assert said in benchyard("run", *flags, "--size", "file", code=1).err
    assert [(item.name, item.value) for item in run_file().measurements] == [("file", 5)]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--time", "./app"), "NAME=COMMAND"),
        (("--time", "./app --level=9"), "NAME=COMMAND"),
        (("--time", "a=true", "--time", "a=false"), "two commands are called a"),
        (("--size", "a", "--results", "b"), "time and size measure by themselves"),
        (("--size", "/etc/passwd", "--against", "HEAD"), "outside the checkout"),
    ],
)
def test_wrong_options(repo, flags, said):
    assert said in benchyard("run", *flags, code=2).err


def test_sizes_of_names_folders_and_globs(repo):
    repo.write({"a b.bin": "123", "dist/x.js": "1", "dist/sub/é.js": "", "lib/y.so": "12"})
    found = measured("--size", "a b.bin,dist", "--size", "lib/*.so", "--size", "dist/x.js")
    sizes = {"a b.bin": 3, "dist/sub/é.js": 0, "dist/x.js": 1, "lib/y.so": 2}
    assert {name: line["value"] for (name, _), line in found.items()} == sizes
    assert {(line["metric"], line["unit"]) for line in found.values()} == {("size", "B")}


def test_in_turns_beside_the_projects_own_benchmarks(repo):
    nap = "import sys, time; x = bytearray(b'x') * (%d << 20); time.sleep(%s)"
    repo.commit({"app.py": nap % (1, 0), "lib.c": "x" * 1000, "times": results_text({"own": 1})})
    repo.write({"app.py": nap % (40, 0.2), "lib.c": "x" * 1040})
    flags = ("--command", "cat times", "--time", f"app={sys.executable} -S app.py")
    flags += ("--build", "mkdir -p build; cp lib.c build/lib", "--size", "build/lib")
    found = verdicts(*flags, "--against", "main", "--rounds", 6, *NOT_COUNTED, code=1)
    for key in (("app", "peak_memory"), ("build/lib", "size")):
        assert found[key] == "regressed"
    assert found["app", "time"] != "unchanged" and found["own", "time"] == "unchanged"
    assert not run_file().doubt
    assert "--time 'app=" in run_file().repeat and "--size build/lib" in run_file().repeat


def test_a_size_needs_no_more_than_the_first_turns(repo):
    repo.commit({"data": "x" * 1000})
    repo.write({"data": "x" * 1016})
    assert verdicts("--size", "data", "--against", "main", code=0) == {
        ("data", "size"): "unchanged"
    }
    assert len(run_file().rounds) == 2


def test_a_file_that_an_earlier_step_built_proves_nothing(repo):
    repo.commit({"app.c": "old"})
    repo.write({"app.c": "new", "build/app": "built"})
    found = verdicts("--size", "build/app", "--against", "main", code=0)
    assert found == {("build/app", "size"): "inconclusive"} and "earlier step" in run_file().doubt


def test_nor_does_it_when_the_other_benchmarks_run_their_own_code(repo):
    repo.commit({"app.py": "1", "times": results_text({"own": 1})})
    repo.write({"app.py": "2", "build/bundle": "built"})
    flags = ("--command", "cat app.py >&2; cat times", "--size", "build/bundle")
    found = verdicts(*flags, "--against", "main", code=0)
    assert found["build/bundle", "size"] == "inconclusive"
    assert "the size of build/bundle, which an earlier step built" in run_file().doubt


def test_a_tracked_file_is_its_own_whatever_else_changed(repo):
    repo.commit({"logo": "x", "app.py": "1"})
    repo.write({"app.py": "2"})
    assert verdicts("--size", "logo", "--against", "main", code=0) == {
        ("logo", "size"): "unchanged"
    }


@pytest.mark.parametrize(
    "rule", ['pattern = "data"\nlimit = "1K"', 'pattern = "./data"\nlimit = 1']
)
def test_a_limit_that_holds_nothing_is_said(repo, rule):
    repo.write({"data": "x" * 2000, "benchyard.toml": f"[[benchmark]]\n{rule}"})
    assert "holds nothing" in benchyard("run", "--size", "./data").err


def test_a_limit_needs_no_base(repo):
    repo.commit({"data": "x" * 2000, "benchyard.toml": '[[benchmark]]\npattern="*"\nlimit="1 KiB"'})
    assert (
        "data (size) is 2000 B: above its limit" in benchyard("run", "--size", "data", code=1).err
    )
    assert "1 benchmark regressed" in benchyard("compare", "benchyard-run.jsonl", code=1).out
    benchyard("run", "--size", "data", "--against", "main", code=1)


def sized_history(repo, sizes):
    return [repo.commit({"data": "x" * size, "app": f"exit 0 # {size}"}) for size in sizes]


def test_bisect_follows_a_size_and_a_command(repo):
    commits = sized_history(repo, [1000, 1016, 1000, 1100, 1116, 1116])
    line = benchyard("bisect", commits[0], "main", "--size", "data", "--json", code=1).json
    assert (line["culprit"], line["metric"]) == (commits[3], "size")

    greedy = repo.commit({"app": python("x = bytearray(b'x') * (40 << 20)")})
    repo.commit()
    flags = ("--time", "app=sh app", "--rounds", 8, "--json")
    assert benchyard("bisect", commits[4], "main", *flags, code=1).json["culprit"] == greedy


def test_detect_and_the_dashboard_need_one_run_of_a_size(repo):
    commits = []
    for size in (1000, 1016, 1100):
        commits += sized_history(repo, [size])
        benchyard("run", "--size", "data", "--time", "app=sh app", "--repetitions", 1)
        benchyard("record", "benchyard-run.jsonl")
    (change,) = benchyard("detect", "--json", code=None).lines
    assert change["culprit"] == commits[2] and "data" in json.dumps(change)
    benchyard("dashboard", "--out", "site")
    data = "".join(path.read_text() for path in Path("site").rglob("data/**/*.js"))
    assert all(word in data for word in ('"peak_memory"', '"cpu_time"', '"size"'))


def test_the_root_action_guards_a_size_from_the_first_push(team, github):
    inputs = {"size": "data", "results": "", "suite": "sizes", "settle": "false"}
    team.job(team.project.push({"data": "x" * 1000}), **inputs)
    red = team.job(team.project.propose({"data": "x" * 1040}), code=1, **inputs)
    assert red.outputs["verdict"] == "regressed"
    assert "`data (size)`" in github.comments[0]["body"]
    assert "--size data --against" in github.comments[0]["body"]
