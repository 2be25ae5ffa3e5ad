#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "calls/client.h"
#include "seeded_random.h"

namespace lemon::calls {

struct OperationOptions {
  std::string name;
  uint64_t seed = 1;  // These two are those of the table's events.
  uint64_t rows = 1;
  uint64_t columns = 1;  // Of the wide row, which has this number as its key and c0, c1, ... as its columns.
  std::string filterFile;  // A filter a line, and after a tab each key that it gives.
};

// Makes one call, throws if its answer is wrong, and returns the rows that it read or wrote, or 1 for a
// filter scan. Thread-safe.
using Operation = std::function<size_t(Client&, Random&)>;

// get, multi-get, scan, put, get-cell, put-cell or filter-scan.
Operation makeOperation(const OperationOptions& options);

}  // namespace lemon::calls
