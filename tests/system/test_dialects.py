"""NVBench and primbench need a GPU, so scripts stand in that take their flags and no others."""

import os
import sys
from pathlib import Path

import pytest

from benchyard.log import Log
from benchyard.runner.harnesses.dialects import NVBench
from benchyard.runner.workspace import Workspace
from support.cli import benchyard
from support.gpus import script

START = f"""#!{sys.executable}
import argparse, json, os, re, sys
times = json.load(open("times"))
flags = argparse.ArgumentParser(allow_abbrev=False)
def ran(names):
    print(*names, sep=";", file=open(os.environ["CALLS"], "a"))
    return names
def time(name):
    return times[name] * (1 + os.getpid() * 7919 % 13 / 30 * (name == "noisy (a+b)"))
"""
# It keeps the rules of NVBench's option parser. A benchmark's only axis is T.
NVBENCH = """# libnvbench
names = os.environ["NAMES"].split() if "NAMES" in os.environ else list(times)
common, chosen = {"T": "I8"}, []
words = iter(sys.argv[1:])
for word in words:
    if word == "--list":
        for number, name in enumerate(names):
            print(f"## [{number}] `{name}` (1 configurations)")
        sys.exit()
    elif word == "--json":
        out = next(words)
    elif word in ("-b", "--benchmark"):
        given = next(words)
        number = re.match("[0-9]+", given)
        if not number and given not in names:
            sys.exit(f"No benchmark named '{given}'.")
        chosen.append({**common, "index": int(number[0]) if number else names.index(given)})
    elif word in ("-a", "--axis"):
        (chosen[-1] if chosen else common)["T"] = next(words).removeprefix("T=")
    else:
        sys.exit(f"Unrecognized command-line argument: `{word}`.")
def row(choice):
    name = names[choice["index"]]
    seconds = time(name) if name in times else choice["index"] + 1
    data = [{"name": "value", "type": "float64", "value": str(seconds)}]
    summaries = [{"tag": "nv/cold/time/gpu/mean", "data": data}]
    return {"name": name, "states": [{"name": f"Device=0 T={choice['T']}", "summaries": summaries}]}
rows = [row(one) for one in chosen or [{**common, "index": n} for n in range(len(names))]]
ran([one["name"] for one in rows])
json.dump({"benchmarks": rows}, open(out, "w"))
"""
PRIMBENCH = """
flags.add_argument("--json-out"), flags.add_argument("--filter", default="")
given = flags.parse_args()
names = [name for name in times if re.search(given.filter, name)]
if not names:
    sys.exit("Error: At least one benchmark must be queued")
calls = {name: {"ms_per_batch": 4000 * time(name), "kernel_calls_per_batch": 4} for name in names}
rows = [{"name": name, "calls": calls[name]} for name in ran(names)]
context = {"general": {"algorithm": "copy"}}
json.dump({"context": context, "specializations": rows}, open(given.json_out, "w"))
"""


@pytest.fixture(params=["nvbench", "primbench"])
def name_of(request, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    script("bin/benchmark_x", START + (NVBENCH if request.param == "nvbench" else PRIMBENCH))
    repo.commit({"times": '{"steady": 2, "noisy (a+b)": 3}'})
    form = "benchmark_x/{}/Device=0 T=I8" if request.param == "nvbench" else "benchmark_x/copy/{}"
    return form.format


def test_filter_and_repetitions(name_of):
    line = benchyard("run", "bin", "--filter", "^st", "--repetitions", "3", "--json").json
    assert (line["name"], line["unit"], line["samples"]) == (name_of("steady"), "s", [2, 2, 2])
    assert "none matches the filter" in benchyard("run", "bin", "--filter", "nope", code=1).err


def test_only_the_undecided_is_measured_again(name_of):
    benchyard("run", "bin", "--against", "main", "--budget", "1000s", "--threshold", "150%")
    calls = Path("../calls").read_text().splitlines()
    assert calls[:12] == ["steady;noisy (a+b)"] * 12
    assert set(calls[12:]) == {"noisy (a+b)"}


def test_the_wrong_harness_is_a_failure(name_of):
    benchyard("run", "bin", "--harness", "google-benchmark", code=1)


@pytest.fixture
def nvbench(tmp_path, monkeypatch):
    """An executable whose benchmarks take 1, 2, 3, 4 and 5 seconds."""
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    monkeypatch.setenv("NAMES", "2d_copy sort scan sort fill")
    Path("times").write_text("{}")
    script("bin/benchmark_x", START + NVBENCH)


@pytest.mark.parametrize(
    ("pattern", "arguments", "expected"),
    [
        ("2d", "", {"2d_copy/T=I8": 1}),
        ("sort", "", {"sort/T=I8 #1": 2, "sort/T=I8 #2": 4}),
        ("scan|fill", "-a T=F32", {"scan/T=F32": 3, "fill/T=F32": 5}),
        ("", "-a T=F32 -b scan -a T=U8 -b 4", {"scan/T=U8": 3, "fill/T=F32": 5}),
        ("^s", "-b scan -a T=U8 -b fill -a T=F32", {"scan/T=U8": 3}),
        ("fill", "-a T=F32 -b scan -a T=U8 -b 4", {"fill/T=F32": 5}),
        ("scan", "-b scan -a T=U8 -b fill --benchmark scan", {"scan/T=U8": 3, "scan/T=I8": 3}),
    ],
)
def test_nvbench_runs_exactly_what_was_chosen(nvbench, pattern, arguments, expected):
    flags = ["--filter", pattern] if pattern else []
    lines = benchyard("run", "bin", f"--arguments={arguments}", *flags, "--json").lines
    found = {
        line["name"].removeprefix("benchmark_x/").replace("Device=0 ", ""): line["value"]
        for line in lines
    }
    assert found == expected


@pytest.mark.parametrize(
    ("pattern", "arguments", "code", "said"),
    [
        ("fill", "-b scan", 1, "none matches the filter"),
        ("scan", "-b scan -b nope", 1, "No benchmark named 'nope'"),
        ("(", "", 2, "filter ( is not a regular expression"),
    ],
)
def test_a_wrong_choice_for_nvbench_is_a_failure(nvbench, pattern, arguments, code, said):
    flags = ("--filter", pattern, f"--arguments={arguments}")
    assert said in benchyard("run", "bin", *flags, code=code).err


def test_a_narrowed_round_of_nvbench_keeps_namesakes_together(nvbench):
    workspace = Workspace(Path.cwd(), os.environ, None, Log())
    program = Path("bin/benchmark_x").absolute()
    words = NVBench(program, []).naming(["sort #2", "2d_copy/Device=0 T=I8"], workspace)
    assert words == ["--benchmark", "0", "--benchmark", "1", "--benchmark", "3"]
    assert NVBench(program, ["-b", "scan"]).naming(["scan/Device=0 T=I8"], workspace) is None
