// The code under test.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

inline bool Contains(const std::vector<int>& sorted, int wanted) {
  return std::binary_search(sorted.begin(), sorted.end(), wanted);
}

inline uint64_t Checksum(const std::vector<int>& values) {
  uint64_t sum = 0;
  for (int value : values) sum = sum * 31 + value;
  return sum;
}
