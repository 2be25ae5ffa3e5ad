#pragma once

#include <lemon/read.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/retention.h"

namespace lemon {

absl::Status checkSelection(const ColumnSelection& selection, const TableSchema& schema);

inline bool selectsAllColumns(const ColumnSelection& selection) {
  return selection.families.empty() && selection.columns.empty();
}
// Whether a column's newest version is all that it needs.
inline bool selectsNewest(const ColumnSelection& selection) {
  return selection.maxVersions == 1 && selection.minTime == 0 && selection.maxTime == kNever;
}

// Cuts stored rows down to what a read returns. It keeps views of what it is given.
class Projector {
 public:
  // It hides no expired cell.
  explicit Projector(const ColumnSelection& selection);
  Projector(const ColumnSelection& selection, const Retention& retention, int64_t now);

  // Whether it leaves plain rows as they are.
  bool keepsEverything() const { return selectsAll_ && !selection_.keysOnly; }

  // The cells to return, valid until the next call; nothing if the row has no selected cell.
  std::optional<std::string_view> project(const StoredRow& row);

  // The two steps of project(). The first gives every visible version of the selected columns within the time
  // range, and the second keeps as many of each column as were asked for.
  std::vector<Cell>& select(const StoredRow& row);
  std::optional<std::string_view> pack(std::vector<Cell>& cells);

 private:
  using Name = std::pair<std::string_view, std::string_view>;

  const ColumnSelection& selection_;
  const Retention* retention_ = nullptr;
  int64_t now_ = -1;
  bool selectsAll_;
  std::vector<std::string_view> families_;  // Sorted.
  std::vector<Name> columns_;               // Sorted.
  std::vector<Cell> cells_;
  std::string projected_;
};

}  // namespace lemon
