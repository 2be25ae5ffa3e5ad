#pragma once

#include <lemon/schema.h>

#include <string>
#include <string_view>

// An index rule as text: [FAMILY:]COLUMN[*] [index=none|name|value|list] [separator=S] [fold-case]
// [name=FIELD]. Double quotes, with backslash escapes, make a name or a value literal.
namespace lemon {

// Throws a UsageError.
IndexRule parseRule(std::string_view text);

// The text that parses to the same rule.
std::string formatRule(const IndexRule& rule);

}  // namespace lemon
