"""Files that real harnesses wrote. A harness's forms give the same names and the same numbers."""

import json
from pathlib import Path

import pytest

from support.cli import benchyard, read
from support.other_forms import DOTNET, DOTNET_CSV, GUNGRAUN, JMH, SERVING, record
from support.programs import shared
from support.reading import REAL_RESULTS
from support.samples import dotnet


def real(name, *flags, code=None):
    return benchyard("read", REAL_RESULTS / name, "--json", *flags, code=code)


def series(result):
    return {(x["name"], x["metric"], x["unit"], x["better"]): x["value"] for x in result.lines}


def mains(result):
    return {line["name"]: line["value"] for line in reversed(result.lines)}


def test_public_cases():
    folder = shared("cases")
    cases = map(json.loads, (folder / "expected.jsonl").read_text().splitlines())
    cases = [case for case in cases if case["args"][0] in ("read", "compare")]
    assert cases
    for case in cases:
        words = (word.replace("{}", case["file"]) for word in case["args"])
        call = (folder / word if (folder / word).is_file() else word for word in words)
        result = benchyard(*call, code=case["expect"]["exit"])
        if "benchmarks" in case["expect"]:
            assert len(mains(result)) == case["expect"]["benchmarks"], case["file"]
        for spot in case["expect"].get("spot", ()):
            found = [
                (line["value"], line["unit"], line["better"])
                for line in result.lines
                if spot["name_contains"] in line["name"]
            ]
            value = pytest.approx(spot["value"], rel=1e-9, abs=0)
            assert (value, spot["unit"], spot["better"]) in found, case["file"]


@pytest.mark.parametrize(
    ("other", "best"),
    [
        ("google.txt", "google.json"),
        ("google-tabular.txt", "google.json"),
        ("jmh.txt", "jmh.json"),
        ("jmh.csv", "jmh.json"),
        ("deno.txt", "deno.json"),
        ("mitata.txt", "mitata.json"),
        ("mitata-0.txt", "mitata-0.json"),
        ("k6-legacy.txt", "k6-summary.json"),
        ("k6-export.json", "k6-summary.json"),
        ("locust.txt", "locust_stats.csv"),
        ("nanobench.csv", "nanobench.json"),
    ],
)
def test_a_history_goes_on_when_the_user_switches(other, best):
    assert mains(real(other)).keys() == mains(real(best)).keys()


@pytest.mark.parametrize(
    ("other", "best", "rounding"),
    [
        ("google.txt", "google.json", 0.005),
        ("jmh-de.txt", "jmh-de.csv", 1e-6),
        ("nanobench.csv", "nanobench.json", 1e-9),
        ("nanobench.txt", "nanobench.json", 1e-9),
    ],
)
def test_two_forms_of_one_run_agree(other, best, rounding):
    found = series(real(other))
    for key, value in series(real(best)).items():
        assert found[key] == pytest.approx(value, rel=rounding, abs=0), key


@pytest.mark.parametrize(
    ("file", "count", "name", "value", "said"),
    [
        ("google.csv", 7, "BM_Only/repeats:3", 15.4868e-9, "BM_Fails: no input"),
        ("google.txt", 8, "BM_Twin #2", 2614e-9, "BM_Skips was skipped: no AVX"),
        ("google-tabular.txt", 8, "BM_Count", 5.01e-9, "BM_Fails: no input"),
        ("jmh.txt", 4, "org.example.text.Parse.split(size=10, word=a, b)", 570.957e-9, "broken: "),
        ("jmh.csv", 4, "thrpt,threads=1/org.example.text.Parse.number", 13.303982, ""),
        ("jmh-de.txt", 2, "org.example.text.Parse.split(size=10, word=a, b)", 1098.038e-9, ""),
        ("nanobench.txt", 5, "grow/fill(complexityN=100)", 17.99e-9, "empty: iterations overflow"),
        ("divan.txt", 9, "lookup::prints", 2.099e-3, ""),
        ("divan.txt", 9, "lookup::grow::empty::u8::t=2", 1.278e-9, ""),
        ("deno.txt", 3, "url_bench.ts > arrays > parse", 142.6e-9, "broken: Error: no input"),
        ("deno.json", 3, "url_bench.ts > parse", 357.6411025974027e-9, "broken: no input"),
        ("mitata.txt", 5, "text > repeat 1000", 11.54e-6, "broken: no input"),
        ("mitata.json", 5, "join", 87.65496509554158e-9, "broken: no input"),
        ("mitata-0.json", 3, "text > split", 106.40384019886363e-9, "broken: no input"),
        ("tinybench-2.txt", 3, "join", 286.6049398627405e-9, ""),
        ("tinybench-3.txt", 2, "it's sorted", 1751790.89e-9, "broken: no input"),
        ("tinybench-6.txt", 2, "join", 179.36e-9, "broken: no input"),
        ("k6-export.json", 13, "http_req_duration", 0.931545e-3, "errors crossed its threshold"),
        ("k6-summary.json", 13, "queue_wait", 1.5, "errors crossed its threshold"),
        ("k6.txt", 12, "http_req_duration{name:cart}", 931.54e-6, ""),
        ("k6-legacy.txt", 13, "http_req_failed", 10, ""),
        ("locust_stats.csv", 2, "GET /cart", 4.116780475460921e-3, "POST /cart: all its requests"),
        ("locust.json", 1, "GET /cart", 0.4510877509983402 / 124, "POST /cart: all its requests"),
        ("locust.txt", 2, "Aggregated", 0.004, "whole milliseconds"),
        ("pytest-benchmark.csv", 3, "test_b.py::test_sum", 1.842700021370547e-05, ""),
        ("hyperfine.csv", 2, "sleep 0.001 (n=1)", 0.002714078, ""),
        ("go-twins.txt", 3, "example.test/kit.BenchmarkSum #2", 390e-9, ""),
    ],
)
def test_a_value_from_each_file(file, count, name, value, said):
    result = real(file)
    assert len(mains(result)) == count
    assert mains(result)[name] == pytest.approx(value, rel=1e-9, abs=0)
    assert said in result.err if said else not result.err


def test_k6s_export_does_not_say_which_trends_are_times():
    assert mains(real("k6-export.json"))["queue_wait"] == 1500
    assert "give --unit" in real("k6-export.json").err
    assert mains(real("k6-export.json", "--unit", "ms"))["queue_wait"] == 1.5


def test_k6s_new_layout_gives_the_series_of_the_usual_one():
    usual = json.loads((REAL_RESULTS / "k6-summary.json").read_text())
    seconds = usual["state"]["testRunDurationMs"] / 1000
    listed = {name: {"name": name, **body} for name, body in usual["metrics"].items()}
    for body in listed.values():
        if body["type"] == "counter":
            del body["values"]["rate"]
    checks = {"metrics": [{**listed.pop("checks"), "name": "checks_succeeded"}]}
    results = {"checks": checks, "metrics": list(listed.values())}
    found = series(read(json.dumps({"config": {"duration": seconds}, "results": results})))
    assert found == pytest.approx(series(real("k6-summary.json")))


def test_gungrauns_summary_of_version_7():
    counts = {"Ir": {"values": {"new": 2140, "old": 2100}}, "L1hits": {"values": {"old": 9}}}
    summary = {"module_path": "counts::trim", "function_name": "trim", "benchmark_exe": "counts"}
    summary["profiles"] = [{"tool": "Callgrind", "data": {"total": {"metrics": counts}}}]
    (line,) = read(json.dumps(summary)).lines
    assert (line["metric"], line["value"]) == ("counted_instructions", 2140)


def test_a_program_keeps_its_name_though_gungraun_adds_a_colon():
    rows = "() -> target/release/tool\n  Instructions:     900|N/A   (*********)\n"
    assert mains(read(f"counts::run :{rows}")) == mains(read(f"counts::run {rows}"))


def test_all_files_of_locust_make_one_run():
    result = real("locust_*.csv")
    assert mains(result).keys() == {"GET /cart", "Aggregated"}
    assert result.err.count("error: ") == 1


def test_tritons_unit_is_the_users_to_give():
    assert "Give --unit" in real("triton-attention.csv", code=2).err
    given = real("triton-attention.csv", "--unit", "us", code=0)
    assert "Torch (FP16)(N_CTX=512, causal=True)" in mains(given) and len(mains(given)) == 4
    labelled = real("triton-vector-add.csv", code=0).lines
    assert {(line["unit"], line["better"]) for line in labelled} == {("GB/s", "higher")}
    old = read("M,sparsity,cuBLAS,Triton\n256.000000,0.500000,3.612345,3.412345\n", "--unit", "ms")
    assert list(mains(old)) == ["Triton(M=256, sparsity=0.5)", "cuBLAS(M=256, sparsity=0.5)"]


def test_dotnets_reports_have_the_jsons_names():
    job = "ShortRun(IterationCount=3, LaunchCount=1)"
    cases = [dotnet(m, {"Mean": 1}, job) for m in ('É(text: "a&b", Size: 10)', "Join(Size: 1000)")]
    expected = mains(read(json.dumps({"Benchmarks": cases}))).keys()
    Path("App.Bench-report-github.md").write_text(DOTNET, encoding="utf-8")
    assert mains(benchyard("read", "*.md", "--json")).keys() == expected
    log = f"// * Export *\n  Artifacts/results/App.Bench-report.html\n\n{DOTNET}"
    assert mains(read(log)).keys() == expected
    Path("App.Bench-report.csv").write_text(DOTNET_CSV, encoding="utf-8")
    found = series(benchyard("read", "*.csv", "--json"))
    assert found["App.Bench.É(Size: 1000)", "B/op", "B/op", "lower"] == 8024


def test_dotnets_failures_and_kilobytes():
    result = read(DOTNET.replace("63.50 ns", "NA"), code=1)
    assert "Size: 10) [ShortRun(IterationCount=3, LaunchCount=1)]: it failed" in result.err
    assert [line["value"] for line in result.lines if line["unit"] == "B/op"] == [8028]


def test_a_score_of_jmh_that_has_no_digits_is_not_guessed():
    assert "with -tu" in read(JMH.replace("3900.500", "  ≈ 10⁻⁴"), code=1).err


def test_a_log_of_jmh_that_ends_before_its_table():
    log, _, _ = (REAL_RESULTS / "jmh-de.txt").read_text("utf-8").partition("# Run complete")
    assert "ends before the table" in read(log, code=1).err


@pytest.mark.parametrize(
    ("base", "old", "new"),
    [
        (GUNGRAUN, "2140|", "2230|"),
        ((REAL_RESULTS / "divan.txt").read_text("utf-8"), "10 B ", "11 B "),
    ],
    ids=["gungraun", "divan"],
)
def test_one_run_decides_on_a_count(base, old, new):
    Path("base").write_text(base, encoding="utf-8")
    Path("head").write_text(base.replace(old, new).replace("2900|", "5900|"), encoding="utf-8")
    lines = benchyard("compare", "base", "head", "--json", code=1).lines
    (red,) = [line for line in lines if line["verdict"] == "regressed"]
    assert red["low"] == red["high"] and red["metric"].startswith("counted_")


def test_iai_has_only_the_functions_name():
    text = "".join(
        f"{name}\n  Instructions:  17 (No change)\n  L2 Accesses:  1\n\n" for name in "ab"
    )
    assert mains(read(text)) == {"a": 17, "b": 17}


def test_pytorchs_records():
    records = [
        record("accuracy_delta_std"),
        record("tokens", [7]),
        record("speedup", [1.5]),
        record("abs_latency", [4]),
        record("peak_mem(mb)", [3]),
        record("median_ttft_ms", [250]),
        record("tokens_per_second", [90]),
    ]
    assert [(x["metric"], x["value"], x["better"]) for x in read(json.dumps(records)).lines] == [
        ("speedup", 1.5, "higher"),
        ("abs_latency", 4, "lower"),
        ("peak_mem", 3, "lower"),
        ("median_ttft", 0.25, "lower"),
        ("tokens_per_second", 90, "higher"),
        ("tokens", 7, None),
    ]


def test_vllms_times_and_failures():
    found = {line["metric"]: line["value"] for line in read(json.dumps(SERVING)).lines}
    assert found == {
        "output_throughput": 1451.64,
        "request_throughput": 1.42,
        "median_ttft": 0.17966,
        "failed": 1,
    }
    assert "none of its requests" in read(json.dumps({**SERVING, "completed": 0}), code=1).err


def test_vitest_5_gives_what_it_measured_and_the_files_that_failed():
    result = real("vitest-5.json", code=1)
    assert mains(result).keys() == {
        "a.bench.js > sort > few (3) > now",
        "a.bench.js > sort > against the last run > now",
    }
    assert "b.bench.js: it failed outside any test: Cannot find module" in result.err
    assert "c.bench.js: it failed outside any test: no data" in result.err


def real_text(name):
    return (REAL_RESULTS / name).read_text("utf-8")


def test_denos_benchmarks_of_one_name_share_a_row():
    results = [{"ok": {"avg": 5}}, {"ok": {"avg": 7}}, {"failed": {"message": "boom"}}]
    row = {"origin": "file:///app/a.ts", "name": "x", "results": results}
    result = read(json.dumps({"benches": [row]}), code=1)
    assert mains(result) == {"a.ts > x #1": 5e-9, "a.ts > x #2": 7e-9}
    assert "a.ts > x: boom" in result.err


def test_an_uncaught_error_of_deno():
    whole = real_text("deno.txt")
    error = "error: Error: late\nThis error was not caught from a benchmark and caused\n"
    for text in (whole + error, error + whole):
        assert "outside its benchmarks: Error: late" in read(text, code=1).err


@pytest.mark.parametrize("name", ["a name that fills its column", "a name that fills the row 🐢"])
def test_a_failure_of_mitatas_longest_name(name):
    table = (
        f"{'benchmark':27} avg (min … max) p75 / p99\n{'-' * 43} {'-' * 31}\n"
        f"{'join':28} 181.33 ns/iter 157.62 ns\nlogged error: no matter\n"
    )
    assert mains(read(table, code=0)).keys() == {"join"}
    assert f"{name}: boom" in read(f"{table}{name} error: boom\n", code=1).err


def test_a_table_of_tinybench_in_which_every_task_failed():
    table = (
        "│ (index) │ Task name │ Error  │ Stack         │\n"
        "│ 0       │ 'lone'    │ 'boom' │ 'Error: boom' │\n└─┘\n"
    )
    assert "lone: boom" in read(real_text("tinybench-2.txt") + table, code=1).err


def test_nanobenchs_fits_are_no_results():
    text = (
        "| complexityN | ns/op | op/s | err% | total | benchmark\n"
        "| 100 | 62.03 | 16,121,653.49 | 1.1% | 0.01 | `sum`\n\n"
        "|   coefficient |   err% | complexity\n|--------------:|-------:|------------\n"
        "| 6.2485183e-10 |   0.1% | O(n)\n| 2.3103290e-07 | 121.0% | O(1)\n"
    )
    assert mains(read(text, code=0)).keys() == {"sum(complexityN=100)"}


def test_a_fork_of_jmh_that_did_not_start():
    failure = "<failed to invoke the VM, caught IOException: no memory>"
    text = real_text("jmh-de.txt").replace("# Run complete", f"{failure}\n# Run complete")
    assert "it failed" in read(text, code=1).err


def test_a_score_that_jmhs_csv_rounds_to_zero():
    text = "Benchmark,Mode,Score,Unit\nA.slow,avgt,0.250000,s/op\nA.quick,avgt,0.000000,s/op\n"
    result = read(text, code=1)
    assert mains(result).keys() == {"A.slow"} and "A.quick: its score is too small" in result.err


def test_dotnets_newer_settings_are_no_parameters():
    text = (
        "Method,Job,ConsumeTasksSynchronously,JitTieringMode,LaunchCount,WarmupCount,Mean\n"
        "Join,DefaultJob,Default,Default,Default,Default,63.50 ns\n"
    )
    assert mains(read(text)).keys() == {"Join"}


def test_locusts_rates_are_of_the_whole_run():
    rows = [
        {"name": name, "method": "GET", "num_requests": 30, "total_response_time": 90}
        | {"start_time": start, "last_request_timestamp": end}
        for name, start, end in (("/login", 1000, 1002), ("/cart", 1001, 1060))
    ]
    rates = [x["value"] for x in read(json.dumps(rows)).lines if x["metric"] == "Requests/s"]
    assert rates == [0.5, 0.5]


def test_a_first_allocation_in_divan_is_a_regression():
    def leaf(branch, name, *, allocates):
        rows = [f"{branch}─ {name}  5 ns │ 5 ns │ 5 ns │ 5 ns │ 100 │ 100"]
        if allocates:
            rows += ["  alloc: │ │ │ │ │", "  1 │ 1 │ 1 │ 1 │ │", "  8 B │ 8 B │ 8 B │ 8 B │ │"]
        return "\n".join(rows)

    def tree(first, second):
        header = "kit  fastest │ slowest │ median │ mean │ samples │ iters"
        return (
            f"{header}\n{leaf('├', 'a', allocates=first)}\n{leaf('╰', 'b', allocates=second)}\n\n"
        )

    assert {line["metric"] for line in read(tree(False, False)).lines} == {"time"}
    cut = read(tree(True, False).removesuffix("\n")).lines
    assert [line["metric"] for line in cut if line["name"] == "kit::b"] == ["time"]
    Path("base").write_text(tree(True, False), encoding="utf-8")
    Path("head").write_text(tree(True, True), encoding="utf-8")
    lines = benchyard("compare", "base", "head", "--json", code=1).lines
    assert {line["name"] for line in lines if line["verdict"] == "regressed"} == {"kit::b"}
