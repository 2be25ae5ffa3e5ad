#pragma once

#include <string_view>

#include "base/status.h"
#include "query/query.h"

namespace lemon {

// Parses the language of docs/query-language.md. An error shows the place and what was expected.
// Given the time, it puts that in place of each `now`.
absl::StatusOr<Query> parseQuery(std::string_view text, std::optional<int64_t> nowMillis = std::nullopt);

}  // namespace lemon
