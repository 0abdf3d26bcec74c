"""Writes suites of twenty small benchmarks in C++, Python and Go, and changes to them.

Each benchmark calls one of five kernels a hundred times, from three functions of its own. So one
more call is 1% more work, whatever any instrument says.
"""

from dataclasses import dataclass, field
from functools import partial

COUNT = 20
CALLS = (50, 30, 20)
KERNELS = ("hash", "order", "tree", "roots", "text")
WAYS = ("bound", "line", "helper")
"""To add work: raise a loop's bound, add a loop, or call a new function that has the loop."""


@dataclass
class Change:
    """What a head does to the base."""

    slowed: dict = field(default_factory=dict)
    """For a benchmark's number, the stage, the way and the added calls."""
    reworded: set = field(default_factory=set)
    """The benchmarks and stages whose loop gets another variable."""
    padding: int = 0
    """How many functions that nothing measures come first."""


@dataclass(frozen=True)
class Language:
    files: dict
    source: str
    start: str
    function: str
    loop: str
    call: str
    unused: str
    flags: tuple
    benchmark: str
    threshold: float

    def text(self, change):
        parts = [self.start, *(self.unused.format(n=n) for n in range(change.padding))]
        for number in range(COUNT):
            parts += self._functions(number, change)
        return "\n".join(parts)

    def _functions(self, number, change):
        # Each starts its sum at another number, or a compiler would merge those that are alike.
        function = partial(self.function.format, first=number)
        kernel = KERNELS[number % len(KERNELS)]
        slowed_stage, way, added = change.slowed.get(number, (None, None, 0))
        for stage, calls in enumerate(CALLS):
            variable = "turn" if (number, stage) in change.reworded else "step"
            is_slowed = stage == slowed_stage
            if is_slowed and way == "bound":
                calls += added
            body = self.loop.format(variable=variable, calls=calls, kernel=kernel)
            more = self.loop.format(variable="more", calls=added, kernel=kernel)
            if is_slowed and way == "line":
                body += more
            if is_slowed and way == "helper":
                yield function(name=f"check_{number}", body=more)
                body += self.call.format(name=f"check_{number}")
            yield function(name=f"stage_{number}_{stage}", body=body)
        stages = (self.call.format(name=f"stage_{number}_{n}") for n in range(len(CALLS)))
        yield function(name=f"run_{number}", body="".join(stages))


def _all(pattern):
    return ", ".join(pattern.format(number) for number in range(COUNT))


CPP = Language(
    files={
        "main.cc": f"""#include <benchmark/benchmark.h>
#include <random>
#include "work.h"

int main(int argc, char** argv) {{
  unsigned (*runs[])(Numbers&) = {{{_all("run_{}")}}};
  for (int i = 0; i < {COUNT}; ++i) {{
    benchmark::RegisterBenchmark("BM_" + std::to_string(i), [=](benchmark::State& state) {{
      Numbers numbers(8 << i / 5);
      std::generate(numbers.begin(), numbers.end(), std::mt19937(i));
      for (auto _ : state) benchmark::DoNotOptimize(runs[i](numbers));
    }});
  }}
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}}
"""
    },
    source="work.h",
    start="""#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

using Numbers = std::vector<unsigned>;

// Keeps the compiler from doing a kernel's work only once.
inline Numbers& again(Numbers& numbers) {
  asm volatile("" ::: "memory");
  return numbers;
}

unsigned hash(const Numbers& numbers) {
  unsigned hash = 0;
  for (unsigned n : numbers) hash = hash * 31 + (n ^ hash >> 7);
  return hash;
}

unsigned order(const Numbers& numbers) {
  Numbers copy = numbers;
  std::sort(copy.begin(), copy.end());
  return copy[0];
}

unsigned tree(const Numbers& numbers) {
  std::map<unsigned, int> counts;
  for (unsigned n : numbers) ++counts[n % 97];
  return counts.size();
}

unsigned roots(const Numbers& numbers) {
  double sum = 0;
  for (unsigned n : numbers) sum += std::sqrt(n) * std::log1p(n);
  return static_cast<unsigned>(std::fmod(sum, 1000));
}

unsigned text(const Numbers& numbers) {
  std::string text;
  for (unsigned n : numbers) text += std::to_string(n);
  return text.size();
}
""",
    function="unsigned {name}(Numbers& numbers) {{\n  unsigned sum = {first};\n"
    "{body}  return sum;\n}}\n",
    loop="  for (int {variable} = 0; {variable} < {calls}; ++{variable}) {{\n"
    "    sum += {kernel}(again(numbers));\n  }}\n",
    call="  sum += {name}(numbers);\n",
    unused='std::string unused_{n}(int n) {{\n  return "unused " + std::to_string(n + {n});\n}}\n',
    flags=(
        ".",
        "--build",
        "c++ -O2 -g $CPPFLAGS main.cc -o benchmark_staged $LDFLAGS -lbenchmark -pthread",
    ),
    benchmark="benchmark_staged/BM_{}",
    threshold=0.005,
)

PYTHON = Language(
    files={
        "test_work.py": f"""import random

import pytest
import work


@pytest.mark.parametrize("number", range({COUNT}))
def test_work(benchmark, number):
    dice = random.Random(number)
    numbers = [dice.randrange(10**6) for _ in range(2 << number // 5)]
    benchmark(getattr(work, f"run_{{number}}"), numbers)
"""
    },
    source="work.py",
    start="""import math


def hash(numbers):
    value = 0
    for n in numbers:
        value = (value * 31 + n) % 1000003
    return value


def order(numbers):
    return sorted(numbers)[0]


def tree(numbers):
    return len({n % 97: n for n in numbers})


def roots(numbers):
    return sum(math.sqrt(n) * math.log1p(n) for n in numbers)


def text(numbers):
    return len("".join(map(str, numbers)))

""",
    function="def {name}(numbers):\n    total = {first}\n{body}    return total\n\n",
    loop="    for {variable} in range({calls}):\n        total += {kernel}(numbers)\n",
    call="    total += {name}(numbers)\n",
    unused='def unused_{n}(n):\n    return f"unused {{n + {n}}}"\n\n',
    flags=("--command", "python -m pytest --benchmark-json=out.json", "--results", "out.json"),
    benchmark="test_work.py::test_work[{}]",
    threshold=0.01,
)

GO = Language(
    files={
        "go.mod": "module staged\n\ngo 1.21\n",
        "work_test.go": f"""package staged

import (
	"math/rand"
	"strconv"
	"testing"
)

var sink int

func BenchmarkWork(b *testing.B) {{
	for number, run := range []func([]int) int{{{_all("run_{}")}}} {{
		numbers := rand.New(rand.NewSource(int64(number))).Perm(8 << (number / 5))
		b.Run("n="+strconv.Itoa(number), func(b *testing.B) {{
			for i := 0; i < b.N; i++ {{
				sink = run(numbers)
			}}
		}})
	}}
}}
""",
    },
    source="work.go",
    start="""package staged

import (
	"math"
	"sort"
	"strconv"
)

func hash(numbers []int) (sum int) {
	for _, n := range numbers {
		sum = sum*31 + (n ^ sum>>7)
	}
	return
}

func order(numbers []int) int {
	own := append([]int(nil), numbers...)
	sort.Ints(own)
	return own[0]
}

func tree(numbers []int) int {
	counts := map[int]int{}
	for _, n := range numbers {
		counts[n%97]++
	}
	return len(counts)
}

func roots(numbers []int) int {
	sum := 0.0
	for _, n := range numbers {
		sum += math.Sqrt(float64(n)) * math.Log1p(float64(n))
	}
	return int(sum)
}

func text(numbers []int) int {
	var digits []byte
	for _, n := range numbers {
		digits = strconv.AppendInt(digits, int64(n), 10)
	}
	return len(digits)
}
""",
    function="func {name}(numbers []int) (sum int) {{\n\tsum = {first}\n{body}\treturn\n}}\n",
    loop="\tfor {variable} := 0; {variable} < {calls}; {variable}++ {{\n"
    "\t\tsum += {kernel}(numbers)\n\t}}\n",
    call="\tsum += {name}(numbers)\n",
    unused='func Unused{n}(n int) string {{\n\treturn "unused " + strconv.Itoa(n+{n})\n}}\n',
    flags=("--command", "go test -run '^$' -bench . ./..."),
    benchmark="staged.BenchmarkWork/n={}",
    threshold=0.02,
)

LANGUAGES = {"c++": CPP, "python": PYTHON, "go": GO}
