#pragma once

#include <lemon/entity.h>
#include <lemon/schema.h>

#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/status.h"
#include "idl/dial.h"

namespace lemon {

inline constexpr std::string_view kHbaseScheme = "thrift://";

// A table behind an HBase Thrift server.
struct HbaseTable {
  HbaseEndpoint endpoint;
  std::string name;

  // Reads thrift://HOST[:PORT][/TABLE].
  static absl::StatusOr<HbaseTable> parse(std::string_view address, std::string_view defaultName);
  std::string address() const;
};

// A row, or one of the consecutive pieces of a wide one. The cells are in the order of placeOf().
struct SourceRow {
  std::string key;
  std::vector<Column> cells;
};

// Sorts by family, then qualifier, then newest version first.
template <typename Cell>
std::tuple<std::string_view, std::string_view, int64_t> placeOf(const Cell& cell) {
  return {cell.family, cell.qualifier, ~cell.timestamp};
}

// The calls of HBase's Thrift1 service that a copy makes, all of them reads. After a failure it is of no more
// use. Unavailable means that a new connection may succeed. For one thread at a time.
class HbaseConnection {
 public:
  // A scanner cuts a row into pieces of this many cells.
  static constexpr size_t kPieceCells = 1000;

  // For each of the columns, which are FAMILY or FAMILY:QUALIFIER, the newest version before a time.
  struct RowsBefore {
    std::vector<std::string> keys;
    std::vector<std::string> columns;
    int64_t before = 0;
  };
  struct VersionsBefore {
    std::string_view key;
    std::string_view family;
    std::string_view qualifier;
    int64_t before = 0;
    uint32_t count = 0;
  };

  static absl::StatusOr<std::unique_ptr<HbaseConnection>> open(const HbaseTable& table);
  ~HbaseConnection();

  absl::StatusOr<std::vector<ColumnFamily>> families();
  // The first key of each region but the first, in order.
  absl::StatusOr<std::vector<std::string>> splitKeys();

  absl::Status openScanner(const KeyRange& range);
  // The server works on the request while the caller does. No other call may come between these two.
  absl::Status requestRows(size_t count);
  // Each column's newest version. No rows mean the end, and the scanner is then closed.
  absl::StatusOr<std::vector<SourceRow>> receiveRows();

  // These two send their calls ahead of the replies, and give one result for each.
  absl::StatusOr<std::vector<std::vector<SourceRow>>> getRows(std::span<const RowsBefore> calls);
  absl::StatusOr<std::vector<std::vector<Column>>> getVersions(std::span<const VersionsBefore> calls);

 private:
  explicit HbaseConnection(HbaseTable table);

  // Turns Thrift's exceptions into a status.
  template <typename Call>
  absl::Status guarded(const Call& call);

  const HbaseTable table_;
  std::unique_ptr<hbase::HbaseClient> client_;
  bool hasAnswered_ = false;
  int32_t scanner_ = 0;
};

}  // namespace lemon
