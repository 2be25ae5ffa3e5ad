#pragma once

#include <string>
#include <vector>

#include "index/planner.h"

// The plans of a query's leaves.
namespace lemon {

Plan termPlan(std::string_view key);

// Fails if the column's rule cannot answer the condition.
absl::StatusOr<Plan> planCondition(const Query& condition, const IndexedColumn& column);

// For a condition on the row key that names a value or a range.
absl::StatusOr<Plan> planKeyCondition(const Query& condition);

// A range by numbers or by times for which a shard has no value at all that parses.
struct UnparsedRange {
  std::string problem;  // What to say if every shard has the same, and some shard has other values.
  bool hasOtherValues;
};

absl::StatusOr<std::vector<UnparsedRange>> findUnparsedRanges(const Query& query, const IndexView& view);

}  // namespace lemon
