#include <benchmark/benchmark.h>

#include "library.h"

static void BM_Checksum(benchmark::State& state) {
  std::vector<int> values(state.range(0), 7);
  for (auto _ : state) {
    benchmark::DoNotOptimize(values);
    uint64_t sum = Checksum(values);
    benchmark::DoNotOptimize(sum);
  }
  state.SetItemsProcessed(state.iterations() * values.size());
}
BENCHMARK(BM_Checksum)->Arg(1024)->Arg(8192);

BENCHMARK_MAIN();
