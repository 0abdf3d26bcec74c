"""The JSON of jest, vitest, Playwright, libtest and nextest, as those tools wrote it."""

import io
import json
from pathlib import Path

import pytest

from benchyard.formats.testruns import read_report
from benchyard.formats.testruns.paths import portable
from benchyard.formats.testruns.source import Stream
from support.cli import benchyard
from support.reading import outcomes, read_cases, real_report
from support.samples import REPORTS


def details(text):
    rows, _ = read_cases(text)
    return {name: (group, *(detail or ())) for group, name, _, _, _, detail in rows}


@pytest.mark.parametrize("tool", ["jest", "vitest"])
def test_jest_and_vitest(tool):
    text = real_report(f"{tool}.json")
    found, _ = outcomes(text)
    assert [found[f"cart > {name}"] for name in ("adds é", "sums", "pays", "later", "someday")] == [
        ("passed", 1),
        ("failed", 3),
        ("flaky", 2),
        ("skipped", 1),
        ("skipped", 1),
    ]
    assert details(text)["cart > adds é"] == ("src/cart.test.js", "", "", "src/cart.test.js", 4)
    assert details(text)["cart > pays"][1] == "Error: card declined"
    broken, hook = sorted(read_cases(text)[1], key=lambda problem: "hook" in problem.message)
    assert "src/broken.test.js failed outside any test: Cannot find module" in broken.message
    assert "hook.test.js failed outside any test" in hook.message


def test_a_failure_that_jest_expects_is_a_skip():
    assert outcomes(real_report("jest.json"))[0]["cart > known bug"] == ("skipped", 1)


@pytest.mark.parametrize(
    ("file", "kinds"),
    [
        ("jest-threshold.json", ["error"]),
        ("vitest-dead-worker.json", ["cut-off"]),
        ("vitest-2-todo.json", []),
        ("playwright-interrupted.json", ["cut-off"]),
        ("playwright-broken.json", ["error"]),
        ("playwright-serial.json", []),
    ],
)
def test_runs_in_which_no_test_failed(file, kinds):
    found, problems = outcomes(real_report(file))
    assert "failed" not in {status for status, _ in found.values()}
    assert problems == kinds


def test_an_interrupted_jest():
    report = {**json.loads(real_report("jest-threshold.json")), "wasInterrupted": True}
    assert outcomes(json.dumps(report)) == ({"fine": ("passed", 1)}, ["cut-off"])


def test_playwright():
    text = real_report("playwright.json")
    assert outcomes(text) == (
        {
            "[desktop] adds é": ("passed", 1),
            "[phone] adds é": ("passed", 1),
            "[desktop] cart > sums": ("failed", 2),
            "[desktop] cart > later": ("skipped", 1),
            "[desktop] cart > known bug": ("skipped", 1),
            "[desktop] cart > mended bug": ("failed", 2),
            "[desktop] cart > checkout > pays": ("flaky", 2),
        },
        [],
    )
    group, message, _, file, line = details(text)["[desktop] cart > checkout > pays"]
    assert (group, message) == ("cart.spec.js", "Error: card declined")
    assert (file, line) == ("e2e/cart.spec.js", 5)
    strict = text.replace('"failOnFlakyTests":false', '"failOnFlakyTests":true')
    assert outcomes(strict)[0]["[desktop] cart > checkout > pays"] == ("failed", 1)


def test_a_repeat_is_no_retry():
    assert outcomes(real_report("playwright-repeat.json")) == ({"[desktop] rep": ("failed", 2)}, [])
    assert outcomes(real_report("nextest-stress.jsonl")) == (
        {"a_works": ("passed", 3), "b_second": ("failed", 1), "z_ignored": ("skipped", 1)},
        [],
    )


def test_libtest_with_a_binary_that_aborts():
    text = real_report("libtest.jsonl")
    found, problems = outcomes(text)
    failed = [name for name, (status, _) in found.items() if status == "failed"]
    assert (failed, problems) == (["cart::refuses", "cart::sums", "b_aborts"], ["cut-off"])
    _, message, _, file, line = details(text)["cart::sums"]
    assert (message, file, line) == (
        "assertion `left == right` failed: wrong total",
        "src/lib.rs",
        12,
    )
    assert details(text)["add (example 2)"] == ("src/lib.rs", "", "", "src/lib.rs", 5)


def test_cargos_own_lines_tell_binaries_apart():
    rows, _ = read_cases(real_report("libtest-with-stderr.jsonl"))
    assert [group for group, name, *_ in rows if name == "a_works"] == ["abort", "api"]


def test_a_failed_build_is_a_problem_and_lints_are_no_report():
    def build(code):
        error = {"level": "error", "message": "no", "code": {"code": code}}
        events = {"reason": "compiler-message", "message": error}
        return f'{json.dumps(events)}\n{{"reason":"build-finished","success":false}}'

    assert outcomes(build("E0425")) == ({}, ["error"])
    assert outcomes(build("clippy::ptr_arg")) == ({}, [])


@pytest.mark.parametrize("file", ["nextest.jsonl", "nextest-plus.jsonl"])
def test_nextest(file):
    found, problems = outcomes(real_report(file))
    assert problems == []
    assert {name: each for name, each in found.items() if each != ("passed", 1)} == {
        "cart::later": ("skipped", 1),
        "cart::pays": ("flaky", 2),
        "cart::refuses": ("failed", 3),
        "cart::sums": ("failed", 3),
        "b_aborts": ("failed", 3),
        "z_ignored": ("skipped", 1),
    }


@pytest.mark.parametrize("file", ["jest.json", "playwright.json", "nextest-plus.jsonl"])
def test_a_cut_report_gives_what_it_holds(file):
    text = real_report(file)
    found, problems = outcomes(text[: len(text) * 4 // 5])
    assert next(each for name, each in found.items() if "adds" in name) == ("passed", 1)
    assert problems == ["cut-off"]


@pytest.mark.parametrize("name", ["jest", "playwright", "libtest", "ctrf"])
def test_logs_around_a_report(name):
    text = REPORTS[name]
    expected = read_cases(text)
    noise = '> npm test\n{"level":30,"msg":"up"}\n{ a: 1 }\n{"half": oops}\n'
    assert read_cases(f"{noise}{text}\n{noise}") == expected
    assert read_cases("a line of output\n" * 5000 + text) == expected
    stamped = "".join(f"2026-01-01T10:00:00.0000000Z {line}\n" for line in text.split("\n"))
    assert read_cases(stamped) == expected


def test_a_report_that_breaks_before_its_tests_is_not_passed_over():
    text = real_report("playwright.json")
    assert outcomes(text[: text.index('"suites"') - 2] + "\nKilled\nThe end\n") == ({}, ["cut-off"])


def test_reports_that_follow_each_other():
    rows, problems = read_cases(REPORTS["jest"] + REPORTS["jest"])
    assert (len(rows), problems) == (6, ())


@pytest.mark.parametrize("file", ["jest.json", "playwright.json"])
@pytest.mark.parametrize("size", [1, 7, 400])
def test_where_chunks_end_does_not_matter(file, size):
    class Dripping(Stream):
        def chunks(self, sniffed=None):
            return super().chunks(sniffed or size)

    class Rows(list):
        add = list.extend

    data = json.dumps(json.loads(real_report(file))).encode()
    rows = Rows()
    read = read_report(Dripping(lambda: io.BytesIO(data), 1 << 30), "file", rows)
    assert (rows, read.problems) == read_cases(data)


@pytest.mark.parametrize(
    "root",
    ["/__w/shop/shop", "D:\\a\\shop\\shop", "/usr/src/app", "/Users/me/src/shop", "/var/lib/ci/7"],
)
def test_a_file_has_one_name_on_any_machine(root):
    for path in ("cart.test.js", "src/cart.test.js", "packages/ui/src/cart.test.js"):
        assert portable(f"{root}/{path}", "") == path


def test_paths_start_at_the_repository_that_we_are_in():
    Path(".git").mkdir()
    report = REPORTS["jest"].replace("/shop/C", f"{Path.cwd().as_posix()}/web/C")
    Path("report.json").write_text(report)
    assert "web/C::b" in benchyard("tests", "report.json", code=1).out
