#pragma once

#include "replication/region_server.h"

namespace lemon {

// Applies the request's mutation to a shard's next matches. Nothing is written between finding and changing
// them. The reply has one part, with their number and where to go on. Without any, the outcome is not
// valid().
absl::StatusOr<Replica::Outcome> beginWriteByQuery(RegionServer& server,
                                                   const wire::ShardRequest::WriteByQuery& request,
                                                   wire::ShardReply& reply);

}  // namespace lemon
