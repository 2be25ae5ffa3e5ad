#pragma once

#include <optional>
#include <string_view>

#include "query/query.h"
#include "query/query_error.h"

// Decides which unquoted text means just itself. Text that its writer may have meant as syntax, of this
// language or of another, is refused with our spelling of it. Errors point into the text that is passed.
namespace lemon {

std::optional<QueryError> checkUnquotedName(std::string_view name);
// `inGroup` is for a value within `field:( )`, where operators may stand as well.
std::optional<QueryError> checkUnquotedValue(std::string_view value, bool inGroup);
std::optional<QueryError> checkUnquotedBound(std::string_view bound);

// For `-City:SZ`, `+a` and `!a`.
QueryError signError(std::string_view term);
// For `status != 200` and the like. `comparison` is what follows the field.
QueryError comparisonError(const FieldName& field, std::string_view comparison);

// Whether the text reads back as itself without quotes, and is fit for a terminal.
bool isPlainName(std::string_view name);
bool isPlainBareName(std::string_view name);
bool isPlainValue(std::string_view value);
bool isPlainPrefix(std::string_view prefix);
bool isPlainBound(std::string_view bound);

}  // namespace lemon
