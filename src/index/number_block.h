#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/status.h"
#include "index/number_delta.h"

namespace lemon {

// A typed column's ordinals in one block of rows, as bit slices. Immutable.
//
// The slices hold codes, which are as short as the block's values allow. Changes lie over them in a short
// list until there are enough to pay for slicing again, so an update costs a reader as little as a tag's.
class NumberBlock {
 public:
  using Edit = NumberChange;

  // An empty string is an empty block.
  static absl::StatusOr<std::shared_ptr<const NumberBlock>> decode(std::string_view stored,
                                                                   uint64_t position);

  // A copy with the changes applied, oldest first.
  std::shared_ptr<const NumberBlock> patched(std::span<const NumberChange> changes, uint64_t position) const;

  // It holds every change up to this log position.
  uint64_t position() const { return position_; }
  size_t memoryBytes() const;

  // The rows that have an ordinal.
  uint32_t count() const { return count_; }
  // No ordinal lies outside these, though none need reach them.
  Ordinal least() const { return least_; }
  Ordinal most() const { return most_; }

  // The rows of `among`, or with null all rows, whose ordinal is from `low` to `high`, both included.
  // It reads only the slices that it needs to tell. `out` may not be `among`.
  void select(const Words* among, Ordinal low, Ordinal high, Words& out) const;

  // Appends the rows of `among`, or with null all rows, that have an ordinal, ascending.
  void read(const Words* among, std::vector<RowNumber>& rows) const;

 private:
  struct Slices;

  void assign(std::vector<RowNumber> rows);

  uint64_t position_ = 0;
  uint32_t count_ = 0;
  Ordinal least_ = UINT64_MAX;
  Ordinal most_ = 0;
  std::shared_ptr<const Slices> slices_;  // Null if there are few rows.
  std::vector<RowNumber> overlay_;        // Ascending. These hold instead of the slices.
};

using NumberBlockPointer = std::shared_ptr<const NumberBlock>;

}  // namespace lemon
