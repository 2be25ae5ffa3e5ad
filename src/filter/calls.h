#pragma once

#include <string_view>
#include <vector>

#include "filter/filter.h"

namespace lemon {

// NAME(ARGUMENT, ...), as pieces of a filter's text. Quoted arguments have their quotes.
struct FilterCall {
  std::string_view name;
  std::vector<std::string_view> arguments;
  std::string_view end;  // The closing parenthesis.
};

// Throws QueryError.
Filter filterOf(const FilterCall& call);

}  // namespace lemon
