"""Small projects whose instructions the tests count, and what a comparison says of them."""

from support.cli import benchyard
from support.runs import run_file

COMPILE = "c++ -O2 -g $CPPFLAGS main.cc -o benchmark_a $LDFLAGS -lbenchmark -pthread"
PYTEST = "python -m pytest --benchmark-json=out.json"

LIBRARY = """#include <vector>

inline unsigned Mix(unsigned hash, unsigned n) { return hash * 31 + (n ^ hash >> 7); }

inline unsigned Checksum(const std::vector<unsigned>& numbers) {
  unsigned hash = 0;
  for (unsigned n : numbers) hash = Mix(hash, n);
  return hash;
}
"""
# 30 steps more than 2,000, which is 1.5%.
SLOWER_LIBRARY = LIBRARY.replace(
    "  return hash;\n",
    "  for (int i = 0; i < 30; ++i) hash = Mix(hash, numbers[i]);\n  return hash;\n",
)
MAIN = """#include <benchmark/benchmark.h>
#include <algorithm>
#include "library.h"

void BM_Checksum(benchmark::State& state) {
  std::vector<unsigned> numbers(state.range(0), 7);
  for (auto _ : state) benchmark::DoNotOptimize(Checksum(numbers));
}
BENCHMARK(BM_Checksum)->Arg(2000);
"""
CPP = {"library.h": LIBRARY, "main.cc": MAIN + "BENCHMARK_MAIN();\n"}

WORDS = """def lengths(words):
    total = 0
    for word in words:
        total += len(word.strip())
    return total


def report(words):
    return f"{lengths(words)} letters"
"""
# 50 steps more than 500, which is 10%.
SLOWER_WORDS = WORDS.replace(
    "    return total\n",
    "    for word in words[:50]: total += len(word.strip())\n    return total\n",
)
PYTHON = {
    "words.py": WORDS,
    "test_words.py": "import words\n\n\n"
    "def test_report(benchmark):\n    assert benchmark(words.report, [' word'] * 500)\n",
}


class Compared:
    """The working folder's uncommitted changes, against main."""

    def __init__(self, *flags, code=None, rounds=3):
        limit = ("--rounds", rounds) if rounds else ()
        self.result = benchyard("run", *flags, "--against", "main", *limit, "--json", code=code)
        self.run = run_file()
        lines = self.result.lines
        self.counts = {line["name"]: line for line in lines if line["metric"] == "instructions"}
        self.times = {line["name"]: line for line in reversed(lines) if line["unit"] == "s"}

    def cause(self, name):
        red = (line for line in self.result.lines if line["name"] == name and "causes" in line)
        cause = next(red)["causes"][0]
        return cause["function"], cause["file"], cause["line"]

    def warning(self, name):
        (warning,) = (text for text in self.run.warnings if name in text)
        return warning
