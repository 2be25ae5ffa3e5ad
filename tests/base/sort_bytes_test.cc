#include "base/sort_bytes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace lemon {
namespace {

TEST(SortBytes, AgreesWithAPlainSortOnTextsThatBeginAlike) {
  std::mt19937 random(1);
  std::vector<std::string> texts(20'000);
  for (std::string& text : texts) {
    text.assign(std::array{0, 5, 13, 300}[random() % 4], '\0');
    for (size_t more = random() % 10; more > 0; --more)
      text += std::array{'\0', '\x08', '\xff'}[random() % 3];
  }
  std::vector<std::string_view> sorted(texts.begin(), texts.end());
  std::vector<std::string_view> expected = sorted;
  sortBytes(sorted);
  std::ranges::sort(expected);
  EXPECT_TRUE(sorted == expected);
}

}  // namespace
}  // namespace lemon
