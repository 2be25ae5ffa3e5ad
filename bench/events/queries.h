#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lemon::events {

// An OR of values of one field.
struct Group {
  uint32_t field = 0;
  std::vector<uint32_t> values;
  bool negated = false;

  auto operator<=>(const Group&) const = default;
};

// An AND of groups, each on another field.
using Conjunction = std::vector<Group>;

// Different queries of 5 to 8 conditions, in groups of 1 to 3, one group in five negated. Of a million rows
// each matches at least 300, the median one about 2,500, and a tenth over 50,000.
std::vector<Conjunction> makeQueries(uint64_t seed, size_t count);

// In LemonTable's query language.
std::string toText(const Conjunction& query);
// A JSON array of {"field", "values", "negated"}, from which each peer's form is made.
std::string toJson(const Conjunction& query);

}  // namespace lemon::events
