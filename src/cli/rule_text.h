#pragma once

#include <lemon/schema.h>

#include <string>
#include <string_view>

// An index rule as text: [FAMILY:]COLUMN[*] [index=none|name|value|list|words] [separator=S] [fold-case]
// [name=FIELD] [type=TYPE]. Double quotes, with backslash escapes, make a name or a value literal.
namespace lemon {

// These throw a UsageError.
IndexRule parseRule(std::string_view text);
// A rule's columns, without settings.
IndexRule parseSelector(std::string_view text);
FieldType parseType(std::string_view name);

// The text that parses to the same rule.
std::string formatRule(const IndexRule& rule);

}  // namespace lemon
