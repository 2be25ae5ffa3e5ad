#include "import/hbase_comparison.h"

#include <chrono>

#include "base/text.h"
#include "model/schema.h"

namespace lemon {
namespace {

// The two sides are read at different times, by servers with different clocks.
constexpr std::chrono::minutes kExpiryMargin(1);

// Walks through the copy's cells beside the source's.
class Comparer {
 public:
  Comparer(const TableSchema& schema, Scanner scanner) : schema_(schema), scanner_(std::move(scanner)) {
    nextRow();
  }

  void match(const SourceRow& row) {
    if (row.key != sourceKey_) ++result_.rows;
    sourceKey_ = row.key;
    result_.cells += row.cells.size();
    while (row_ && key_ < row.key) skip();
    for (const Column& cell : row.cells) {
      const auto isInRow = [&] { return row_ && key_ == row.key; };
      while (isInRow() && placeOf(cells_[at_]) < placeOf(cell)) skip();
      if (!isInRow() || placeOf(cells_[at_]) != placeOf(cell)) {
        // With MIN_VERSIONS, HBase keeps cells past their family's TTL.
        if (hasExpiredIn(-kExpiryMargin, cell)) {
          differ(row.key, cell,
                 "is only in the source, which keeps it past its TTL: copy into a table without one");
        } else if (!hasExpiredIn(kExpiryMargin, cell)) {
          differ(row.key, cell, "is only in the source");
        }
        continue;
      }
      if (cells_[at_].value != cell.value) differ(row.key, cell, "has another value");
      advance();
    }
  }

  // Passes over a cell that the source does not have. False if there are none left.
  bool skip() {
    if (!row_) return false;
    if (!hasExpiredIn(kExpiryMargin, cells_[at_])) differ(key_, cells_[at_], "is only in the copy");
    advance();
    return true;
  }

  Comparison take() { return std::exchange(result_, {}); }

 private:
  void advance() {
    if (++at_ == cells_.size()) nextRow();
  }

  void nextRow() {
    cells_.clear();
    at_ = 0;
    while (cells_.empty() && (row_ = scanner_.next())) {
      key_ = row_->getRow();
      row_->forEachColumn([this](const ColumnView& cell) { cells_.push_back(cell); });
    }
  }

  template <typename Cell>
  bool hasExpiredIn(std::chrono::minutes time, const Cell& cell) const {
    const ColumnFamily* family = findFamily(schema_, cell.family);
    if (family == nullptr || family->timeToLive == 0) return false;
    const auto oldestKept =
        std::chrono::system_clock::now() + time - std::chrono::seconds(family->timeToLive);
    return cell.timestamp <
           std::chrono::floor<std::chrono::milliseconds>(oldestKept.time_since_epoch()).count();
  }

  template <typename Cell>
  void differ(const std::string& key, const Cell& cell, std::string_view how) {
    if (key == differingKey_) return;
    differingKey_ = key;
    if (++result_.differingRows > Comparison::kExamples) return;
    result_.examples[key] = fmt::format(
        "{} at {} {}", quotedBriefly(fmt::format("{}:{}", cell.family, cell.qualifier)), cell.timestamp, how);
  }

  const TableSchema& schema_;
  Scanner scanner_;
  std::optional<EntityEntry> row_;  // The copy's, until it has no more.
  std::string key_;
  std::vector<ColumnView> cells_;
  size_t at_ = 0;
  std::string sourceKey_;
  std::string differingKey_;
  Comparison result_;
};

}  // namespace

void Comparison::add(const Comparison& other) {
  rows += other.rows;
  cells += other.cells;
  differingRows += other.differingRows;
  examples.insert(other.examples.begin(), other.examples.end());
  while (examples.size() > kExamples) examples.erase(std::prev(examples.end()));
}

absl::Status compareRange(const HbaseSource& source, const LemonTable& copy, const KeyRange& range,
                          const std::atomic<bool>& cancelled,
                          const std::function<void(const Comparison&)>& report) {
  Scan scan;
  scan.withStartRow(range.start).withStopRow(range.end).readAllVersions();
  for (const ColumnFamily& family : source.schema.families) scan.addFamily(family.name);
  Comparer comparer(source.schema, copy.scan(scan));
  HbaseScan original(source, range, cancelled);
  while (true) {
    LEMON_ASSIGN_OR_RETURN(const std::vector<SourceRow> rows, original.next());
    if (rows.empty()) break;
    for (const SourceRow& row : rows) comparer.match(row);
    report(comparer.take());
  }
  while (comparer.skip()) {
    if (cancelled) return absl::CancelledError("interrupted");
  }
  report(comparer.take());
  return absl::OkStatus();
}

}  // namespace lemon
