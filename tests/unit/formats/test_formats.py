import gzip
import json
import subprocess
from pathlib import Path
from statistics import mean

import pytest

from benchyard import formats
from benchyard.errors import InputError
from support.cli import COMMAND, benchyard, read
from support.data import write_results
from support.programs import shared


def google(*rows, executable="./bench"):
    usual = {"run_type": "iteration", "real_time": 5, "cpu_time": 4, "time_unit": "ns"}
    rows = [{**usual, **row} for row in rows]
    return json.dumps({"context": {"executable": executable}, "benchmarks": rows}, indent=2)


GOOGLE = google({"name": "BM_é/8"}, {"name": "BM_b", "real_time": 2, "time_unit": "ms"})
PYTEST = json.dumps(
    {
        "machine_info": {},
        "benchmarks": [{"fullname": "t.py::é[1]", "stats": {"median": 2, "data": [1, 2, 3]}}],
    },
    indent=2,
)
PLAIN = json.dumps([{"name": "é", "unit": "ms", "value": 1.5}, {"name": "b", "value": 2}], indent=2)
SAMPLES = pytest.mark.parametrize(
    "text", [GOOGLE, PYTEST, PLAIN], ids=["google", "pytest", "plain"]
)


def test_public_files():
    corpus = shared("corpus/benchmarks")
    labels = list(map(json.loads, (corpus / "expected.jsonl").read_text().splitlines()))
    assert len({label["format"] for label in labels}) > 20
    for label in labels:
        found = formats.read((corpus / label["file"]).read_bytes(), label["file"]).measurements
        assert len({item.name for item in found}) == label["benchmarks"], label["file"]
        for spot in label["spot"]:
            fitting = [
                item
                for item in found
                if spot["name_contains"] in item.name
                and item.unit == spot["unit"]
                and (item.better == spot["better"] or label["format"].startswith("custom"))
            ]
            assert fitting, spot
            has_both = label["format"] in ("google-benchmark", "pytest-benchmark")
            if (
                has_both
                and spot["statistic"] == "mean"
                and all(len(m.samples) == 1 for m in fitting)
            ):
                continue  # the file has no samples, and of its two summaries we keep the median
            values = [mean(m.samples) if spot["statistic"] == "mean" else m.value for m in fitting]
            assert pytest.approx(spot["value"], rel=1e-6) in values, spot


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"unit": "ns", "value": 990}, ("s", "lower", 9.9e-7)),
        ({"unit": "µs/op", "value": 0.99}, ("s", "lower", 9.9e-7)),
        ({"unit": "minutes", "value": "1,5"}, ("s", "lower", 90)),
        ({"unit": "ms", "samples": [1, 9, 2]}, ("s", "lower", 0.002)),
        ({"unit": "ops/s", "value": "1,234.5"}, ("ops/s", "higher", 1234.5)),
        ({"unit": "MB/s", "value": "1.234,5"}, ("MB/s", "higher", 1234.5)),
        ({"unit": "KiB", "value": 0}, ("KiB", "lower", 0)),
        ({"unit": "points", "value": -3}, ("points", None, -3)),
        ({"unit": "s", "value": 3, "better": "Higher"}, ("s", "higher", 3)),
    ],
)
def test_plain_list(entry, expected):
    line = read(json.dumps([{"name": "a", **entry}])).json
    assert (line["unit"], line["better"], line["value"]) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("hello\n", "Tried: "),
        ("[]", "no benchmark has a result"),
        ('[{"name": "a", "value": "1,234"}]', "could be 1234 or 1.234"),
        ('[{"name": "a", "value": true}]', "must be a number"),
        ('[{"name": "a", "value": 1, "better": "faster"}]', '"lower", "higher"'),
        ('[{"name": "a", "value": 1}, {"value": 2}]', "entry 2 needs"),
        ('{"a":' * 100_000, "nested too deeply"),
        (google({"name": "a", "time_unit": "years"}), "time_unit"),
        (gzip.compress(PLAIN.encode())[:-12], "gzip data is damaged"),
    ],
    ids=range(10),
)
def test_a_wrong_file_is_named_with_its_cause(text, cause):
    assert cause in read(text, code=2).err.partition("file: ")[2]


@SAMPLES
def test_a_file_cut_anywhere_is_never_taken_for_whole(text):
    whole = formats.read(text.encode(), "file").measurements
    for end in range(len(text)):
        try:
            found = formats.read(text[:end].encode(), "file")
        except InputError:
            continue
        assert [problem.kind for problem in found.problems] == ["cut-off"]
        assert found.measurements == whole[: len(found.measurements)]


def test_a_cut_off_file_gives_what_it_holds():
    result = read(GOOGLE[:-40], code=1)
    assert {line["name"] for line in result.lines} == {"BM_é/8"}
    assert "cut off" in result.err


def test_errors_and_skips_are_not_benchmarks():
    text = google(
        {"name": "good", "ratio": "NAN"},
        {"name": "bad", "error_occurred": True, "error_message": "no memory"},
        {"name": "idle", "skipped": True, "skip_message": "no AVX"},
        {"name": "odd", "real_time": "NAN"},
    )
    result = read(text.replace('"NAN"', "-nan"), code=1)
    assert {line["name"] for line in result.lines} == {"good"}
    for said in ("error: bad: no memory", "warning: idle was skipped: no AVX", "error: odd: "):
        assert said in result.err


def test_a_benchmark_may_be_called_mean():
    rows = [{"name": name, "real_time": 1} for name in ("a_mean", "b", "b_mean", "b_stddev")]
    assert [line["name"] for line in read(json.dumps({"benchmarks": rows})).lines] == [
        "a_mean",
        "b",
    ]


def test_files_globs_and_folders_make_one_run():
    Path("out dir").mkdir()
    for name, value in (("out dir/a.json", 1), ("out dir/b.json", 3), ("c[1], d.json", 8)):
        write_results({"same": value}, name)
    for given_as in (["out dir", "c[1], d.json"], ["*/a.json, */b.json", "c*", "**/a.json"]):
        assert benchyard("read", *given_as, "--json").json["samples"] == [1, 3, 8]


def test_executables_that_share_a_name_stay_apart():
    Path("a.json").write_text(google({"name": "BM_x"}, executable="/b/benchmark_a"))
    Path("b.json").write_text(google({"name": "BM_x"}, executable="C:\\b\\benchmark_b.exe"))
    names = {line["name"] for line in benchyard("read", "*.json", "--json").lines}
    assert names == {"benchmark_a/BM_x", "benchmark_b/BM_x"}


def test_one_bad_file_does_not_lose_the_others():
    Path("bad.json").write_text("oops")
    result = benchyard("read", write_results({"a": 1}), "bad.json", "absent.json", "--json", code=1)
    assert result.json["name"] == "a"
    assert "bad.json: " in result.err and "absent.json: no such file" in result.err


def test_overrides_and_limits():
    assert {line["better"] for line in read(PLAIN, "--better", "higher").lines} == {"higher"}
    assert "Tried: json " in read(GOOGLE, "--format", "json", code=2).err
    assert "max-file-size" in read(PLAIN, "--max-file-size", "10", code=2).err
    bomb = gzip.compress(b" " * 2**21)
    assert "limit of 1 MiB" in read(bomb, "--max-file-size", "1MiB", code=2).err
    assert benchyard("read", "absent.json", "--allow-empty", "--json").out == ""


def test_read_takes_its_own_output_on_standard_input():
    first = read(GOOGLE).out
    assert (
        subprocess.check_output([*COMMAND, "read", "-", "--json"], input=first, text=True) == first
    )


def test_a_short_row_is_told_with_its_file_and_line():
    Path("times.csv").write_text("name,value,unit\nsort,1,ms\n,2,ms\n")
    assert "times.csv: line 3 lacks a name" in benchyard("read", "times.csv", code=1).err
