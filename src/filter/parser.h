#pragma once

#include <string_view>

#include "base/status.h"
#include "filter/filter.h"

namespace lemon {

// Reads HBase's filter language. An error shows the place, and what was expected there.
absl::StatusOr<Filter> parseFilter(std::string_view text);

}  // namespace lemon
