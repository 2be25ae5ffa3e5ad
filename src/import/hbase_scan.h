#pragma once

#include <atomic>
#include <optional>

#include "import/hbase_connection.h"

namespace lemon {

// What a copy reads.
struct HbaseSource {
  HbaseTable table;
  TableSchema schema;
  std::vector<std::string> splitKeys;

  static absl::StatusOr<HbaseSource> describe(HbaseTable table);
};

// Reads a range of keys with all versions, each cell once and in order. After a lost connection or an expired
// scanner it goes on from where it was. For one thread at a time.
class HbaseScan {
 public:
  HbaseScan(const HbaseSource& source, KeyRange range, const std::atomic<bool>& cancelled)
      : source_(source), range_(std::move(range)), cancelled_(cancelled) {}

  // About a megabyte of rows, or none at the end.
  absl::StatusOr<std::vector<SourceRow>> next();

 private:
  absl::StatusOr<std::vector<SourceRow>> read();
  absl::Status connect();
  void dropRepeats(std::vector<SourceRow>& rows) const;

  const HbaseSource& source_;
  KeyRange range_;  // It begins at the last row given, of which more pieces may follow.
  const std::atomic<bool>& cancelled_;
  std::optional<std::pair<std::string, std::string>> lastColumn_;  // Of that row.
  std::unique_ptr<HbaseConnection> connection_;
  size_t rowsToAsk_ = 1;
};

inline size_t sizeOf(const Column& cell) {
  return cell.family.size() + cell.qualifier.size() + cell.value.size() + sizeof cell.timestamp;
}

}  // namespace lemon
