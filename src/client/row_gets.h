#pragma once

#include <lemon/read.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lemon {

// Makes one call, whose reply is of bounded size, and appends the results of the first gets: at least one.
void getFirstRows(const Connection& connection, const std::string& table, std::span<const Get> gets,
                  std::vector<std::optional<EntityEntry>>& results);

}  // namespace lemon
