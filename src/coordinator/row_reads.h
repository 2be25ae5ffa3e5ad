#pragma once

#include "cluster/cluster_map.h"
#include "replication/shard_service.h"

namespace lemon {

absl::Status runGet(const Router& router, const Table& table, const wire::GetRequest& request,
                    wire::Rows& reply);
absl::Status runScan(const Router& router, const Table& table, const wire::ScanRequest& request,
                     wire::Rows& reply);

}  // namespace lemon
