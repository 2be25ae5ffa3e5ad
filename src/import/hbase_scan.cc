#include "import/hbase_scan.h"

#include <algorithm>
#include <thread>

#include "import/hbase_versions.h"

namespace lemon {
namespace {

constexpr size_t kPageBytes = size_t{1} << 20;
constexpr size_t kMostPageRows = 2000;
constexpr int kTries = 5;
constexpr std::chrono::milliseconds kFirstPause(100);

}  // namespace

absl::StatusOr<HbaseSource> HbaseSource::describe(HbaseTable table) {
  LEMON_ASSIGN_OR_RETURN(const auto connection, HbaseConnection::open(table));
  HbaseSource source{std::move(table)};
  LEMON_ASSIGN_OR_RETURN(source.schema.families, connection->families());
  LEMON_ASSIGN_OR_RETURN(source.splitKeys, connection->splitKeys());
  return source;
}

absl::StatusOr<std::vector<SourceRow>> HbaseScan::next() {
  for (int tries = 1;; ++tries) {
    if (cancelled_) return absl::CancelledError("interrupted");
    absl::StatusOr<std::vector<SourceRow>> rows = read();
    if (!absl::IsUnavailable(rows.status()) || tries == kTries) return rows;
    connection_.reset();
    std::this_thread::sleep_for(kFirstPause * (1 << tries));
  }
}

absl::Status HbaseScan::connect() {
  LEMON_ASSIGN_OR_RETURN(connection_, HbaseConnection::open(source_.table));
  LEMON_RETURN_IF_ERROR(connection_->openScanner(range_));
  rowsToAsk_ = 1;
  return connection_->requestRows(rowsToAsk_);
}

absl::StatusOr<std::vector<SourceRow>> HbaseScan::read() {
  if (connection_ == nullptr) LEMON_RETURN_IF_ERROR(connect());
  while (true) {
    LEMON_ASSIGN_OR_RETURN(std::vector<SourceRow> rows, connection_->receiveRows());
    if (rows.empty()) return rows;
    dropRepeats(rows);
    LEMON_RETURN_IF_ERROR(
        addOlderVersions(*connection_, source_.schema, lastColumn_ ? range_.start : "", rows));

    // The first pages are small, since nothing tells how large the rows are.
    size_t bytes = 1;
    for (const SourceRow& row : rows) {
      bytes += row.key.size();
      for (const Column& cell : row.cells) bytes += sizeOf(cell);
    }
    rowsToAsk_ =
        std::clamp<size_t>(kPageBytes * rows.size() / bytes, 1, std::min(kMostPageRows, 4 * rowsToAsk_));
    LEMON_RETURN_IF_ERROR(connection_->requestRows(rowsToAsk_));
    if (rows.empty()) continue;
    range_.start = rows.back().key;
    lastColumn_ = {rows.back().cells.back().family, rows.back().cells.back().qualifier};
    return rows;
  }
}

// A new scanner starts with the whole of the last row.
void HbaseScan::dropRepeats(std::vector<SourceRow>& rows) const {
  for (SourceRow& row : rows) {
    if (!lastColumn_ || row.key != range_.start) break;
    std::erase_if(row.cells, [&](const Column& cell) {
      return std::tie(cell.family, cell.qualifier) <= std::tie(lastColumn_->first, lastColumn_->second);
    });
  }
  std::erase_if(rows, [](const SourceRow& row) { return row.cells.empty(); });
}

}  // namespace lemon
