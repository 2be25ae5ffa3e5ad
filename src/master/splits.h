#pragma once

#include <string>

#include "cluster/cluster.h"
#include "replication/shard_service.h"

// The beginnings of splits. A region's is only a change of the record. A shard's is finished by its primary.
namespace lemon {

// Past these sizes of their rows, the master splits.
struct SplitSizes {
  uint64_t regionBytes = uint64_t{512} << 20;
  uint64_t shardBytes = uint64_t{2} << 30;
};

// A key that divides the range's rows evenly, or nothing if there are too few.
absl::StatusOr<std::string> medianKey(const Router& router, const Table::ShardPlace& shard,
                                      const KeyRange& range);

// Makes the key, which is inside the shard, a boundary of regions, and asks for the shard to split there.
absl::Status beginSplit(Cluster& cluster, const Table& table, ShardId shard, const std::string& key);

// Splits the regions and shards that have outgrown their sizes, one step for each shard.
void splitLargeShards(Cluster& cluster, const Router& router, const SplitSizes& sizes);

// Whether the record, grown by so many bytes, leaves the room that failovers need.
absl::Status checkRecordSize(const wire::TableRecord& table, size_t moreBytes);

// NotFound if the table has no such shard.
absl::StatusOr<wire::TableRecord::Shard*> findShard(wire::TableRecord& table, ShardId shard);

}  // namespace lemon
