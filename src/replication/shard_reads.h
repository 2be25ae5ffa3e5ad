#pragma once

#include "replication/region_server.h"

// A region server's part in gets, scans and queries. The reply has a part for each of the request's, which
// states the shard's range. Once it is large, the later parts have no rows.
namespace lemon {

absl::Status serveGet(const RegionServer& server, const wire::ShardRequest::Get& request,
                      wire::ShardReply& reply);
absl::Status serveScan(const RegionServer& server, const wire::ShardRequest::Scan& request,
                       wire::ShardReply& reply);
absl::Status serveQuery(RegionServer& server, const wire::ShardRequest::Query& request,
                        wire::ShardReply& reply);

}  // namespace lemon
