#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/budget.h"
#include "index/kernels.h"
#include "index/key_order.h"
#include "shard/shard_view.h"

namespace lemon {

// A query's matches in one shard.
struct ShardMatches {
  const ShardView* view;
  Plan plan;
};

// Some rows of one block. They are valid during a visit.
struct BlockRows {
  // Ascending. The list lasts until the thread's next call.
  std::span<const uint16_t> bits() const {
    thread_local std::vector<uint16_t> list(kBlockIds);
    return {list.data(), listBits(words, count, list.data())};
  }
  Offset offset(uint16_t bit) const { return block << kBlockBits | bit; }

  unsigned block;
  const Words& words;
  uint32_t count;
};

// Some live rows of one segment: a plan's matches, or those of a set, which has to outlive this.
class SegmentRows {
 public:
  SegmentRows(Segment segment, Step step) : segment_(segment), step_(std::move(step)) {}
  SegmentRows(Segment segment, const MatchSet& set) : segment_(segment), set_(&set) {}

  static absl::StatusOr<SegmentRows> of(const ShardMatches& shard, Segment segment) {
    LEMON_RETURN_IF_ERROR(Budget::check());
    LEMON_ASSIGN_OR_RETURN(Step step, Step::bind(shard.plan, shard.view->index(), segment));
    return SegmentRows(segment, std::move(step));
  }

  Segment segment() const { return segment_; }

  // Visits the blocks that have rows, until a visit fails. A visit may not begin another walk.
  absl::Status forEachBlock(absl::FunctionRef<absl::Status(const BlockRows&)> visit) const {
    absl::Status status;
    const auto visitBlock = [&](unsigned block, const Words& words, uint32_t count) {
      status = visit({block, words, count});
      return status.ok();
    };
    if (step_) evaluate(*step_, 0, visitBlock);
    for (unsigned block = 0; set_ != nullptr && block < kBlocksPerSegment && status.ok(); ++block) {
      if (const Words* words = set_->block(size_t{segment_} * kBlocksPerSegment + block))
        visitBlock(block, *words, countWords(*words));
    }
    return status;
  }

 private:
  Segment segment_;
  std::optional<Step> step_;
  const MatchSet* set_ = nullptr;
};

// Calls work(shard, segment) for each segment of the shards, on all cores if they are large.
inline absl::Status forEachSegment(std::span<const ShardMatches> shards, ThreadPool& pool, bool newestFirst,
                                   absl::FunctionRef<absl::Status(size_t, Segment)> work) {
  std::vector<std::pair<size_t, Segment>> segments;
  RowId ids = 0;
  for (size_t shard = 0; shard < shards.size(); ++shard) {
    const IndexView& index = shards[shard].view->index();
    ids += index.nextId;
    for (Segment segment = 0; segment < index.segmentCount(); ++segment)
      segments.emplace_back(shard, segment);
  }
  if (newestFirst) std::ranges::reverse(segments);
  return pool.forEach(
      segments.size(), [&](size_t i) { return work(segments[i].first, segments[i].second); },
      ids > idAt(2, 0));
}

}  // namespace lemon
