#pragma once

#include <lemon/cluster.pb.h>

#include "collect/segment_rows.h"
#include "shard/shard_resources.h"

namespace lemon {

// Divides the shards' matches into all their groups. The answer's row count is that of the matches.
// For each distinct count it has a further table, whose keys have that field's label at their end.
absl::Status collectGroups(std::span<const ShardMatches> shards, const wire::Breakdown& breakdown,
                           ShardResources& resources, wire::Collected& answer);

}  // namespace lemon
