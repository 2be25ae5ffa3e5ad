#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "seeded_random.h"

namespace lemon::profiles {

inline constexpr size_t kTags = 12;

struct Tag {
  std::string_view name;
  Zipf values;
};

const std::vector<Tag>& tags();

// The fields that ranges are over: years, cents, and seconds since 1970.
enum class Measure : uint8_t { kAge, kAmount, kSeen };
inline constexpr std::array kMeasures = {Measure::kAge, Measure::kAmount, Measure::kSeen};

std::string_view nameOf(Measure measure);
// As `lemon table create --type` spells it.
std::string_view typeOf(Measure measure);
// The value that this share of all rows is below. The share is in [0, 1).
int64_t quantile(Measure measure, double share);
// As rows and queries spell the value: 31, 120.50 or 2026-03-04T05:06:07Z.
std::string textOf(Measure measure, int64_t value);

// All fields are in every row, and independent of one another.
struct Row {
  std::string key;
  std::string id;  // Unique, like the key.
  std::array<uint16_t, kTags> tags{};
  std::array<int64_t, kMeasures.size()> measures{};

  int64_t operator[](Measure measure) const { return measures[static_cast<size_t>(measure)]; }
};

// Depends on nothing but its arguments.
Row makeRow(uint64_t seed, uint64_t index);

// One line of JSON, with `_key` first. The age and the amount are numbers.
std::string toJsonLine(const Row& row);

}  // namespace lemon::profiles
