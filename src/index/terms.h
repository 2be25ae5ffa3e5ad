#pragma once

#include <lemon/schema.h>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "index/keys.h"

namespace lemon {

// A term, less its column.
struct CellTerm {
  TermKind kind;
  std::string_view value;

  auto operator<=>(const CellTerm&) const = default;
};

// Turns cells into terms by their rules. What it gives for a cell is part of the stored format, since a
// cell's terms are found again when it is overwritten.
class TermExtractor {
 public:
  // Sorted and distinct. Valid until the next call, and while `value` lives.
  const std::vector<CellTerm>& extract(const IndexRule& rule, std::string_view value);

 private:
  bool addJsonElements(std::string_view text);
  void addListItems(std::string_view text, std::string_view separator);

  std::vector<CellTerm> terms_;
  std::deque<std::string> texts_;  // Values that the cell does not hold as they are.
};

}  // namespace lemon
