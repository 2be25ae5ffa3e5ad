#pragma once

#include <optional>
#include <span>

#include "query/query.h"
#include "query/query_error.h"

namespace lemon {

// The operator written before an operand.
enum class Link { kLeftOut, kAnd, kOr };

// One of the terms and groups that stand side by side in a query or between two parentheses.
struct Operand {
  Query query;  // With its NOTs applied.
  Link link = Link::kLeftOut;
  bool afterNot = false;
  std::string_view place;
};

// Two NOTs cancel, so that no chain of them makes a tree deep.
Query negated(Query query);

// An error that shows both readings, if an operator that is left out gives the operands two.
std::optional<QueryError> findTwoReadings(std::span<const Operand> operands);

// Joins one or more operands that have one reading, and moves from them. Adds at most three levels.
Query combine(std::span<Operand> operands);

}  // namespace lemon
