#pragma once

#include <lemon/api.pb.h>

#include <string>

#include "master/table.h"

namespace lemon {

// Parses a query, asks the table's shards and merges their counts and rows. Results are ordered by shard
// and then by row ID. If a shard that is needed cannot answer, the query fails.
absl::Status runQuery(const Table& table, RegionServer& server, const wire::QueryRequest& request,
                      wire::Rows& reply);

absl::Status explainQuery(const Table& table, RegionServer& server, const wire::QueryRequest& request,
                          std::string& text);

inline void moveRows(RowList& rows, wire::Rows& reply) {
  reply.set_rows(std::move(rows.bytes));
  reply.set_row_count(rows.count);
}

}  // namespace lemon
