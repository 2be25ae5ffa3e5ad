#pragma once

#include <lemon/read.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/packed_row.h"

namespace lemon {

absl::Status checkSelection(const ColumnSelection& selection, const TableSchema& schema);

// Cuts rows down to the selected columns. It keeps views of the selection.
class Projector {
 public:
  explicit Projector(const ColumnSelection& selection);

  bool keepsEverything() const { return selectsAll_ && !keysOnly_; }

  // The cells to return, valid until the next call; nothing if the row has no selected column.
  std::optional<std::string_view> project(std::string_view row);

 private:
  using Name = std::pair<std::string_view, std::string_view>;

  bool selectsAll_;
  bool keysOnly_;
  std::vector<std::string_view> families_;  // Sorted.
  std::vector<Name> columns_;               // Sorted.
  std::vector<Cell> cells_;
  std::string projected_;
};

}  // namespace lemon
