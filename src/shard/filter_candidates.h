#pragma once

#include <optional>

#include "filter/filter.h"
#include "index/key_order.h"
#include "shard/shard_view.h"

namespace lemon {

struct Candidates {
  // Every row that may pass, and perhaps others. None if the index cannot tell.
  std::optional<MatchSet> rows;
  bool needsMoreEffort = false;  // With that, there might be fewer.
};

// Asks the index which rows a filter may keep in a read at time `now`. Leaving the others out changes
// nothing. `effort` bounds the values and the expired rows that it reads for that.
absl::StatusOr<Candidates> findCandidates(const Filter& filter, const ColumnSelection& selection,
                                          const ShardView& view, int64_t now, uint64_t effort);

}  // namespace lemon
