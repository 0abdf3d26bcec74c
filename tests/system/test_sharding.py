"""Real GoogleTest and pytest suites in shards, on this machine."""

import json
import os
import random
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchyard.analysis.shards.balancing import balance
from support import FIXTURES
from support.cli import COMMAND, benchyard
from support.programs import compile_tests, is_running, wait_until

PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
SUITE = """
import os, signal, time, pytest

class TestAll:
    @pytest.mark.parametrize("n", range(20 if "MORE" in os.environ else 16), ids="a::{}/b".format)
    def test_it(self, n):
        trace, mood = os.environ["TRACE"], os.environ.get("MOOD")
        with open(trace, "a") as file:
            file.write(f"{n}\\n")
        time.sleep(0.2 * (mood == "slow" and n % 4 == 0))
        if n == 5:
            if mood == "segfault": os.kill(os.getpid(), signal.SIGSEGV)
            if mood == "exit": os._exit(0)
            if mood == "flaky" and not os.path.exists(trace + ".seen"):
                open(trace + ".seen", "w").close()
                pytest.fail("the first time")
            assert mood != "fail"
"""


@pytest.fixture(scope="session")
def gtest(tmp_path_factory):
    return compile_tests(FIXTURES / "sharded.cc", tmp_path_factory.mktemp("gtest") / "my tests")


@pytest.fixture
def ran(tmp_path, monkeypatch):
    """Gives how often each test ran since it was last asked."""
    monkeypatch.setenv("TRACE", str(path := tmp_path / "trace"))

    def counts():
        found = Counter(map(int, path.read_text().split())) if path.exists() else Counter()
        path.unlink(missing_ok=True)
        return found

    return counts


@pytest.fixture(params=["gtest", "pytest"])
def suite(request, repo, ran):
    Path("test_it.py").write_text(SUITE)
    return (request.getfixturevalue("gtest"),) if request.param == "gtest" else PYTEST


def local(*arguments, code=0, shards=4):
    return benchyard("shard", "--local", "--json", "--shards", shards, *arguments, code=code)


def once(numbers):
    return Counter(numbers)


@given(st.dictionaries(st.text(), st.integers(1, 10**7)), st.integers(1, 20), st.randoms())
def test_a_split_is_whole_even_and_blind_to_order(weights, count, dice):
    keys = [*weights, "new", "new"]
    places = balance(keys, weights, 7, count)
    dice.shuffle(keys)
    assert places == balance(keys, weights, 7, count) and places.keys() == set(keys)
    sizes = [weights.get(key) or weights.get(f"{key.partition('::')[0]}::", 7) for key in places]
    loads = [
        sum(w for w, at in zip(sizes, places.values(), strict=True) if at == n)
        for n in range(count)
    ]
    assert max(loads) - min(loads) <= max(sizes)


def test_long_tailed_durations_are_within_2_percent_of_the_bound():
    dice = random.Random(7)
    weights = {str(n): int(dice.lognormvariate(10, 2)) + 1 for n in range(5000)}
    loads = Counter()
    for key, place in balance(weights, weights, 1, 16).items():
        loads[place] += weights[key]
    assert max(loads.values()) <= 1.02 * max(loads.total() / 16, *weights.values())


def test_each_test_runs_once_and_the_next_run_is_balanced(suite, ran, monkeypatch):
    flags = ("--store", ".benchyard", "--env", "MOOD=slow", "--output", "build/out")
    first = local(*flags, "--", *suite).json
    assert ran() == once(range(16)) and first["tests"]["passed"] == 16 and not first["warnings"]

    monkeypatch.setenv("MORE", "1")
    second = local(*flags, "--", *suite).json
    assert ran() == once(range(20)) and second["tests"]["passed"] == 20
    for folder in Path("build/out", second["plan"][:12]).iterdir():
        report = next(folder.glob("reports/1/*")).read_text()
        slow = [n for n in (0, 4, 8, 12) if f'Runs/{n}"' in report or f"::{n}/b" in report]
        assert len(slow) == 1


@pytest.mark.parametrize(
    ("mood", "said", "runs_again"),
    [("fail", "", 1), ("segfault", "SIGSEGV", 8), ("exit", "exit code 0", 8)],
)
def test_a_shard_that_goes_wrong_is_red_and_first(suite, ran, mood, said, runs_again):
    done = local("--env", f"MOOD={mood}", "--retries", 1, "--", *suite, code=1, shards=2)
    bad, good = done.json["shards"]
    assert (bad["status"], bad["tries"], good["status"]) == ("failed", 2, "passed")
    (failure,) = done.json["tests"]["failures"]
    assert said in failure["message"] and ran().total() == 16 + runs_again
    outputs = [line for line in done.err.splitlines() if line.startswith("tests ")]
    assert "failed" in outputs[0] and "passed" in outputs[1]


def test_only_the_failed_test_is_retried(suite, ran):
    tests = local("--env", "MOOD=flaky", "--retries", 2, "--", *suite, shards=2).json["tests"]
    assert (tests["passed"], tests["flaky"], tests["failed"]) == (15, 1, 0)
    assert ran() == once([*range(16), 5])


def test_a_retry_also_runs_what_the_failure_held_back(repo, ran):
    Path("test_it.py").write_text(SUITE)
    local("--env", "MOOD=flaky", "--retries", 1, "--", *PYTEST, "-x", shards=1)
    assert ran() == once([*range(16), 5])


def test_a_retry_does_not_skip_a_second_pytest(repo, ran):
    Path("test_it.py").write_text(f"{SUITE}\ndef test_db(): assert os.environ['DB'] == 'a'")
    script = " && ".join(f"DB={db} PYTHONPATH=src {' '.join(PYTEST)}" for db in "ab")
    done = local("--env", "MOOD=flaky", "--retries", 1, "--command", script, code=1, shards=1).json
    assert [failure["name"] for failure in done["tests"]["failures"]] == ["test_db"]


def test_a_retry_hides_no_sanitizer(gtest, ran):
    script = f"""'{gtest}' "$@" || true; test $(grep -cx 0 $TRACE) = 0 || exit 23"""
    flags = ("--split", "gtest", "--env", "MOOD=flaky", "--retries", 1, "--command", script)
    assert local(*flags, code=1, shards=1).json["shards"][0]["exit_code"] == 23
    assert ran() == once([*range(16)] * 2)


def test_two_binaries_in_one_script(repo, gtest, ran):
    script = f"""MORE=1 '{gtest}' "$@" && '{gtest}' "$@" """
    for _ in range(2):
        local("--split", "gtest", "--store", ".benchyard", "--command", script)
        assert ran() == once([*range(20), *range(16)])


def test_parameters_from_a_set_and_two_filters(repo, ran):
    Path("test_it.py").write_text(
        "import os, pytest\n@pytest.mark.parametrize('p', {(str(n),) for n in range(9)})\n"
        "def test_a(p): open(os.environ['TRACE'], 'a').write(p[0] + ' ')\ndef test_live(): 1 / 0"
    )
    local("--filter", "test_", "--", *PYTEST, "-k", "not live", shards=3)
    assert ran() == once(range(9))


@pytest.mark.parametrize("script", ["bash", 'bash "$1"'])
def test_a_command_that_takes_one_item_gets_each_and_keeps_each_report(script):
    report = """echo '<testsuite><testcase name="{}">{}</testcase></testsuite>'"""
    report += " > $BENCHYARD_REPORTS/r.xml"
    Path("a.sh").write_text(report.format("a", "<failure/>"))
    Path("b.sh").write_text("exit 1")
    Path("c.sh").write_text(report.format("c", ""))
    tests = local("--items", "*.sh", "--command", script, code=1, shards=1).json["tests"]
    assert {failure["name"] for failure in tests["failures"]} == {"a", "b.sh"}


def test_a_file_without_tests_is_no_failure_unless_all_are(repo):
    Path("test_a.py").write_text("def test(): pass")
    Path("test_b.py").touch()
    assert local("--items", "test_*.py", "--", *PYTEST).json["tests"]["passed"] == 1
    local("--items", "test_b.py", "--", *PYTEST, code=1)


def test_filters_and_empty_shards(suite, ran):
    pattern = "13" if suite == PYTEST else "*/13"
    assert local("--filter", pattern, "--", *suite, shards=3).json["tests"]["tests"] == 1
    assert ran() == once([13])
    assert "no tests" in local("--filter", "typo", "--", *suite, code=1, shards=2).out


def test_pytest_with_xdist_and_within_a_test(repo, ran):
    Path("test_it.py").write_text(SUITE)
    Path("test_outer.py").write_text(
        "import subprocess\ndef test_outer():\n"
        f"    subprocess.run([*{PYTEST}, 'test_it.py'], check=True)\n"
    )
    assert local("--", *PYTEST, "-n2", shards=2).json["tests"]["tests"] == 17
    assert ran() == once([*range(16)] * 2)


def test_shards_that_see_different_tests_are_red(repo):
    Path("test_it.py").write_text(
        "import os, pytest\n@pytest.mark.parametrize('n', [1, 2, os.getpid()])\ndef test(n): pass"
    )
    assert "different tests" in local("--", *PYTEST, code=1, shards=2).json["problems"][0]


def test_a_wrapped_binary_is_split_by_variables(gtest, ran):
    done = local("--command", f"touch seen && '{gtest}'").json
    assert ran() == once(range(16)) and done["tests"]["tests"] == 17 and not done["warnings"]


def test_a_binary_that_ignores_the_variables_is_noticed_and_counts_once(gtest, ran):
    Path("old").write_text(f"env -i TRACE=$TRACE GTEST_OUTPUT=$GTEST_OUTPUT '{gtest}'")
    done = local("--", "sh", "old").json
    assert "no sign of heeding" in done["warnings"][0] and done["tests"]["tests"] == 17


def test_a_good_clean_up_hides_no_crash(gtest, ran):
    done = local("--env", "MOOD=segfault", "--command", f"'{gtest}' || true", code=1).json
    assert done["shards"][0]["status"] == "crashed"


def test_items_one_by_one_learn_their_durations(repo):
    Path("list").write_bytes("0.6\r\n0.01\r\n0.02\r\n0.03\r\n".encode("utf-16"))
    flags = ("--split", "each", "--items", "@list", "--store", ".benchyard")
    for counts in ([2, 2], [1, 3]):
        done = local(*flags, "--", "sleep", shards=2).json
        assert [shard["tests"] for shard in done["shards"]] == counts
    plan = benchyard("shard", *flags, "--duration", "0.1s", "--json", "--", "sleep").json
    assert len(plan["matrix"]["include"]) == 2  # no shard can beat the longest item
    done = local("--split", "each", "--items", "0", "--items", "$(x) y", "--", "sleep", code=1).json
    assert [failure["name"] for failure in done["tests"]["failures"]] == ["$(x) y"]


def test_files_as_a_list_are_weighed_by_their_reports(repo):
    Path("t").mkdir()
    for name, seconds in (("a", 0.6), ("b", 0), ("c", 0), ("d", 0)):
        text = f"import time\nclass TestIt:\n  def test(self): time.sleep({seconds})"
        Path(f"t/test_{name}.py").write_text(text)
    flags = ("--items", "t/*.py", "--files", "t", "--reports", "r.xml", "--store", ".benchyard")
    for counts in ([2, 2], [1, 3]):
        done = local(*flags, "--", *PYTEST, "--junitxml=r.xml", shards=2).json
        assert [shard["tests"] for shard in done["shards"]] == counts
    Path("r.xml").write_text('<testsuite><testcase name="stale"/></testsuite>')
    assert "wrote no r.xml" in local(*flags, "--files", "r.xml", "--", "true", code=1).out


def test_benchmarks_come_back_as_one_run(repo, programs):
    Path("build").mkdir()
    for name in "abc":
        os.link(programs / "moody", f"build/benchmark_{name}")
    flags = ("--benchmarks", "build", "--files", "build", "--machine", "m")
    path = local(*flags, shards=2).json["run_file"]
    names = {line["name"].partition("/")[0] for line in benchyard("read", path, "--json").lines}
    assert names == {"benchmark_a", "benchmark_b", "benchmark_c"}
    assert "/m/" in benchyard("record", path).json["key"]


def test_tasks_make_a_matrix_by_priority_then_length(repo):
    tasks = {
        "short": {"command": "sleep", "split": "each", "items": ["0.01"]},
        "long": {"command": "sleep", "split": "each", "items": ["0.3"], "env": {"A": 1}},
        "urgent": {"command": "true", "priority": 1, "dimensions": ["self-hosted", "gpu"]},
    }
    flags = ("--tasks", json.dumps(tasks), "--store", ".benchyard")
    local(*flags, shards=2)
    jobs = benchyard("shard", *flags, "--shards", 2, "--json").json["matrix"]["include"]
    assert [job["shard"] for job in jobs] == ["urgent-1", "urgent-2", "long-1", "short-1"]
    assert jobs[0]["runs-on"] == ["self-hosted", "gpu"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ((), "needs either a command"),
        (("--shards", 257, "--", "true"), "a matrix takes 256"),
        (("--tasks", "absent.toml"), "cannot read the tasks"),
        (("--tasks", "[a]\ncomand = 'x'"), "the known keys are"),
        (("--tasks", "[a]\nshards = -1"), "shards of a is -1"),
        (("--tasks", '{"a/b": {}}'), "letters, digits"),
        (("--bundles", "git:data", "--", "true"), "never go into git"),
        (("--reuse", "--", "true"), "needs an S3 store"),
        (("--bundles", "b", "--bundle", "0" * 64, "--", "true"), "has no bundle"),
        (("--items", "a", "--command", "cd x && run"), 'put "$@"'),
        (("--directory", "..", "--", "true"), "within its files"),
    ],
)
def test_wrong_calls(repo, flags, said):
    assert said in benchyard("shard", *flags, code=2).err


def test_one_task_on_one_line_is_no_file_name(repo):
    task = "unit.command = 'true'\n"  # as from YAML's `|`
    Path("size=small.toml").write_text(task)
    for tasks in (task, "size=small.toml"):
        jobs = benchyard("shard", "--tasks", tasks, "--shards", 1, "--json").json["matrix"]
        assert [job["shard"] for job in jobs["include"]] == ["unit-1"]


def test_a_time_limit_ends_processes_and_removes_files(tmp_path):
    Path("file").touch()
    script = f"setsid sleep 99 & echo $! $PWD $TMPDIR > '{tmp_path}/left'; chmod 500 .; wait"
    done = local("--files", "file", "--timeout", "1s", "--command", script, code=1, shards=1).json
    assert "time limit of 1 s" in done["shards"][0]["message"]
    pid, *folders = Path("left").read_text().split()
    assert not is_running(pid) and not any(map(os.path.exists, folders))


def test_dots_are_no_silence():
    local("--silence", "2s", "--command", "for n in {1..12}; do printf .; sleep .3; done", shards=1)


def test_cancelling_leaves_no_process():
    command = ["shard", "--local", "--command", "echo $$ >> pids; exec sleep 99"]
    child = subprocess.Popen([*COMMAND, *command], stderr=subprocess.DEVNULL)
    wait_until(lambda: Path("pids").exists() and Path("pids").read_text())
    child.send_signal(signal.SIGINT)
    assert child.wait() == 130 and not any(map(is_running, Path("pids").read_text().split()))


def test_an_excused_failure_may_not_keep_a_shards_tests_from_running(ran, monkeypatch):
    monkeypatch.setenv("MOOD", "fail")
    Path("test_it.py").write_text(SUITE)
    entry = 'test = "test_it.py::TestAll::test_it[a::5/b]"\nuntil = 2999-01-01\nreason = "known"'
    Path("benchyard.toml").write_text(f"[[quarantine]]\n{entry}")
    call = ("shard", "--local", "--shards", 1, "--json", "--", *PYTEST)
    assert benchyard(*call).json["tests"]["quarantined"] == 1
    (problem,) = benchyard(*call, "-x", code=1).json["tests"]["problems"]
    assert "10 tests did not run" in problem
