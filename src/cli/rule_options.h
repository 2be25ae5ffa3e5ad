#pragma once

#include <lemon/schema.h>

#include <string>
#include <vector>

#include "cli/command.h"

// The options that state index rules, for new tables and for `table alter`.
namespace lemon {

std::vector<Parameter> ruleParameters();
// Those, and --drop-rule.
std::vector<Parameter> ruleChangeParameters();
bool hasRuleOption(const Arguments& arguments);

// The table's rules as the options change them. Throws a UsageError.
std::vector<IndexRule> rulesFrom(const Arguments& arguments, const TableSchema& schema);

// These show the progress of the index, and wait for it. The first does nothing without such an option.
void alterRules(const Invocation& invocation);
void repairIndex(const Invocation& invocation);

// As in "Building the index: 25% of 4,000 rows".
std::string describeBuild(const IndexProgress& progress);

}  // namespace lemon
