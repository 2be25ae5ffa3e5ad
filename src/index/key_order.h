#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "index/evaluator.h"

// A shard's matches in the order of their keys, which the index does not know.
namespace lemon {

// Live rows of one view, as a bit for each ID in the blocks that have any.
class MatchSet {
 public:
  using Binder = absl::FunctionRef<absl::StatusOr<Step>(Segment)>;

  static absl::StatusOr<MatchSet> of(const Plan& plan, const IndexView& view);
  static absl::StatusOr<MatchSet> of(Binder bind, const IndexView& view);

  void add(RowId id);
  bool contains(RowId id) const {
    const size_t block = id >> kBlockBits;
    return block < blocks_.size() && blocks_[block] != nullptr && blocks_[block]->test(id);
  }
  uint64_t count() const { return count_; }
  // The IDs from `number` * kBlockIds on. Null if there are none.
  const Words* block(size_t number) const {
    return number < blocks_.size() ? blocks_[number].get() : nullptr;
  }

  // Shows the IDs a block at a time, ascending, until one fails.
  absl::Status forEachBlock(absl::FunctionRef<absl::Status(std::span<const RowId>)> visit) const;

 private:
  Words& wordsOf(size_t block);

  std::vector<std::unique_ptr<Words>> blocks_;
  uint64_t count_ = 0;
};

struct KeyedId {
  std::string key;
  RowId id;
};

struct KeyOrder {
  std::span<const KeyRange> ranges;  // Ascending and apart.
  bool reversed = false;
  uint64_t limit = 0;
};

// The first matches within the ranges, in order. There are fewer than the limit only if none follow.
// It walks the shard's `rowCount` rows and probes, or reads the matches' keys and sorts, and costs at most a
// small multiple of the cheaper of the two.
absl::StatusOr<std::vector<KeyedId>> firstInKeyOrder(const MatchSet& matches, const IndexView& view,
                                                     uint64_t rowCount, const KeyOrder& order);

}  // namespace lemon
