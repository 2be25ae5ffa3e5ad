#pragma once

#include <lemon/connection.h>

#include <atomic>
#include <mutex>

#include "import/hbase_comparison.h"

namespace lemon {

struct CopyProgress {
  uint64_t rows = 0;  // These three are acknowledged.
  uint64_t cells = 0;
  uint64_t bytes = 0;
  std::vector<KeyRange> left;  // What may not be stored yet, in order.
  Comparison comparison;
};

// Ranges as one word for a command line, and back.
std::string encodeRanges(const std::vector<KeyRange>& ranges);
absl::StatusOr<std::vector<KeyRange>> decodeRanges(std::string_view word);

// Whether a table can hold all that the source's families do.
absl::Status checkHoldsCopy(const TableSchema& target, const TableSchema& source);

// Copies a table's cells with their timestamps, so that copying one again changes nothing. It works on
// several of the source's regions at once.
class HbaseCopy {
 public:
  // Only `ranges` are copied, and the whole table is compared. A failure sets `cancelled`.
  HbaseCopy(Connection connection, std::string table, HbaseSource source, const std::vector<KeyRange>& ranges,
            size_t connections, std::atomic<bool>& cancelled);

  absl::Status copy();
  absl::Status compare();

  // From any thread.
  CopyProgress progress() const;

 private:
  std::vector<KeyRange> cutAtRegions(const std::vector<KeyRange>& ranges) const;
  absl::Status inParallel(size_t count, const std::function<absl::Status(size_t)>& work);
  absl::Status copyPart(size_t part);

  const Connection connection_;
  const std::string table_;
  const HbaseSource source_;
  const size_t connections_;
  std::atomic<bool>& cancelled_;

  mutable std::mutex mutex_;                    // Guards the rest.
  std::vector<std::optional<KeyRange>> parts_;  // What is left of each.
  CopyProgress progress_;
};

}  // namespace lemon
