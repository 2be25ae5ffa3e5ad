#pragma once

#include "cluster/cluster_map.h"
#include "model/mutation.h"
#include "replication/shard_service.h"

// A coordinator's part in segments, and in changes by query.
namespace lemon {

// As checkMutation(), but it also allows a marker for a segment that is being filled.
absl::Status checkWrite(const PackedMutation& mutation, const Table& table);

// These two take queries whose segments are resolved. The first fails where asking the query would.
absl::Status checkQuery(const Router& router, const Table& table, const std::string& query,
                        bool allowUnknownFields);
absl::Status runWriteByQuery(const Router& router, const Table& table,
                             const wire::WriteByQueryRequest& request, wire::Rows& reply);

}  // namespace lemon
