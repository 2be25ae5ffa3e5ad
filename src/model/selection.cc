#include "model/selection.h"

#include <algorithm>

#include "model/schema.h"

namespace lemon {

absl::Status checkSelection(const ColumnSelection& selection, const TableSchema& schema) {
  for (const std::string& family : selection.families) LEMON_RETURN_IF_ERROR(checkFamily(schema, family));
  for (const auto& column : selection.columns) LEMON_RETURN_IF_ERROR(checkFamily(schema, column.first));
  if (selection.maxVersions == 0) return invalidArgument("a read needs at least one version");
  if (selection.minTime < 0 || selection.maxTime < selection.minTime) {
    return invalidArgument("{} to {} is not a time range: it cannot be negative, or end before it starts",
                           selection.minTime, selection.maxTime);
  }
  return absl::OkStatus();
}

Projector::Projector(const ColumnSelection& selection)
    : selection_(selection),
      selectsAll_(selectsAllColumns(selection) && selection.minTime == 0 && selection.maxTime == kNever),
      families_(selection.families.begin(), selection.families.end()),
      columns_(selection.columns.begin(), selection.columns.end()) {
  std::ranges::sort(families_);
  std::ranges::sort(columns_);
}

Projector::Projector(const ColumnSelection& selection, const Retention& retention, int64_t now)
    : Projector(selection) {
  retention_ = &retention;
  now_ = now;
}

std::optional<std::string_view> Projector::project(const StoredRow& row) {
  if (row.row.empty()) return std::nullopt;
  if (selectsAll_ && row.isPlain && row.expiry > now_)
    return selection_.keysOnly ? std::string_view() : row.row;
  return pack(select(row));
}

std::vector<Cell>& Projector::select(const StoredRow& row) {
  cells_.clear();
  const bool hasAllColumns = selectsAllColumns(selection_);
  auto wanted = columns_.begin();
  for (CellReader reader(row.row);
       (hasAllColumns || wanted != columns_.end() || !families_.empty()) && reader.next();) {
    const Cell& cell = reader.cell();
    const Name name(cell.family, cell.qualifier);
    if (wanted != columns_.end() && *wanted < name) wanted = std::lower_bound(wanted, columns_.end(), name);
    const bool isSelected = hasAllColumns ? cell.family != kMarkerFamily
                                          : (wanted != columns_.end() && *wanted == name) ||
                                                std::ranges::binary_search(families_, cell.family);
    if (isSelected && cell.timestamp >= selection_.minTime && cell.timestamp < selection_.maxTime)
      cells_.push_back(cell);
  }
  if (row.expiry <= now_) {
    RowRetention rules(*retention_);
    std::erase_if(cells_, [&](const Cell& cell) { return rules.hasExpired(cell, now_); });
  }
  return cells_;
}

std::optional<std::string_view> Projector::pack(std::vector<Cell>& cells) {
  if (cells.empty()) return std::nullopt;
  projected_.clear();
  if (selection_.keysOnly) return projected_;
  size_t kept = 1;
  for (size_t i = 1, versions = 1; i < cells.size(); ++i) {
    const Cell& last = cells[kept - 1];
    versions =
        isSameBytes(cells[i].qualifier, last.qualifier) && cells[i].family == last.family ? versions + 1 : 1;
    if (versions <= selection_.maxVersions) cells[kept++] = cells[i];
  }
  cells.resize(kept);
  packRow(cells, projected_);
  return projected_;
}

}  // namespace lemon
