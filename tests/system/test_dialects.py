"""NVBench and primbench need a GPU, so scripts stand in that take their flags and no others."""

import sys
from pathlib import Path

import pytest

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
NVBENCH = """# libnvbench
flags.add_argument("--json"), flags.add_argument("--list", action="store_true")
flags.add_argument("--benchmark", action="append", choices=list(times))
given = flags.parse_args()
if given.list:
    for number, name in enumerate(times):
        print(f"## [{number}] `{name}` (1 configurations)")
    sys.exit()
def state(name):
    data = [{"name": "value", "type": "float64", "value": str(time(name))}]
    return {"name": "Device=0 T=I8", "summaries": [{"tag": "nv/cold/time/gpu/mean", "data": data}]}
rows = [{"name": name, "states": [state(name)]} for name in ran(given.benchmark or times)]
json.dump({"benchmarks": rows}, open(given.json, "w"))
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
