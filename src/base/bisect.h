#pragma once

#include <cstdint>
#include <optional>

namespace lemon {

// The least number from `first` to `last` that passes a test which all larger ones then pass too.
template <typename Test>
std::optional<uint64_t> firstPassing(uint64_t first, uint64_t last, Test passes) {
  if (passes(first)) return first;
  if (!passes(last)) return std::nullopt;
  while (last - first > 1) {
    const uint64_t middle = first + (last - first) / 2;
    (passes(middle) ? last : first) = middle;
  }
  return last;
}

}  // namespace lemon
