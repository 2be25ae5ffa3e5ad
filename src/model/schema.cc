#include "model/schema.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "model/limits.h"
#include "model/table_name.h"
#include "model/typed_value.h"

namespace lemon {
namespace {

absl::Status checkFamilyName(std::string_view name) {
  if (name.size() > kMaxFamilyNameBytes) {
    return limitExceeded("family name {} is past the limit of {} bytes", quotedBriefly(name),
                         kMaxFamilyNameBytes);
  }
  if (name.empty() || name[0] == '.' || name.find_first_of(":/\\") != std::string_view::npos ||
      std::ranges::any_of(name, absl::ascii_iscntrl)) {
    return invalidArgument(
        "{} is not a family name: it cannot be empty, begin with a dot, or hold : / \\ or a control "
        "character",
        quotedBriefly(name));
  }
  return absl::OkStatus();
}

absl::Status checkType(const IndexRule& rule) {
  if (rule.type == FieldType::kText) return absl::OkStatus();
  if (rule.type < FieldType::kText || rule.type > FieldType::kFloat64Be) {
    return unsupported("the index rule for {} has a type that this server does not know", selectorOf(rule));
  }
  const bool mayBeList = !isBinary(rule.type);
  if (rule.foldCase ||
      (rule.extractor != Extractor::kValue && (rule.extractor != Extractor::kList || !mayBeList))) {
    return invalidArgument(
        "the index rule for {} has type {}, so it has to index values{}, and cannot fold case",
        selectorOf(rule), nameOf(rule.type), mayBeList ? " or a list" : "");
  }
  return absl::OkStatus();
}

absl::Status checkRules(const TableSchema& schema) {
  std::set<std::tuple<std::string_view, std::string_view, bool>> selectors;
  for (const IndexRule& rule : schema.rules) {
    const std::string name = selectorOf(rule);
    if (!rule.family.empty()) {
      LEMON_RETURN_IF_ERROR(withContext(checkFamily(schema, rule.family), "the index rule for " + name));
    }
    if (rule.extractor < Extractor::kNone || rule.extractor > Extractor::kWords) {
      return unsupported("the index rule for {} has an extractor that this server does not know", name);
    }
    if (rule.extractor == Extractor::kList && rule.separator.empty()) {
      return invalidArgument("the list rule for {} needs a separator", name);
    }
    LEMON_RETURN_IF_ERROR(checkType(rule));
    if (!selectors.emplace(rule.family, rule.qualifier, rule.isPrefix).second) {
      return invalidArgument("there are two index rules for {}", name);
    }
  }
  return absl::OkStatus();
}

auto narrowness(const IndexRule& rule) {
  return std::tuple(!rule.isPrefix, rule.qualifier.size(), !rule.family.empty());
}

}  // namespace

absl::StatusOr<TableSchema> completeSchema(TableSchema schema) {
  schema.name = canonicalTableName(schema.name);
  LEMON_RETURN_IF_ERROR(checkTableName(schema.name));
  if (schema.families.empty()) schema.families.emplace_back(std::string(kDefaultFamily));
  std::set<std::string_view> seen;
  for (const ColumnFamily& family : schema.families) {
    LEMON_RETURN_IF_ERROR(checkFamilyName(family.name));
    if (!seen.insert(family.name).second)
      return invalidArgument("family {} is named twice", quotedBriefly(family.name));
    if (family.maxVersions == 0)
      return invalidArgument("family {} has to keep at least one version", quotedBriefly(family.name));
  }
  LEMON_RETURN_IF_ERROR(checkRules(schema));
  return schema;
}

const ColumnFamily* findFamily(const TableSchema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema.families, name, &ColumnFamily::name);
  return found != schema.families.end() ? &*found : nullptr;
}

std::vector<std::string> familyNames(const TableSchema& schema) {
  std::vector<std::string> names(schema.families.size());
  std::ranges::transform(schema.families, names.begin(), &ColumnFamily::name);
  return names;
}

absl::Status checkFamily(const TableSchema& schema, std::string_view family) {
  if (findFamily(schema, family) != nullptr) return absl::OkStatus();
  return invalidArgument("table {} has no family {}; it has {}", schema.name, quotedBriefly(family),
                         escaped(fmt::format("{}", fmt::join(familyNames(schema), ", "))));
}

std::string selectorOf(const IndexRule& rule) {
  return quotedBriefly(fmt::format("{}{}{}{}", rule.family, rule.family.empty() ? "" : ":", rule.qualifier,
                                   rule.isPrefix ? "*" : ""));
}

RuleBook::RuleBook(std::vector<IndexRule> rules) : rules_(std::move(rules)) {
  std::ranges::sort(rules_, std::greater(), narrowness);
  hasTypes_ =
      std::ranges::any_of(rules_, [](const IndexRule& rule) { return rule.type != FieldType::kText; });
  for (const IndexRule& rule : rules_)
    (rule.isPrefix ? prefixes_ : byQualifier_[rule.qualifier]).push_back(&rule);
}

const IndexRule& RuleBook::search(std::string_view family, std::string_view qualifier) const {
  const auto selects = [&](const IndexRule* rule) {
    return (rule->family.empty() || rule->family == family) && qualifier.starts_with(rule->qualifier);
  };
  if (const auto exact = byQualifier_.find(qualifier); exact != byQualifier_.end()) {
    if (const auto rule = std::ranges::find_if(exact->second, selects); rule != exact->second.end())
      return **rule;
  }
  const auto rule = std::ranges::find_if(prefixes_, selects);
  return rule != prefixes_.end() ? **rule : default_;
}

}  // namespace lemon
