#include "cli/column_names.h"

#include <fmt/format.h>

#include <stdexcept>

#include "base/text.h"

namespace lemon {

ColumnRef parseColumn(std::span<const std::string> families, std::string_view name) {
  const ColumnRef column = resolveColumn(families, name);
  const size_t colon = name.find(':');
  if (colon == std::string_view::npos || column.qualifier != name) return column;
  throw std::runtime_error(fmt::format(
      "the table has no family {}; it has {}. If the colon is part of the column's name, write {}",
      quotedBriefly(name.substr(0, colon)), escaped(fmt::format("{}", fmt::join(families, ", "))),
      quotedBriefly(fmt::format("{}:{}", column.family, name))));
}

}  // namespace lemon
