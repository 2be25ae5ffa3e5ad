#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profiles/rows.h"

namespace lemon::profiles {

// An OR of values of one tag.
struct Group {
  size_t tag = 0;
  std::vector<uint16_t> values;
  bool negated = false;
};

// Both bounds are inside it.
struct Range {
  Measure measure = Measure::kAge;
  int64_t low = 0;
  int64_t high = 0;
};

// An AND of all its groups and ranges. The first group is not negated.
struct Audience {
  std::vector<Group> groups;
  std::vector<Range> ranges;

  bool holds(const Row& row) const;
};

// Each has one to three groups and one or two ranges. The shares of the rows that they match spread evenly,
// on a logarithmic scale, from 0.05% to 10%.
std::vector<Audience> makeQueries(uint64_t seed, size_t count);

// In LemonTable's query language.
std::string toText(const Audience& query);
// The members "groups", of {"field", "values", "negated"}, and "ranges", of {"field", "low", "high"}.
std::string toJsonMembers(const Audience& query);

}  // namespace lemon::profiles
