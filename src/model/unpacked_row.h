#pragma once

#include <absl/container/btree_set.h>

#include <string>
#include <string_view>
#include <vector>

#include "model/mutation.h"

namespace lemon {

// A row that takes many mutations, each at the cost of the cells that it touches. It keeps views of the row
// and the mutations.
class UnpackedRow {
 public:
  // Starts over from `row`. False if that is damaged.
  bool unpack(std::string_view row);
  // The editor then has the changes.
  void apply(const PackedMutation& mutation, int64_t now, RowEditor& editor);
  bool empty() const { return cells_.empty(); }
  void packTo(std::string& out) const;

 private:
  struct InRowOrder {
    bool operator()(const Cell& a, const Cell& b) const { return compareColumns(a, b) < 0; }
  };
  using Cells = absl::btree_set<Cell, InRowOrder>;

  void take(Cells::iterator first, Cells::iterator end);

  Cells cells_;
  std::vector<Cell> touched_;
};

}  // namespace lemon
