#pragma once

#include <string_view>

#include "base/status.h"
#include "query/query.h"

namespace lemon {

// Parses the language of docs/query-language.md. An error shows the place and what was expected.
absl::StatusOr<Query> parseQuery(std::string_view text);

}  // namespace lemon
