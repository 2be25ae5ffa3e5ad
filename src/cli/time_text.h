#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "cli/command.h"

// Times and durations as people type them. What does not parse is a UsageError that names `option`.
namespace lemon {

// Milliseconds since 1970, or a date or time as in a query.
std::optional<int64_t> timestampFrom(const Arguments& arguments, std::string_view option);

// A whole number above 0 of ms, s, m, h or d. With no unit it is seconds.
std::chrono::milliseconds parseDuration(std::string_view option, std::string_view text);
// In the largest unit that divides it.
std::string formatDuration(std::chrono::milliseconds duration);

}  // namespace lemon
