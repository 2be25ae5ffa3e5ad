#pragma once

#include <functional>
#include <map>
#include <span>

#include "cluster/cluster_map.h"
#include "coordinator/common_findings.h"
#include "replication/shard_service.h"

namespace lemon {

// Puts one query's questions to the collectors, each of which answers for all of one server's shards.
class Collecting {
 public:
  using Question = wire::ShardRequest::Query;
  // Completes a server's question, once for each of its shards, which is the last of the parts.
  using Adjust = absl::FunctionRef<void(Question& question, size_t shard)>;

  Collecting(const Router& router, const Table& table, const wire::QueryRequest& request);

  // What all servers are asked.
  Question& question() { return question_; }

  // The indexes of the shards that may have a match among the keys. There is at least one.
  absl::StatusOr<std::vector<size_t>> shardsWith(KeyRange keys) const;

  // The shards, by their indexes, ascend. With `count`, matchCount() is then theirs.
  absl::StatusOr<std::map<ServerId, wire::Collected>> ask(std::span<const size_t> shards, bool count,
                                                          Adjust adjust);
  absl::StatusOr<std::map<ServerId, wire::Collected>> askAll();
  uint64_t matchCount() const { return matchCount_; }

  // Refuses what a plain query would, and likewise a field to order or divide by that the table lacks.
  absl::Status checkFields() const;

 private:
  absl::Status checkQuery(const std::string& text) const;

  const Router& router_;
  const Table& table_;
  const wire::QueryRequest& request_;
  Question question_;
  uint64_t matchCount_ = 0;
  CommonFindings unknownInQuery_;
  CommonFindings unparsedRanges_;
  CommonFindings unknownElsewhere_;
};

// An error if an order or a breakdown names too many.
absl::Status checkFieldCount(size_t fields);

// The rows of a query with an order, a uniform sample or a key range.
absl::Status runOrderedQuery(const Router& router, const Table& table, const wire::QueryRequest& request,
                             wire::Rows& reply);
absl::Status runBreakdown(const Router& router, const Table& table, const wire::QueryRequest& request,
                          wire::Rows& reply);
absl::Status runFieldList(const Router& router, const Table& table, const wire::QueryRequest& request,
                          wire::Rows& reply);

}  // namespace lemon
