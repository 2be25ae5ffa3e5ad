#pragma once

#include <lemon/schema.h>

#include <string_view>

#include "base/status.h"
#include "model/schema.h"

namespace lemon {

// Whether each value of a cell fits its rule's type.
bool cellFits(const IndexRule& rule, std::string_view cell);

// An error that names the row, the column and the type, unless the cell fits.
absl::Status checkCellType(const RuleBook& rules, std::string_view key, std::string_view family,
                           std::string_view qualifier, std::string_view cell);

// The same for each cell that a checked mutation puts.
absl::Status checkCellTypes(const RuleBook& rules, std::string_view key, std::string_view packedCells);

}  // namespace lemon
