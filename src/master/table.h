#pragma once

#include <lemon/schema.h>
#include <lemon/storage.pb.h>

#include <string_view>
#include <vector>

#include "replication/region_server.h"

namespace lemon {

// A table's record, in the form that routes requests. Immutable.
struct Table {
  explicit Table(wire::TableRecord stored);

  struct ShardPlace {
    ShardId id;
    KeyRange range;
  };

  // The index of the shard that holds a key.
  size_t shardOf(std::string_view key) const;

  const wire::TableRecord record;
  const TableSchema schema;
  std::vector<ShardPlace> shards;  // In key order.
};

}  // namespace lemon
