#pragma once

#include <cstdint>
#include <random>

namespace lemon {

// From the system's source, for IDs that must not repeat between processes.
inline uint64_t randomNumber() {
  thread_local std::random_device device;
  return uint64_t{device()} << 32 | device();
}

}  // namespace lemon
