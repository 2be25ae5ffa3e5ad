#pragma once

#include <lemon/schema.h>

#include <string>
#include <string_view>

#include "base/status.h"

namespace lemon {

inline constexpr std::string_view kDefaultFamily = "d";

// Checks a schema as a user gave it, and fills in the default family.
absl::StatusOr<TableSchema> completeSchema(TableSchema schema);

// An error that lists the table's families, unless `family` is one of them.
absl::Status checkFamily(const TableSchema& schema, std::string_view family);

// The rule that holds for a column. It lives as long as the schema.
const IndexRule& ruleFor(const TableSchema& schema, std::string_view family, std::string_view qualifier);

// The name that queries know a column by.
inline std::string_view fieldName(const IndexRule& rule, std::string_view qualifier) {
  return rule.field.empty() ? qualifier : rule.field;
}

}  // namespace lemon
