#pragma once

#include <lemon/cluster.pb.h>

#include "collect/segment_rows.h"
#include "shard/shard_resources.h"

namespace lemon {

// Whether the step of an order is the row key. No later step matters.
inline bool isByKey(const wire::SortField& step) { return step.field() == "_key"; }

// Whether the rows that tie on all fields come by descending keys.
inline bool keysDescend(const google::protobuf::RepeatedPtrField<wire::SortField>& order) {
  const auto step = std::ranges::find_if(order, isByKey);
  return step != order.end() && step->descending();
}

// The keys that follow one.
inline KeyRange keysAfter(const std::string& key, bool descend) {
  return descend ? KeyRange{{}, key} : KeyRange{key + '\0', {}};
}

// The query to plan in place of a question's own, if that has a key range. Rows that come by key alone need
// none, as they are read from the range.
std::optional<Query> narrowToRange(const Query& query, const wire::ShardRequest::Query& question);

// Finds the first rows of an order among the matches of shards that are in key order, and fetches them from
// the same views. It gives fewer than the limit, though at least one, to keep the reply small.
absl::Status collectTop(std::span<const ShardMatches> shards, const wire::ShardRequest::Query& question,
                        ShardResources& resources, wire::Collected& answer);

}  // namespace lemon
