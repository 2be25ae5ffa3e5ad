#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

namespace lemon {

// Milliseconds since 1970. It may step backwards.
using WallClock = std::function<int64_t()>;

inline int64_t systemMillis() {
  const auto sinceEpoch = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(sinceEpoch).count();
}

}  // namespace lemon
