import json
from pathlib import Path

import pytest

from support.cli import benchyard
from support.data import sha
from support.programs import shared
from support.samples import CATCH2, GO, SAMPLES, TEXTS, history


def imported(source, *flags, store="store", code=0):
    return benchyard("import", source, "--store", store, *flags, code=code)


def stored(suite="Benchmark", machine="linux-x64", store="store"):
    flags = ("--store", store, "--suite", suite, "--machine", machine, "--json")
    return benchyard("history", *flags).lines


def write_history(tool, benches, runs=6):
    Path("data.js").write_text(history(tool, *((sha(n), benches) for n in range(runs))))
    return "data.js"


GO_REST = "ns/op\t  64 MB/s\t  16 B/op\t  1 allocs/op"
GO_SPLIT = [(1000, "ns/op"), (64, "MB/s"), (16, "B/op"), (1, "allocs/op")]


def go_entries(package="", split=True):
    name, extra = f"BenchmarkSort/größe-64{package}", "1000 times\n8 procs"
    more = [(f"{name} - {unit}", value, unit, extra) for value, unit in GO_SPLIT if split]
    return [(name, 1000, GO_REST, extra), *more, (f"BenchmarkEmpty{package}", 0.25, "ns/op", extra)]


AS_THEY_STORE_IT = [
    ("go", GO, go_entries()),
    ("go", GO, go_entries(split=False)),
    ("go", GO, go_entries(" (example.com/kit/sort)")),
    ("pytest", TEXTS["pytest-benchmark"], [("../ci/t.py::é[1]", 0.5, "iter/sec")]),
    (
        "googlecpp",
        TEXTS["google-benchmark"],
        [("BM_é/8", ns, "ns/iter") for ns in (4000, 5000, 9000)]
        + [(f"BM_é/8_{kind}", 7, "ns/iter") for kind in ("mean", "median", "stddev", "cv")],
    ),
    (
        "catch2",
        CATCH2,
        [("slow", 720.5, "ms"), ("a name that is much too long for its column", 1.1, "us")],
    ),
    ("benchmarkjs", TEXTS["benchmarkjs"], [("a 2 x 2 grid", 1431, "ops/sec")]),
    ("benchmarkluau", TEXTS["luau"], [("life", 85.089, "ms")]),
    (
        "cargo",
        TEXTS["cargo"],
        [("bench::copy ", 1234.56, "ns/iter"), ("bench::zip é", 1260, "ns/iter")],
    ),
    ("jmh", TEXTS["jmh"], [('a.B.run ( {"z":"1","a":"é"} )', 2, "ops/s"), ("a.B.run", 3, "us/op")]),
    ("julia", TEXTS["julia"], [("é/10", 20, "ns", "gctime=0\nmemory=8\nallocs=1\nparams={}")]),
    (
        "benchmarkdotnet",
        json.dumps({"Benchmarks": SAMPLES["benchmarkdotnet"][0]["Benchmarks"][1:]}),
        [("App.Bench.É(n: 1)", 30, "ns")],
    ),
    ("customSmallerIsBetter", TEXTS["json"], [("é", "1500", "us")]),
]


@pytest.mark.parametrize(
    ("tool", "today", "benches"), AS_THEY_STORE_IT, ids=[x[0] for x in AS_THEY_STORE_IT]
)
def test_the_first_run_after_the_move_has_a_baseline(tool, today, benches):
    Path("today").write_text(today)
    imported(write_history(tool, benches), "--machine", "m")
    flags = ("--store", "store", "--suite", "Benchmark", "--machine", "m", "--base", sha(5))
    result = benchyard("compare", "today", *flags, "--json")
    assert set(result.verdicts.values()) == {"unchanged"}
    assert all(
        line["change"] == pytest.approx(0) for line in result.lines if line["verdict"] != "new"
    )

    assert imported("data.js", "--like", "today", store="other").json["unmatched"] == []
    assert {line["name"] for line in stored(store="other")} == set(result.verdicts)


def test_the_historys_direction_holds_or_is_pointed_out():
    imported(write_history("customBiggerIsBetter", [("a", 100, "points"), ("b", 100, "ms")]))
    Path("today").write_text("name,value,unit\na,30,points\nb,30,ms\n")
    flags = ("--store", "store", "--suite", "Benchmark", "--machine", "linux-x64", "--base", sha(5))
    result = benchyard("compare", "today", *flags, "--json", code=1)
    assert result.verdicts["a"] == "regressed" and "b is judged as better when lower" in result.err


def test_gos_extra_entries_count_once():
    imported(write_history("go", go_entries(), runs=1))
    assert [(x["unit"], len(x["samples"])) for x in stored()] == [
        (unit, 1) for unit in ("s", "MB/s", "B/op", "allocs/op", "s")
    ]


def test_a_git_store_takes_one_push(github):
    imported(
        write_history("cargo", [("a", 1, "ns/iter")], 50),
        store=f"git:{github.clone_url('write')}#d",
    )
    assert sum(r.startswith("POST") and "receive-pack" in r for r in github.requests) == 1


def test_what_cannot_be_matched_is_listed():
    Path("today").write_text(CATCH2)
    benches = [
        ("slow", 1, "s"),
        ("twice", 1, "s"),
        ("twice", 9, "s"),
        ("blank", None, "s"),
        ("gone", 1, "s"),
    ]
    Path("data.js").write_text(history("catch2", (sha(0), benches), ("abc1234", benches)))
    result = imported("data.js", "--like", "today")
    assert [line["name"] for line in stored()] == ["Sorting/small/slow", "gone"]
    for said in ("twice: several", "blank: it has no", "gone is kept", "its commit abc1234"):
        assert said in str(result.json["unmatched"]) and said in result.err


def test_an_old_name_with_two_heirs_goes_to_neither():
    imported(write_history("go", go_entries()))
    Path("today").write_text(GO + GO.replace("kit/sort", "kit/other"))
    flags = ("--store", "store", "--suite", "Benchmark", "--machine", "linux-x64", "--base", sha(5))
    assert set(benchyard("compare", "today", *flags, "--json").verdicts.values()) == {
        "new",
        "missing",
    }


def test_a_pull_requests_run_makes_no_history():
    text = history("cargo", *((sha(n), [("a", n + 1, "s")]) for n in range(2)))
    Path("data.js").write_text(
        text.replace(f'{sha(1)}",', f'{sha(1)}", "url": "/a/b/pull/7/commits/1",')
    )
    assert imported("data.js").json["runs"] == 2
    assert [line["value"] for line in stored()] == [1]


@pytest.mark.parametrize(
    "source", ["git:gh-pages", "gh-pages", "origin/gh-pages:dev/bench/data.js"]
)
def test_straight_from_the_branch(repo, monkeypatch, source):
    repo.git("checkout", "--quiet", "--orphan", "gh-pages")
    repo.commit({"dev/bench/data.js": TEXTS["data-js"], "dev/bench/index.html": ""})
    repo.git("checkout", "--quiet", "main")
    repo.git("clone", "--quiet", "--depth=1", repo.path.as_uri(), "../clone")
    for folder in (".", "../clone"):
        monkeypatch.chdir(folder)
        assert imported(source).json["new"] == 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "no such file, folder or branch"),
        (GO, "benchyard record"),
        (TEXTS["data-js"][:-40], "cut off"),
    ],
    ids=["absent", "one run", "cut off"],
)
def test_a_wrong_source_stores_nothing(text, said):
    if text:
        Path("data.js").write_text(text)
    assert said in imported("data.js", code=2).err
    assert not Path("store").exists()


@pytest.mark.parametrize(("name", "runs", "suites"), [("catch2", 20, 2), ("julia", 9, 1)])
def test_public_histories(name, runs, suites):
    result = imported(shared(f"corpus/benchmarks/data-js/{name}-history.data.js")).json
    assert (result["runs"], len(result["suites"]), result["unmatched"]) == (runs, suites, [])


def test_asv_folders(repo):
    def result(number, machine="box", env="py3.13"):
        more = {"commit_hash": sha(number), "env_name": env, "params": {"machine": machine}}
        return {f"results/{machine}/{number}-{env}.json": json.dumps({**SAMPLES["asv"][0], **more})}

    repo.write(
        {
            **result(0),
            **result(1),
            "results/box/machine.json": "{}",
            "results/benchmarks.json": "{}",
        }
    )
    assert imported("results", "--machine", "m").json["runs"] == 2
    today = benchyard("read", "results/box/0-py3.13.json", "--json").lines
    assert [{key: line[key] for key in today[0]} for line in stored("default", "m")] == today * 2

    repo.write({**result(0, env="py3.10"), **result(0, "laptop")})
    assert "several machines" in imported("results", "--machine", "m", code=2).err
    suites = imported("results", store="other").json["suites"]
    assert {(s["suite"], s["machine"]) for s in suites} == {
        ("py3.10", "box"),
        ("py3.13", "box"),
        ("py3.13", "laptop"),
    }
