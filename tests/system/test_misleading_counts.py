"""Changes whose count of instructions misleads, in real programs. Time has the last word."""

import pytest

from support.counting import COMPILE, Compared
from support.programs import need, need_google_benchmark

ELSEWHERE = "caches, branches or waiting"

MAIN = """#include <benchmark/benchmark.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "side.h"

volatile bool is_head = IS_HEAD;

void Scattered(benchmark::State& state) {
  static std::vector<unsigned> next = [] {
    std::vector<unsigned> made(1 << 22);
    for (unsigned i = 0; i < made.size(); ++i) {
      made[i] = (i * (is_head ? 1664525 : 1) + (is_head ? 1013904223 : 1)) % made.size();
    }
    return made;
  }();
  static unsigned at = 0;
  for (auto _ : state) {
    for (int i = 0; i < 5000; ++i) at = next[at];
    benchmark::DoNotOptimize(at);
  }
}
BENCHMARK(Scattered);

void Sleep(benchmark::State& state) {
  unsigned microseconds = is_head ? 20000 : 0;
  for (auto _ : state) usleep(microseconds);
}
BENCHMARK(Sleep)->Iterations(3);

void Branch(benchmark::State& state) {
  std::vector<char> flags(1 << 17);
  std::fill_n(flags.begin(), flags.size() / 2, 1);
  if (is_head) std::shuffle(flags.begin(), flags.end(), std::mt19937());
  for (auto _ : state) {
    for (char flag : flags) {
      if (flag) asm volatile("nop");
    }
  }
}
BENCHMARK(Branch);

// The threads wait and do not compute, so that the machine's load cannot hide the change.
void Serial(benchmark::State& state) {
  std::mutex locks[4];
  for (auto _ : state) {
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&, i] {
        std::lock_guard<std::mutex> held(locks[is_head ? 0 : i]);
        usleep(10000);
      });
    }
    for (auto& thread : threads) thread.join();
  }
}
BENCHMARK(Serial)->Iterations(1);

void Division(benchmark::State& state) {
  unsigned long n = 1, two = 2;
  benchmark::DoNotOptimize(two);
  for (auto _ : state) {
    for (int i = 0; i < 1000; ++i) {
      n = ~(IS_HEAD ? n / two : n >> 1);
      asm volatile("" : "+r"(n));
    }
  }
}
BENCHMARK(Division);

void Beside(benchmark::State& state) {
  double chain = 3, divisor = 1.0000001;
  unsigned other = 0;
  benchmark::DoNotOptimize(divisor);
  for (auto _ : state) {
    for (int i = 0; i < 1000; ++i) {
      chain /= divisor;
      if (IS_HEAD) asm volatile("nop; nop; nop" : "+r"(other));
    }
    benchmark::DoNotOptimize(chain);
  }
}
BENCHMARK(Beside);

BENCHMARK_MAIN();
"""


@pytest.mark.long
def test_in_cpp(repo):
    need("valgrind")
    need_google_benchmark()
    # Other tests load the machine. Only CPU time of the last is steady enough to be cleared.
    settings = 'threshold = "20%"\n[[benchmark]]\npattern = "*Beside"\nmetric = "real_time"\n'
    files = {"main.cc": MAIN, "benchyard.toml": f"{settings}ignore = true\n"}
    repo.commit({**files, "side.h": "#define IS_HEAD false\n"})
    repo.write({"side.h": "#define IS_HEAD true\n"})
    found = Compared(".", "--build", COMPILE, "--budget", "3m", rounds=None, code=1)
    times, counts = (
        {name.split("/")[1]: line for name, line in lines.items()}
        for lines in (found.times, found.counts)
    )
    for name in ("Scattered", "Sleep", "Branch"):
        assert counts[name]["change"] == pytest.approx(0, abs=0.005)
        assert times[name]["verdict"] == "regressed" and ELSEWHERE in times[name]["reason"]
    assert times["Serial"]["verdict"] == "regressed" and "threads" in found.warning("Serial")
    assert times["Division"]["verdict"] == "regressed" and counts["Division"]["change"] > 0.1
    assert counts["Beside"]["change"] > 0.5 and counts["Beside"]["verdict"] == "unchanged"
    assert times["Beside"]["verdict"] == "unchanged"
    assert "more instructions, but its time is surely within" in found.result.err

    # The model of caches and branches finds what the count cannot. Nothing shows the sleep.
    assert found.cause("benchmark_a/Scattered") == ("Scattered", "main.cc", 25)
    assert found.cause("benchmark_a/Branch")[:2] == ("Branch", "main.cc")
    assert times["Sleep"]["causes"] == []


GO = """package chain

import "testing"

var sink float64
var other int

func BenchmarkChain(b *testing.B) {
	chain, count := 3.0, 0
	for i := 0; i < b.N; i++ {
		for step := 0; step < 200; step++ {
			chain = 1.5 + 1/chain
			count += 0
		}
	}
	sink, other = chain, count
}
"""


@pytest.mark.long
def test_a_go_loop_that_is_one_instruction_longer(repo, go):
    need("valgrind")
    repo.commit({"go.mod": "module chain\n\ngo 1.21\n", "work_test.go": GO})
    repo.write({"work_test.go": GO.replace("count += 0", "count ^= step")})
    flags = ("--command", "go test -bench .", "--threshold", "8%", "--budget", "3m")
    found = Compared(*flags, rounds=None, code=0)
    assert found.counts["chain.BenchmarkChain"]["change"] > 0.08
    assert "more instructions, but its time is surely within" in found.result.err
