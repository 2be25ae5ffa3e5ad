#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "base/cache.h"
#include "index/block.h"

namespace lemon {

// The rows that a shard's latest log entries have changed, so that what is derived from a column can be
// patched and need not be made again. It keeps nothing until it is first watched. Thread-safe.
class ChangeLog {
 public:
  // Some columns, and by chance others: a bit for each hash of a qualifier.
  using Columns = uint64_t;
  static Columns columnsOf(std::string_view qualifier);

  // Tells this log's positions from those of other shards, and of other openings of this one.
  uint64_t cacheOwner() const { return cacheOwner_; }

  void watch() const { isWatched_ = true; }
  // Before any view has the change.
  void note(const RowChange& change, uint64_t position);

  // At least the rows that were created, deleted or changed in the columns between two positions, given in
  // either order. They ascend. Nothing if the log does not reach back so far.
  std::optional<std::vector<Offset>> changedRows(Segment segment, Columns columns, uint64_t one,
                                                 uint64_t other) const;

 private:
  struct Entry {
    uint64_t position;
    RowId id;
    Columns columns;
  };

  const uint64_t cacheOwner_ = newCacheOwner();
  mutable std::atomic<bool> isWatched_ = false;
  std::atomic<uint64_t> lastLost_ = 0;  // The position of the latest change that is not kept.
  mutable std::mutex mutex_;            // Guards the rest.
  std::deque<Entry> entries_;
  RowId highestId_ = 0;
};

}  // namespace lemon
