#include <gtest/gtest.h>

#include <chrono>
#include <thread>

// Every fourth test is slow, so GoogleTest's own split gives all of those to one of four shards.
class Waiting : public testing::TestWithParam<int> {};

TEST_P(Waiting, Ends) {
  std::this_thread::sleep_for(std::chrono::milliseconds(GetParam() % 4 ? 1 : 300));
}

INSTANTIATE_TEST_SUITE_P(Sizes, Waiting, testing::Range(0, 16));
