#pragma once

#include <string>
#include <vector>

#include "cluster/cluster_map.h"
#include "region/region_observer.h"

namespace lemon {

// An error unless a cursor of that incarnation is of this table.
absl::Status checkIncarnation(const Table& table, uint64_t incarnation);

// A place in a table's results, which are ordered by shard and then by row ID. It is stated in keys, and the
// children of a split keep their IDs, so it stays right through splits.
class Cursor {
 public:
  explicit Cursor(size_t shard) : shard_(shard) {}

  static absl::StatusOr<Cursor> decode(const Table& table, std::string_view bytes);
  std::string encode(const Table& table) const;

  // The index of the first shard that has rows left.
  size_t shard() const { return shard_; }
  // The first ID that is left in that shard or a later one.
  RowId firstId(const Table& table, size_t shard) const;

  // Leaves the earlier shards behind, and the IDs below `firstId` in this one.
  void moveTo(const Table& table, size_t shard, RowId firstId = 0);

 private:
  // The keys below `end` were in one shard when it was read up to `firstId`.
  struct Begun {
    std::string end;
    RowId firstId;
  };

  size_t shard_;
  std::vector<Begun> begun_;  // The narrowest first.
};

}  // namespace lemon
