#include "model/layout.h"
#include "model/selection.h"
#include "shard/shard_view.h"

// A view's gets and scans.
namespace lemon {

using Caching = StoreReader::Caching;

absl::Status ShardView::get(std::span<const std::string_view> keys, const ColumnSelection& selection,
                            RowList& rows) const {
  Projector projector(selection, identity_->retention, now());
  const auto add = [&](RowId, const StoredRow& row) {
    const std::optional<std::string_view> cells = projector.project(row);
    rows.add(cells ? KeyedRow{row.key, *cells} : KeyedRow{});
    return !rows.isFull();
  };
  return EntityStore::get(index_.reader, keys, Caching::kFill, add, &selection);
}

absl::StatusOr<std::optional<std::string>> ShardView::scan(const KeyRange& range,
                                                           const ColumnSelection& selection, uint64_t limit,
                                                           RowList& rows,
                                                           StoreReader::Direction direction) const {
  // However few rows have the selected columns, a call ends soon.
  constexpr size_t kMostBytesRead = 256 << 20;
  Projector projector(selection, identity_->retention, now());
  std::optional<std::string> next;
  size_t bytesRead = 0;
  const auto add = [&](RowId, const StoredRow& row) {
    if (rows.count >= limit || rows.isFull() || bytesRead > kMostBytesRead) {
      next = row.key;
      if (direction == StoreReader::Direction::kReverse) next->push_back('\0');
      return false;
    }
    bytesRead += row.key.size() + row.row.size();
    if (const std::optional<std::string_view> cells = projector.project(row)) rows.add({row.key, *cells});
    return true;
  };
  LEMON_RETURN_IF_ERROR(EntityStore::scan(index_.reader, intersect(range, identity_->range), Caching::kFill,
                                          add, &selection, direction));
  return next;
}

}  // namespace lemon
