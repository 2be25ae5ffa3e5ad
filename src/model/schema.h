#pragma once

#include <absl/container/flat_hash_map.h>
#include <lemon/schema.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace lemon {

inline constexpr std::string_view kDefaultFamily = "d";

// Checks a schema as a user gave it, and fills in the default family.
absl::StatusOr<TableSchema> completeSchema(TableSchema schema);

// Null if the table has no such family.
const ColumnFamily* findFamily(const TableSchema& schema, std::string_view name);
std::vector<std::string> familyNames(const TableSchema& schema);

// An error that lists the table's families, unless `family` is one of them.
absl::Status checkFamily(const TableSchema& schema, std::string_view family);

// Finds the rule that holds for a column. Immutable.
class RuleBook {
 public:
  explicit RuleBook(std::vector<IndexRule> rules);
  RuleBook(const RuleBook&) = delete;

  const std::vector<IndexRule>& rules() const { return rules_; }
  bool hasTypes() const { return hasTypes_; }

  const IndexRule& find(std::string_view family, std::string_view qualifier) const {
    return rules_.empty() ? default_ : search(family, qualifier);
  }

 private:
  const IndexRule& search(std::string_view family, std::string_view qualifier) const;

  std::vector<IndexRule> rules_;  // Narrowest first.
  const IndexRule default_;
  bool hasTypes_ = false;
  absl::flat_hash_map<std::string_view, std::vector<const IndexRule*>> byQualifier_;
  std::vector<const IndexRule*> prefixes_;
};

// The columns that a rule selects, quoted for a message, as in "Info:tag*".
std::string selectorOf(const IndexRule& rule);

// The name that queries know a column by.
inline std::string_view fieldName(const IndexRule& rule, std::string_view qualifier) {
  return rule.field.empty() ? qualifier : rule.field;
}

}  // namespace lemon
