"""Real harnesses under real valgrind, py-spy and pprof: counts, causes, and each way to fail."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import benchyard
from support.counting import (
    COMPILE,
    CPP,
    MAIN,
    PYTEST,
    PYTHON,
    SLOWER_LIBRARY,
    SLOWER_WORDS,
    Compared,
)
from support.data import results_text
from support.programs import cargo_project, need, need_google_benchmark

NATIVE = (".", "--build", COMPILE)
CHECKSUM = "benchmark_a/BM_Checksum/2000"
# With three rounds time decides nothing, unless it is made to by a threshold of its own.
ONLY_COUNTS = '[[benchmark]]\npattern = "*"\nignore = true\n'
ONLY_COUNTS += '[[benchmark]]\npattern = "*"\nmetric = "instructions"\nignore = false\n'
SETTINGS = {"benchyard.toml": f'threshold = "0.5%"\n{ONLY_COUNTS}'}


@pytest.fixture(autouse=True)
def instruments(monkeypatch):
    need("valgrind")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # it would turn the plugin off


@pytest.fixture
def without_valgrind(tmp_path, monkeypatch):
    folder = tmp_path / "path"
    folder.mkdir()
    for place in os.get_exec_path():
        for program in Path(place).glob("*"):
            if program.name != "valgrind" and not os.path.lexists(folder / program.name):
                (folder / program.name).symlink_to(program)
    (folder / "python").unlink()  # a link to it would leave its virtual environment
    monkeypatch.setenv("PATH", os.pathsep.join((os.path.dirname(sys.executable), str(folder))))


KINDS = """#include <thread>
void BM_Paused(benchmark::State& state) {
  std::vector<unsigned> numbers(100, 7), many(2000, 7);
  for (auto _ : state) {
    state.PauseTiming();
    benchmark::DoNotOptimize(Checksum(many));
    state.ResumeTiming();
    benchmark::DoNotOptimize(std::count(numbers.begin(), numbers.end(), 7));
  }
}
BENCHMARK(BM_Paused)->Iterations(4);
BENCHMARK(BM_Checksum)->Arg(2000)->Name("BM_Aggregates")->Repetitions(2)->ReportAggregatesOnly();
BENCHMARK(BM_Checksum)->Arg(2000)->Name("BM_Shared")->Threads(2);
void BM_Spawns(benchmark::State& state) {
  for (auto _ : state) std::thread([] {}).join();
}
BENCHMARK(BM_Spawns);
BENCHMARK_MAIN();
"""


def test_google_benchmark(repo):
    need_google_benchmark()
    need("addr2line")
    repo.commit({**CPP, **SETTINGS, "main.cc": MAIN + KINDS})
    repo.write({"library.h": SLOWER_LIBRARY})
    found = Compared(*NATIVE, code=1)
    for name in (CHECKSUM, "benchmark_a/BM_Aggregates/2000/repeats:2"):
        assert found.counts[name]["change"] == pytest.approx(0.015, abs=0.004)
        assert found.cause(name) == ("Checksum", "library.h", 8)  # though it is inlined
    paused = found.counts["benchmark_a/BM_Paused/iterations:4"]
    assert paused["change"] == 0 and paused["base"] < found.counts[CHECKSUM]["base"] / 5
    assert len(found.counts) == 3
    assert "BM_Spawns" in found.warning("BM_Shared") and "threads" in found.warning("BM_Shared")
    assert "Checksum" in Path("benchyard-run-flame-graph.html").read_text()


def test_google_benchmark_behind_a_command_and_with_no_debug_information(repo):
    need_google_benchmark()
    library = {"library.h": CPP["library.h"].replace("inline", "__attribute__((noinline))")}
    repo.commit({**CPP, **SETTINGS, **library})
    repo.write({"library.h": SLOWER_LIBRARY.replace("inline", "__attribute__((noinline))")})
    command = ("--command", "./benchmark_a --benchmark_format=json")
    found = Compared(*command, "--build", COMPILE.replace(" -g ", " "), code=1)
    assert found.cause("BM_Checksum/2000") == ("Checksum", "library.h", 8)


UNSTEADY = """#include <cstdlib>
#include <random>
void BM_Rand(benchmark::State& state) {
  std::vector<unsigned> numbers(2000 + rand() % 2000, 7);
  for (auto _ : state) benchmark::DoNotOptimize(state.range(0) ? Checksum(numbers) : numbers[0]);
}
BENCHMARK(BM_Rand)->Arg(0)->Arg(1);
void BM_Dice(benchmark::State& state) {
  int steps = std::random_device()() % 2 ? 1000 : 2000;
  for (auto _ : state) for (int i = 0; i < steps; ++i) benchmark::ClobberMemory();
}
BENCHMARK(BM_Dice)->DenseRange(1, 6);
BENCHMARK_MAIN();
"""


def test_input_that_depends_on_the_others_convicts_and_random_input_does_not(repo):
    need_google_benchmark()
    repo.commit({**CPP, **SETTINGS, "main.cc": MAIN + UNSTEADY})
    repo.write({"library.h": SLOWER_LIBRARY})
    found = Compared(*NATIVE, "--explain", "never", code=1)
    red = {name for name, line in found.counts.items() if line["verdict"] == "regressed"}
    assert {CHECKSUM, "benchmark_a/BM_Rand/1"} <= red
    assert len(red) <= 3  # chance convicts one of the six less than once in a hundred runs


def before_main(code):
    """A program that runs this code first, but only under valgrind."""
    start = f'int early = [] {{ if (getenv("GOMEMLIMIT")) {{ {code}; }} return 0; }}();\n'
    return f"#include <stdlib.h>\n#include <unistd.h>\n{start}{CPP['main.cc']}"


@pytest.mark.parametrize(
    ("main", "said"),
    [
        # EVEX, as of AVX-512. On other processors it is no instruction at all.
        (before_main('asm(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0")'), "SIGILL"),
        (before_main('execl("/bin/true", "true", nullptr)'), "escaped from valgrind"),
        (before_main("exit(0)"), "no dumps"),
        (before_main("abort()"), "under valgrind, it was killed by SIGABRT"),
    ],
    ids=["SIGILL", "escape", "no dumps", "crash"],
)
def test_a_count_that_fails_is_a_warning_and_never_zero_or_red(repo, main, said):
    need_google_benchmark()
    repo.commit({**CPP, **SETTINGS, "main.cc": main, ".gitignore": "benchyard-run*"})
    os.system(COMPILE)  # once, for both sides
    repo.commit()
    found = Compared(".", "--count", "always", code=0)
    assert said in found.warning(CHECKSUM) and said in found.result.err
    assert found.counts == {} and not found.run.problems


MORE_TESTS = """

def test_pedantic(benchmark):
    def prepare():
        return ([1, 2],), {}

    benchmark.pedantic(lambda items: items.pop(), setup=prepare, rounds=2)
    assert benchmark.stats["min"] > 0


def test_threads(benchmark):
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        benchmark(lambda: pool.submit(abs, 1).result())
"""


@pytest.mark.long
def test_pytest_benchmark(repo):
    tests = {"test_words.py": PYTHON["test_words.py"] + MORE_TESTS}
    repo.commit({**PYTHON, **SETTINGS, **tests, "pytest.ini": "[pytest]\naddopts = -x"})
    repo.write({"words.py": SLOWER_WORDS})
    found = Compared("--command", PYTEST, "--results", "out.json", code=1)
    name = "test_words.py::test_report"
    assert found.counts[name]["change"] == pytest.approx(0.1, abs=0.02)
    assert found.cause(name) == ("lengths", "words.py", 5)
    pedantic = found.counts["test_words.py::test_pedantic"]
    assert pedantic["verdict"] == "unchanged" and pedantic["base"] < 20_000
    assert "threads" in found.warning("test_threads")


def test_python_without_valgrind_or_py_spy_still_has_its_lines(repo, without_valgrind, monkeypatch):
    monkeypatch.setattr("benchyard.runner.instruments.samplers.find_py_spy", lambda: None)
    repo.commit(PYTHON)
    repo.write({"words.py": PYTHON["words.py"].replace("in words:", "in words * 30:")})
    found = Compared("--command", PYTEST, "--results", "out.json", rounds=6, code=1)
    assert found.result.err.count("Instructions are not counted: that needs valgrind; install") == 1
    assert found.cause("test_words.py::test_report") == ("lengths", "words.py", 3)
    assert (found.counts, found.run.explanations[0].measure) == ({}, "lines")
    said = benchyard("run", "--time", "a=true", "--against", "main", "--count", "always", code=2)
    assert "valgrind is not on PATH" in said.err


def test_an_unknown_pytest_benchmark_is_a_warning(repo):
    # As a later version might be: its fixture works, but has other private methods.
    renamed = """from pytest_benchmark.fixture import BenchmarkFixture as Fixture
Fixture.__call__ = lambda self, *a, raw=Fixture._raw: setattr(self, "_mode", "x") or raw(self, *a)
del Fixture._raw
"""
    repo.commit({**PYTHON, **SETTINGS, "conftest.py": renamed})
    found = Compared("--command", PYTEST, "--results", "out.json", code=0)
    assert "pytest-benchmark 5." in found.warning("test_report") and found.counts == {}


GO_SOURCE = """package work

import "strings"

func Total(words []string) (total int) {
	for _, word := range words {
		total += len(strings.TrimSpace(word))
	}
	return
}
"""
GO = {
    "go.mod": "module example.org/work\n\ngo 1.24\n",
    "work.go": GO_SOURCE,
    "work_test.go": """package work

import (
	"slices"
	"testing"
)

var sink int

//go:noinline
func find(words []string) int { return slices.Index(words, "absent") }

func BenchmarkTotal(b *testing.B) {
	words := slices.Repeat([]string{" word"}, 500)
	b.Run("loop", func(b *testing.B) {
		for b.Loop() {
			sink = Total(words)
		}
	})
	b.Run("paused", func(b *testing.B) {
		for i := 0; i < b.N; i++ {
			b.StopTimer()
			sink = Total(words)
			b.StartTimer()
			sink = find(words)
		}
	})
}
""",
}
GO_TEST = ("--command", "go test -run '^$' -bench . ./...")


def slower_go(repeats):
    more = f"\tfor i := range {repeats} {{ total += len(strings.TrimSpace(words[i%500])) }}\n"
    return {"work.go": GO_SOURCE.replace("\treturn\n", f"{more}\treturn\n")}


def test_go(repo, go):
    repo.commit({**GO, **SETTINGS})
    repo.write(slower_go(25))
    found = Compared(*GO_TEST, code=1)
    loop, paused = (f"example.org/work.BenchmarkTotal/{name}" for name in ("loop", "paused"))
    assert found.counts[loop]["change"] == pytest.approx(0.055, abs=0.015)
    function, file, line = found.cause(loop)
    assert (function.removeprefix("work."), file, line) == ("Total", "work.go", 9)
    assert found.counts[paused]["verdict"] == "unchanged"
    assert found.counts[paused]["threshold"] == 0.02


def test_go_with_a_toolchain_in_its_module_cache(repo, go, tmp_path, monkeypatch):
    """Go downloads one there when go.mod asks for a newer version than is installed."""
    toolchain = tmp_path / "modules" / "toolchain"
    toolchain.parent.mkdir()
    toolchain.symlink_to(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip())
    monkeypatch.setenv("GOMODCACHE", str(toolchain.parent))
    monkeypatch.setenv("GOROOT", str(toolchain))
    repo.commit({**GO, **SETTINGS})
    found = Compared("--command", "go test -run '^$' -bench /loop", "--count", "always", code=0)
    assert found.counts["example.org/work.BenchmarkTotal/loop"]["head"] > 500


def test_go_without_valgrind_is_sampled(repo, go, without_valgrind, monkeypatch):
    monkeypatch.setattr("benchyard.flows.benchmarks.profiling._MOST_SAMPLE_SECONDS", 1)
    repo.commit(GO)
    repo.write(slower_go(15_000))
    found = Compared("--command", "go test -run '^$' -bench /loop", rounds=10, code=1)
    assert found.cause("example.org/work.BenchmarkTotal/loop") == ("work.Total", "work.go", 9)
    assert found.run.explanations[0].measure == "time"


RUST = """pub fn total(count: u64) -> u64 {
    let mut sum = 0u64;
    for n in 0..count { sum = std::hint::black_box(sum ^ n); }
    sum
}
"""
CRITERION = """use criterion::{criterion_group, criterion_main, BatchSize, Criterion};
fn all(c: &mut Criterion) {
    c.bench_function("total", |b| b.iter(|| work::total(1000)));
    c.bench_function("reads the clock", |b| b.iter(std::time::Instant::now));
    c.bench_function("batched", |b| {
        b.iter_batched(|| work::total(1000), |n| n + 1, BatchSize::SmallInput)
    });
}
fn quick() -> Criterion {
    let moment = std::time::Duration::from_millis(10);
    Criterion::default().warm_up_time(moment).measurement_time(moment)
}
criterion_group! { name = benches; config = quick(); targets = all }
criterion_main!(benches);
"""


@pytest.mark.long
def test_criterion(repo, tmp_path):
    repo.commit({**cargo_project(CRITERION), **SETTINGS, "src/lib.rs": RUST})
    more = "    for n in 0..30 { sum = std::hint::black_box(sum ^ n); }\n    sum\n"
    repo.write({"src/lib.rs": RUST.replace("    sum\n", more)})
    cache = tmp_path / "built"  # so that the second side need not build Criterion again
    cargo = "CARGO_PROFILE_BENCH_DEBUG=1 cargo bench --offline"
    build = f"mkdir -p {cache}; cp -a {cache} target; {cargo} --no-run; cp -an target/. {cache}"
    found = Compared("--build", f"touch src/lib.rs; {build}", "--command", f"{cargo} 2>&1", code=1)
    assert found.counts["total"]["change"] == pytest.approx(0.03, abs=0.005)
    assert found.cause("total") == ("work::total", "src/lib.rs", 4)
    assert found.counts["batched"]["change"] == found.counts["reads the clock"]["change"] == 0


TOOL = """#include <stdio.h>
unsigned total(void) {
  volatile unsigned sum = 0;
  for (int i = 0; i < 1000000; ++i) sum += i;
  return sum;
}
int main(void) { printf("%u\\n", total()); }
"""


def test_a_plain_command_with_its_children(repo):
    repo.commit({"tool.c": TOOL, **SETTINGS})
    repo.write({"tool.c": TOOL.replace("1000000", "1030000")})
    commands = ("--time", "alone=./tool", "--time", "twice=(./tool; ./tool) | cat")
    found = Compared("--build", f"{need('cc')} -O1 -g tool.c -o tool", *commands, code=1)
    alone, twice = found.counts["alone"], found.counts["twice"]
    assert alone["change"] == pytest.approx(0.03, abs=0.003)
    assert twice["head"] - twice["base"] == pytest.approx(
        2 * (alone["head"] - alone["base"]), rel=0.01
    )
    assert found.cause("alone") == found.cause("twice") == ("total", "tool.c", 4)


def test_a_plain_command_in_python_is_sampled_below_the_top_of_the_repository(repo, monkeypatch):
    script = (
        "def main():\n    rows = list(map(str, range(150_000)))\n    print(rows[0])\n\n\nmain()\n"
    )
    repo.commit({"the app/app.py": script})
    slower = script.replace("    print", "    rows = sorted(rows * 8, key=str.lower)\n    print")
    repo.write({"the app/app.py": slower})
    monkeypatch.chdir("the app")
    monkeypatch.setattr("benchyard.flows.benchmarks.profiling._MOST_SAMPLE_SECONDS", 1.5)
    found = Compared("--time", "app=python -S app.py", "--count", "never", rounds=8, code=1)
    assert found.cause("app") == ("main", "the app/app.py", 3)


def test_counting_keeps_to_its_time_and_says_what_it_left_out(repo):
    repo.commit(SETTINGS)
    hangs = 'hangs=[ -z "$GOMEMLIMIT" ] || sleep 600'
    commands = ("--time", "slow=head -c 50000000 /dev/zero | sha256sum", "--time", hangs)
    found = Compared(*commands, "--count-budget", "3s", code=0)
    assert "hangs" in found.warning("slow") and "raise count-budget" in found.warning("slow")
    assert found.counts == {}


def test_an_unknown_harness_gets_one_line_and_never_means_never(repo):
    repo.commit({"times": results_text({"a": 1})})
    auto = Compared("--command", "cat times", code=0)
    assert auto.result.err.count("not counted: that needs Google Benchmark, pytest") == 1
    assert not auto.run.warnings
    assert "not counted" in Compared("--command", "cat times", "--count", "always").warning("a was")
    never = Compared("--time", "a=true", "--count", "never")
    assert never.counts == {} and "ount" not in never.result.err
