#include "model/selection.h"

#include <algorithm>

#include "model/schema.h"

namespace lemon {

absl::Status checkSelection(const ColumnSelection& selection, const TableSchema& schema) {
  for (const std::string& family : selection.families) LEMON_RETURN_IF_ERROR(checkFamily(schema, family));
  for (const auto& column : selection.columns) LEMON_RETURN_IF_ERROR(checkFamily(schema, column.first));
  return absl::OkStatus();
}

Projector::Projector(const ColumnSelection& selection)
    : selectsAll_(selection.families.empty() && selection.columns.empty()),
      keysOnly_(selection.keysOnly),
      families_(selection.families.begin(), selection.families.end()),
      columns_(selection.columns.begin(), selection.columns.end()) {
  std::ranges::sort(families_);
  std::ranges::sort(columns_);
}

std::optional<std::string_view> Projector::project(std::string_view row) {
  if (row.empty()) return std::nullopt;
  if (selectsAll_) return keysOnly_ ? std::string_view() : row;
  cells_.clear();
  auto wanted = columns_.begin();
  for (CellReader reader(row); (wanted != columns_.end() || !families_.empty()) && reader.next();) {
    const Name name(reader.cell().family, reader.cell().qualifier);
    if (wanted != columns_.end() && *wanted < name) wanted = std::lower_bound(wanted, columns_.end(), name);
    if ((wanted != columns_.end() && *wanted == name) || std::ranges::binary_search(families_, name.first)) {
      cells_.push_back(reader.cell());
    }
  }
  if (cells_.empty()) return std::nullopt;
  projected_.clear();
  if (!keysOnly_) packRow(cells_, projected_);
  return projected_;
}

}  // namespace lemon
