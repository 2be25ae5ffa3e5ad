#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace lemon {

// Respells a Java regular expression for RE2. What RE2 lacks, or would read in another way, is refused by
// name. Plain mistakes are left for RE2 to find.
absl::StatusOr<std::string> translateJavaPattern(std::string_view pattern);

// A piece of the pattern that every text with a match begins with: "ab" for ^abc*. It may be empty.
std::string_view anchoredPrefix(std::string_view pattern);

}  // namespace lemon
