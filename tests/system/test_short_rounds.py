"""Real harnesses in turns: their rounds are short and narrow, unless the user has set a pace."""

import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from benchyard.analysis.stats import flip_chance
from benchyard.model import runfile
from benchyard.runner.go_rounds import starts_goroutines
from support.cli import benchyard
from support.programs import cargo_project, flags, link_node_packages, need_google_benchmark

TURNS_ALONE = ("--count", "never", "--explain", "never")
# The first is ignored, and so it is decided from the start. The second is never decided.
SETTINGS = 'threshold = "0.0001%"\n[[benchmark]]\npattern = "*irst*"\nignore = true\n'


@pytest.fixture
def turns(repo, tmp_path, monkeypatch):
    """Runs the same code on both sides. Returns the rounds, and the lines written to $NOTES."""
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # it would turn the plugin off
    monkeypatch.setenv("NOTES", str(notes := tmp_path / "notes"))
    monkeypatch.setattr("benchyard.runner.turns._MOST_ROUNDS", 4)

    def run(files, *arguments):
        repo.commit({"benchyard.toml": SETTINGS, **files})
        notes.write_text("")
        result = benchyard(
            "run", *arguments, "--against", "HEAD", "--budget", "1h", *TURNS_ALONE, code=None
        )
        run = runfile.decode(Path("benchyard-run.jsonl").read_text(), strict=True)
        assert not run.problems and not run.doubt, result.err
        return [len({m.name for m in turn.head}) for turn in run.rounds], notes.read_text().split()

    return run


PYTEST = """import os, time
def note(word):
    with open(os.environ["NOTES"], "a") as file:
        print(word, file=file)
def test_first(benchmark, request):
    note(request.config.getoption("benchmark_max_time"))
    benchmark(len, "")
def test_second(benchmark):
    benchmark(lambda: (note(os.path.basename(os.getcwd())), time.sleep(0.001)))
def test_no_benchmark():
    note("test")
"""


def test_pytest_benchmark(turns):
    command = f"{sys.executable} -m pytest --benchmark-json=out.json"
    sizes, notes = turns({"test_a.py": PYTEST}, "--command", command, "--results", "out.json")
    assert sizes == [2, 2, 1, 1] and set(notes) == {"0.005", "base", "head"}
    sides = [note for note in notes if note in ("base", "head")]
    changes = sum(one != other for one, other in pairwise(sides))
    assert changes > 4 * len(sizes), "the sides alternate within a benchmark"


def test_a_time_that_the_user_gave_pytest_stays(turns):
    files = {"test_a.py": PYTEST, "pytest.ini": "[pytest]\naddopts = --benchmark-max-time=0.02"}
    command = f"{sys.executable} -m pytest --benchmark-json=out.json"
    _, notes = turns(files, "--command", command, "--results", "out.json")
    assert "0.02" in notes and "0.005" not in notes


GO = """package work
import ("flag"; "fmt"; "os"; "runtime"; "testing")
func BenchmarkFirst(b *testing.B) {
	file, _ := os.OpenFile(os.Getenv("NOTES"), os.O_APPEND|os.O_WRONLY, 0)
	fmt.Fprintln(file, flag.Lookup("test.benchtime").Value)
	for i := 0; i < b.N; i++ { runtime.Gosched() }
}
func BenchmarkSecond(b *testing.B) {
	b.Run("size-64", func(b *testing.B) { for i := 0; i < b.N; i++ { runtime.Gosched() } })
}
func TestSlow(t *testing.T) { t.Fatal("a round runs no tests") }
"""


@pytest.mark.parametrize(("given", "seen"), [("", "300µs"), ("-benchtime 5x", "5x")])
def test_go(turns, go, given, seen):
    files = {"go.mod": "module example.com/work\ngo 1.18\n", "work_test.go": GO}
    sizes, notes = turns(files, "--command", f"go test -bench . {given} ./...")
    assert sizes == [2, 2, 1, 1] and set(notes) == {seen}
    assert "example.com/work.BenchmarkSecond/size-64" in Path("benchyard-run.jsonl").read_text()


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("a.go", "func Work() {\n\tgo half()\n}\n", True),
        ("a.go", "// Here we go again.\nfunc Work() {}\n", False),
        ("a_test.go", "func TestRace(t *testing.T) {\n\tgo half()\n}\n", False),
        (
            "a_test.go",
            "func TestA(t *T) {\n}\nfunc BenchmarkA(b *B) {\n\tb.RunParallel(f)\n}",
            True,
        ),
    ],
)
def test_go_keeps_its_cores_if_it_may_use_them(repo, name, code, expected):
    repo.commit({name: code})
    assert starts_goroutines(repo.path) == expected


VITEST = """import { appendFileSync } from "node:fs";
import { bench, describe } from "vitest";
const setup = (task) => appendFileSync(process.env.NOTES, `${task.bench.time} `);
describe("a (group)", () => {
  bench("first", () => {}, { setup });
  bench("second [1]", () => {}, { setup, time: 7 });
});
"""


def test_vitest(turns, repo):
    files = {".gitignore": "node_modules\nbenchyard-run*\n", "package.json": '{"type": "module"}'}
    repo.write({**files, "a.bench.js": VITEST})
    link_node_packages()
    command = "npx vitest bench --run --outputJson out.json"
    sizes, notes = turns({}, "--command", command, "--results", "out.json")
    assert sizes == [2, 2, 1, 1] and {"30", "7"} <= set(notes)


CRITERION = """use criterion::{criterion_group, criterion_main, Criterion};
fn all(c: &mut Criterion) {
    let words: Vec<String> = std::env::args().collect();
    std::fs::write(std::env::var("NOTES").unwrap(), words.join(" ")).unwrap();
    c.bench_function("first", |b| b.iter(|| 1));
    c.bench_function("second (2)", |b| b.iter(|| vec![0; 99]));
}
criterion_group! { name = benches; config = Criterion::default().sample_size(11); targets = all }
criterion_main!(benches);
"""


def test_criterion(turns, tmp_path, monkeypatch):
    files = cargo_project(CRITERION)
    monkeypatch.setenv("CARGO_TARGET_DIR", f"{os.environ.get('BENCHYARD_CACHE', tmp_path)}/cargo")
    sizes, notes = turns(files, "--command", "cargo bench --offline 2>&1")
    assert sizes == [2, 2, 1, 1]
    assert "--measurement-time=0.03" in notes or "--measurement-time=1" in notes  # before 0.4
    assert not any(note.startswith("--sample-size") for note in notes)


def test_pyperf_timeit(turns):
    setup = "import os, sys; print(os.getpid(), file=open(os.environ['NOTES'], 'a'))"
    timeit = f'{sys.executable} -m pyperf timeit --copy-env --name second -s "{setup}" pass'
    sizes, notes = turns({}, "--command", timeit)
    assert sizes == [1] * 4 and len(set(notes)) == 2 * 2 * len(
        sizes
    )  # one to calibrate, one to time


CONSUMING = """#include <benchmark/benchmark.h>
#include <vector>
void first(benchmark::State& state) {
  static std::vector<int> items(50);
  for (auto _ : state) { items.at(0); items.pop_back(); }
}
void second(benchmark::State& state) { for (auto _ : state) benchmark::ClobberMemory(); }
BENCHMARK(first)->Iterations(50);
BENCHMARK(second);
BENCHMARK_MAIN();
"""


@pytest.mark.parametrize(
    "how", [("bin",), ("--command", "bin/benchmark_a --benchmark_format=json")]
)
def test_google_benchmark_keeps_its_own_iterations(turns, repo, monkeypatch, how):
    need_google_benchmark()
    monkeypatch.delenv("BENCHMARK_MIN_TIME")
    repo.write({"bin/a.cc": CONSUMING})
    build = ["c++", *flags("CPPFLAGS"), "bin/a.cc", "-o", "bin/benchmark_a", *flags("LDFLAGS")]
    subprocess.run([*build, "-lbenchmark", "-lpthread"], check=True)
    assert turns({}, *how)[0] == [2, 2, 1, 1]


def test_long_rounds_are_tried_before_short_ones_overrule_the_history(team):
    """A cost that grows with the iterations does not show in a short round."""
    team.project.repo.write({**team.times(), "short": team.times()["times"]})
    team.merge()
    command = 'if [ -n "$BENCHYARD_BRIEF" ]; then cat short; else cat times; fi'
    assert team.check({"b1": 3}, command=command, code=1).outputs["regressions"] == "1"


def test_the_rank_test_matches_wilcoxons_table():
    assert flip_chance([-1, -2, 3, 4, 5, 6, 7, 8, 9, 10]) == pytest.approx(0.0049, abs=1e-4)
    assert flip_chance([1, 2, 3]) == 1 / 8 and flip_chance([]) == flip_chance([-1]) == 1
