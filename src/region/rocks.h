#pragma once

#include <rocksdb/status.h>

#include "base/status.h"

// For source files that call RocksDB.
namespace lemon {

inline absl::Status fromRocks(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  return (status.IsCorruption() ? dataLoss : unavailable)("{}", status.ToString());
}

}  // namespace lemon
