#pragma once

#include <lemon/table.h>

#include <functional>
#include <map>

#include "import/hbase_scan.h"

namespace lemon {

struct Comparison {
  static constexpr size_t kExamples = 10;

  uint64_t rows = 0;  // These two are the source's.
  uint64_t cells = 0;
  uint64_t differingRows = 0;
  std::map<std::string, std::string> examples;  // By key, the first difference of the first rows that differ.

  void add(const Comparison& other);
};

// Reads a range of both tables, and compares every version in the source's families by timestamp and value.
// It leaves out a cell that only one side has and that is about to expire. `report` gets the result in parts.
// Throws Error if the copy cannot be read.
absl::Status compareRange(const HbaseSource& source, const LemonTable& copy, const KeyRange& range,
                          const std::atomic<bool>& cancelled,
                          const std::function<void(const Comparison&)>& report);

}  // namespace lemon
