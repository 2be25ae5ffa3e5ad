#pragma once

#include <lemon/read.h>

#include <optional>
#include <string>
#include <string_view>

#include "model/mutation.h"
#include "model/retention.h"

namespace lemon {

// Mutations of one row that may depend on what it holds: a condition, increments and appends.
struct RowUpdate {
  std::string_view mutations;
  std::optional<Condition> condition;

  // For an untrusted update. The rest needs one that has passed.
  absl::Status check(const TableSchema& schema) const;

  std::string_view key() const;
  ColumnSelection columnsRead() const;

  struct Outcome {
    bool isApplied = false;
    std::string mutations;  // Plain puts and deletes that do the same.
    std::string results;    // A packed row: the cells as the increments and appends leave them.
  };
  // `row` has at least the columns read.
  absl::StatusOr<Outcome> resolve(std::string_view row, const TableSchema& schema, const Retention& retention,
                                  int64_t now) const;
};

}  // namespace lemon
