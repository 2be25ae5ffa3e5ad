#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "base/status.h"

namespace lemon {

// What is wrong with a query's text, and where.
struct QueryError : std::runtime_error {
  QueryError(std::string_view where, const std::string& problem, ErrorMaker maker = invalidArgument)
      : std::runtime_error(problem), place(where), kind(maker) {}

  std::string_view place;  // A piece of the text, perhaps empty, that begins where the fault is.
  ErrorMaker kind;
};

// The error with its line and column, and a short excerpt of the text above a caret.
absl::Status toStatus(const QueryError& error, std::string_view text, std::string_view language = "query");

// A piece of a query as a message shows it: cut short if long, and safe on a terminal.
std::string excerptOf(std::string_view piece);

}  // namespace lemon
