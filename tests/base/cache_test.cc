#include "base/cache.h"

#include <gtest/gtest.h>

#include <optional>

namespace lemon {
namespace {

std::optional<int> lookUp(Cache<int, int>& cache, int key, uint64_t position) {
  std::optional<int> found;
  cache.find(key, position, [&](int value) { found = value; });
  return found;
}

bool always() { return true; }

TEST(Cache, AReaderOfAnOlderStateMisses) {
  Cache<int, int> cache(1 << 20);
  cache.insert(1, 10, 4, 7, always);
  EXPECT_EQ(lookUp(cache, 1, 6), std::nullopt);
  EXPECT_EQ(lookUp(cache, 1, 7), 10);
  cache.insert(1, 11, 4, 8, [] { return false; });
  EXPECT_EQ(lookUp(cache, 1, 9), 10);
  cache.invalidate(1);
  EXPECT_EQ(lookUp(cache, 1, 9), std::nullopt);
}

TEST(Cache, StaysWithinItsSizeAndKeepsWhatIsUsed) {
  Cache<int, int> cache(1'000'000);
  cache.insert(-1, -1, 1000, 0, always);
  for (int key = 0; key < 20'000; ++key) {
    cache.insert(key, key, 1000, 0, always);
    ASSERT_EQ(lookUp(cache, -1, 0), -1);
  }
  int kept = 0;
  for (int key = 0; key < 20'000; ++key) kept += lookUp(cache, key, 0) ? 1 : 0;
  EXPECT_LT(kept, 1000);
  EXPECT_GT(kept, 800);
}

}  // namespace
}  // namespace lemon
