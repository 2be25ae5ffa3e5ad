#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace lemon {

// Names an entry. Two logs that have the same point hold the same entries up to it.
struct LogPoint {
  uint64_t position = 0;  // From 1, without gaps.
  uint64_t epoch = 0;     // Of the primary that made the entry. Epochs never descend in a log.

  bool operator==(const LogPoint&) const = default;
};

struct LogRecord {
  LogPoint point;
  std::shared_ptr<const std::string> payload;
};

}  // namespace lemon
