// Twenty benchmarks of five kinds. Each repeats its work as often as steps.h says, so that 105
// steps for 100 is a real slowdown of 5%.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <string>
#include <vector>

static volatile int steps[20] = {
#include "steps.h"
};

using Numbers = std::vector<unsigned>;

static unsigned Hash(const Numbers& numbers) {
  unsigned hash = 0;
  for (unsigned n : numbers) hash = hash * 31 + (n ^ hash >> 7);
  return hash;
}

static unsigned Sort(const Numbers& numbers) {
  Numbers copy = numbers;
  std::sort(copy.begin(), copy.end());
  return copy[0];
}

static unsigned Tree(const Numbers& numbers) {
  std::map<unsigned, int> counts;
  for (unsigned n : numbers) ++counts[n % 97];
  return counts.size();
}

static unsigned Roots(const Numbers& numbers) {
  double sum = 0;
  for (unsigned n : numbers) sum += std::sqrt(n) * std::log1p(n);
  return static_cast<unsigned>(std::fmod(sum, 1000));
}

static unsigned Text(const Numbers& numbers) {
  std::string text;
  for (unsigned n : numbers) text += std::to_string(n);
  return text.size();
}

int main(int argc, char** argv) {
  unsigned (*kinds[])(const Numbers&) = {Hash, Sort, Tree, Roots, Text};
  for (int i = 0; i < 20; ++i) {
    benchmark::RegisterBenchmark("BM_" + std::to_string(i), [=](benchmark::State& state) {
      Numbers numbers(16 << i / 5);
      std::generate(numbers.begin(), numbers.end(), std::mt19937(i));
      for (auto _ : state) {
        for (int step = steps[i]; step > 0; --step) {
          benchmark::DoNotOptimize(numbers.data());
          unsigned result = kinds[i % 5](numbers);
          benchmark::DoNotOptimize(result);
        }
      }
    });
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
