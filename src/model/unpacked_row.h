#pragma once

#include <absl/container/btree_set.h>

#include <string>
#include <string_view>
#include <vector>

#include "model/row_editor.h"

namespace lemon {

// A row that takes many mutations, each at the cost of the columns that it touches. It keeps views of the row
// and the mutations.
class UnpackedRow {
 public:
  // Starts over from `row`. False if that is damaged.
  bool unpack(std::string_view row);
  // The editor then has the changes.
  void apply(const PackedMutation& mutation, RowEditor& editor);
  void packTo(std::string& out) const;

  size_t size() const { return cells_.size(); }
  // Null if the row lacks the column.
  const Cell* newest(std::string_view family, std::string_view qualifier) const;
  std::vector<Cell> cellsOf(std::string_view family) const;

 private:
  struct InRowOrder {
    bool operator()(const Cell& a, const Cell& b) const {
      const int order = compareColumns(a, b);
      return order != 0 ? order < 0 : a.timestamp > b.timestamp;
    }
  };
  using Cells = absl::btree_set<Cell, InRowOrder>;

  // The cells of a column or, for a family's delete, of the family.
  std::pair<Cells::const_iterator, Cells::const_iterator> rangeOf(Cell column) const;

  Cells cells_;
  std::vector<Cell> touched_;
};

}  // namespace lemon
