#pragma once

#include <cstring>
#include <string_view>

namespace lemon {

// Names and keys are mostly so short that a call to memcmp would cost more than the comparison.
inline bool equalBytes(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  const auto haveEqualEnds = [&](size_t width) {
    return std::memcmp(a.data(), b.data(), width) == 0 &&
           std::memcmp(a.data() + size - width, b.data() + size - width, width) == 0;
  };
  if (size < 4)
    return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
  if (size <= 8) return haveEqualEnds(4);
  if (size <= 16) return haveEqualEnds(8);
  return size <= 32 ? haveEqualEnds(16) : a == b;
}

}  // namespace lemon
