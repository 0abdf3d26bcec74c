"""Output made here and now by the real harnesses."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

import pytest

from support import FIXTURES
from support.cli import benchyard, read
from support.programs import flags, need, need_header


@pytest.mark.parametrize("only_aggregates", ["false", "true"])
def test_real_google_benchmark(programs, only_aggregates):
    flags = ["--benchmark_repetitions=3", f"--benchmark_report_aggregates_only={only_aggregates}"]
    printed = subprocess.check_output([programs / "moody", "--benchmark_format=json", *flags])
    lines = {(line["name"], line["metric"]): line for line in read(printed).lines}
    assert {key: (line["unit"], line["better"]) for key, line in lines.items()} == {
        ("BM_First", "real_time"): ("s", "lower"),
        ("BM_First", "cpu_time"): ("s", "lower"),
        ("BM_First", "bytes_per_second"): ("bytes_per_second", "higher"),
        ("BM_First", "size"): ("size", None),
        ("BM_Second", "real_time"): ("s", "lower"),
        ("BM_Second", "cpu_time"): ("s", "lower"),
    }
    rows = json.loads(printed[printed.index(b"{") :])["benchmarks"]
    (median,) = (row for row in rows if row["name"] == "BM_Second_median")
    assert lines["BM_Second", "real_time"]["value"] == pytest.approx(median["real_time"] * 1e-6)
    assert len(lines["BM_Second", "real_time"]["samples"]) == (
        1 if only_aggregates == "true" else 3
    )


def test_real_pytest_benchmark(monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # it would turn the plugin off
    Path("test_speed.py").write_text(
        "import pytest\n"
        "@pytest.mark.parametrize('n', [10, 20])\n"
        "def test_sum(benchmark, n):\n"
        "    benchmark.pedantic(sum, (range(n),), rounds=7)\n"
    )
    command = [sys.executable, "-m", "pytest", "--benchmark-json=out.json", "--rootdir=."]
    subprocess.run(command, check=True, capture_output=True)
    lines = benchyard("read", "out.json", "--json").lines
    written = json.loads(Path("out.json").read_text())["benchmarks"]
    assert [(line["name"], line["value"], len(line["samples"])) for line in lines] == [
        (f"test_speed.py::test_sum[{n}]", row["stats"]["median"], 7)
        for n, row in zip((10, 20), written, strict=True)
    ]


def test_real_hyperfine():
    command = [need("hyperfine"), "--runs=3", "--export-json=out.json", "--ignore-failure"]
    subprocess.run([*command, "-L", "t", "0.01,0.03", "sleep {t}", "exit 3"], check=True)
    result = benchyard("read", "out.json", "--json", code=1)
    rows = {row["command"]: row for row in json.loads(Path("out.json").read_text())["results"]}
    assert [(x["name"], x["value"], len(x["samples"])) for x in result.lines if x["better"]] == [
        (name, rows[name]["median"], 3) for name in ("sleep 0.01", "sleep 0.03")
    ]
    assert "exited with code 3" in result.err


def test_real_pyperf():
    import pyperf

    quick = ["--processes=2", "--values=2", "--min-time=0.001", "--quiet", "--append=out.json.gz"]
    for name in ("one", "two"):
        command = [sys.executable, "-m", "pyperf", "timeit", *quick, f"--name={name}", "[1] * 99"]
        subprocess.run(command, check=True)
    lines = benchyard("read", "out.json.gz", "--json").lines
    assert [(x["name"], x["value"], len(x["samples"])) for x in lines] == [
        (each.get_name(), each.median(), 4) for each in pyperf.BenchmarkSuite.load("out.json.gz")
    ]


def test_real_catch2():
    need_header("catch2/catch_version.hpp")
    build = ["c++", "-std=c++17", *flags("CPPFLAGS"), FIXTURES / "catch2.cc", "-o", "bench"]
    subprocess.run([*build, *flags("LDFLAGS"), "-lCatch2Main", "-lCatch2"], check=True)

    def printed(*more):
        quick = ["--benchmark-samples=3", "--benchmark-resamples=50", "--benchmark-warmup-time=1"]
        return subprocess.run(
            ["./bench", *quick, "--order=decl", *more], capture_output=True
        ).stdout

    console = read(printed("--reporter=xml::out=out.xml", "--reporter=console"), code=1)
    exact = benchyard("read", "out.xml", "--json", code=1)
    names = [
        "Sums/short",
        "Sums/a name that is far too long for its column and takes three lines of it in all",
        "Sums/" + "unbroken" * 6,
        "A test case with a title that is itself too long for the eighty columns of a line/a/short",
        "A test case with a title that is itself too long for the eighty columns of a line/b/short",
    ]
    assert [x["name"] for x in console.lines] == [x["name"] for x in exact.lines] == names
    means = [float(mean.get("value")) * 1e-9 for mean in ElementTree.parse("out.xml").iter("mean")]
    for result in (console, exact):
        assert [x["value"] for x in result.lines] == pytest.approx(means, rel=1e-4, abs=0)
        assert "error: Failures/throws: " in result.err
    assert [x["name"] for x in read(printed("--benchmark-no-analysis", "~Failures")).lines] == names


def test_real_go(go):
    Path("go.mod").write_text("module example.com/kit\n")
    for package in ("a", "b"):
        Path(package).mkdir()
        Path(package, "kit_test.go").write_text((FIXTURES / "go.txt").read_text())

    def printed(*more):
        command = [
            "go",
            "test",
            "-vet=off",
            "-bench=.",
            "-benchtime=5x",
            "-count=10",
            *more,
            "./...",
        ]
        return subprocess.run(command, capture_output=True, text=True).stdout

    names = [f"example.com/kit/{p}.Benchmark{n}" for p in "ab" for n in ("Copy/size-64", "Chatty")]
    for options in (["-cpu=1"], ["-cpu=4", "-v"], ["-cpu=2", "-json"], ["-cpu=3", "-benchmem"]):
        text = printed(*options)
        result = read(text, code=1)
        times = [line for line in result.lines if line["metric"] == "time"]
        assert sorted((x["name"], len(x["samples"])) for x in times) == sorted(
            (n, 10) for n in names
        )
        assert "error: example.com/kit/a.BenchmarkBroken: it failed" in result.err
        is_verbose = "-v" in options or "-json" in options
        assert ("example.com/kit/b.BenchmarkLater was skipped" in result.err) == is_verbose
    rows = [line.split() for line in text.splitlines() if line.startswith("BenchmarkCopy")][:10]
    assert [(x["unit"], x["better"]) for x in result.lines[:5]] == [
        ("s", "lower"),
        ("MB/s", "higher"),
        ("hits", None),
        ("B/op", "lower"),
        ("allocs/op", "lower"),
    ]
    assert times[0]["value"] == pytest.approx(
        median(float(r[2]) for r in rows) * 1e-9, rel=1e-9, abs=0
    )
