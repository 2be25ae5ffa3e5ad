#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "seeded_random.h"

namespace lemon::events {

inline constexpr uint32_t kDenseFields = 20;  // These come first, and are in every row.
inline constexpr uint32_t kSparseFields = 480;
inline constexpr uint32_t kBreakdownField = 8;  // It is dense, and has 50 values.

struct Field {
  std::string name;
  double presence;  // The share of rows that have it. Fields are independent of one another.
  Zipf values;
};

const std::vector<Field>& fields();
std::string valueText(uint32_t value);

struct Cell {
  uint32_t field;
  uint32_t value;
};

struct Row {
  std::string key;
  std::vector<Cell> cells;  // In random order.
};

// Depends on nothing but its arguments, so any row can be made again.
Row makeRow(uint64_t seed, uint64_t index);

// That row's key, which is much quicker to make.
std::string makeKey(uint64_t seed, uint64_t index);

// One line of JSON, with `_key` first.
std::string toJsonLine(const Row& row);

// Gives one dense field of a row another value.
struct Update {
  uint64_t row;
  std::string key;
  Cell before;
  Cell after;
};

// At most one for each row, so that the outcome does not depend on the order in which they are applied.
std::vector<Update> makeUpdates(uint64_t seed, uint64_t rows, uint64_t count);

}  // namespace lemon::events
