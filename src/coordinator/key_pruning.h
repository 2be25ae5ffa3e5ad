#pragma once

#include <string_view>

#include "cluster/cluster_map.h"
#include "query/bounds.h"
#include "query/parser.h"

namespace lemon {

// Indexes of a table's shards, from `first` up to `end`.
struct ShardSpan {
  size_t first;
  size_t end;
};

// The shards that a query's conditions on the row key leave, and at least one, which checks the query. Only a
// text that names the key is parsed here.
inline ShardSpan shardsOfQuery(const Table& table, std::string_view text) {
  const ShardSpan all = {0, table.shards.size()};
  if (all.end == 1 || text.find("_key") == std::string_view::npos) return all;
  const absl::StatusOr<Query> query = parseQuery(text);
  if (!query.ok()) return all;
  const KeyRange keys = keyRangeOf(*query);
  const size_t first = table.shardOf(keys.start);
  if (isEmpty(keys)) return {first, first + 1};
  if (keys.end.empty()) return {first, all.end};
  const size_t last = table.shardOf(keys.end);
  return {first, table.shards[last].range.start == keys.end ? last : last + 1};
}

}  // namespace lemon
