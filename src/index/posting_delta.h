#pragma once

#include <span>
#include <string>
#include <vector>

#include "index/id_set.h"
#include "region/store.h"

// Changes to a posting, as the memstore holds them and as they are stored.
namespace lemon {

// One row gained or lost a term.
class Change {
 public:
  Change() = default;
  Change(uint64_t position, Offset offset, bool isRemoval)
      : bits_(position << (kSegmentBits + 1) | uint64_t{offset} << 1 | (isRemoval ? 1 : 0)) {}

  uint64_t position() const { return bits_ >> (kSegmentBits + 1); }
  Offset offset() const { return offsetOf(bits_ >> 1); }
  bool isRemoval() const { return (bits_ & 1) != 0; }

 private:
  uint64_t bits_;
};

// Makes ascending offsets what the changes, oldest first, leave of them. It reorders the changes.
void applyChanges(std::span<Change> changes, std::vector<Offset>& ascending);

// Turns changes, oldest first, into a merge operand: the set that they add, then the set that they remove.
class DeltaEncoder {
 public:
  // It reorders the changes. The result is valid until the next call.
  std::string_view encode(std::span<Change> changes);

 private:
  std::vector<Offset> added_;
  std::vector<Offset> removed_;
  std::string operand_;
};

// The index's hook into compaction. A stored posting is an operand that removes nothing.
class PostingMerger : public Merger {
 public:
  bool merge(std::span<const std::string_view> operands, bool isComplete, std::string& result) const override;
};

}  // namespace lemon
