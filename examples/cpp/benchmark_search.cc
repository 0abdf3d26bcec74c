#include <benchmark/benchmark.h>

#include <numeric>

#include "library.h"

static void BM_Contains(benchmark::State& state) {
  std::vector<int> sorted(state.range(0));
  std::iota(sorted.begin(), sorted.end(), 0);
  int wanted = sorted.back();
  for (auto _ : state) {
    benchmark::DoNotOptimize(wanted);
    bool found = Contains(sorted, wanted);
    benchmark::DoNotOptimize(found);
  }
}
BENCHMARK(BM_Contains)->Arg(4096);

BENCHMARK_MAIN();
