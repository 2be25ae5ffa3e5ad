#pragma once

#include <string>

#include "cluster/cluster_map.h"
#include "replication/shard_service.h"

namespace lemon {

// Asks the table's shards, and merges their counts and rows. If a shard that is needed cannot answer, the
// query fails.
absl::Status runQuery(const Router& router, const Table& table, const wire::QueryRequest& request,
                      wire::Rows& reply);

absl::Status explainQuery(const Router& router, const Table& table, const wire::QueryRequest& request,
                          std::string& text);

}  // namespace lemon
