#include "events/rows.h"

#include <fmt/core.h>

#include <array>
#include <unordered_set>

namespace lemon::events {
namespace {

constexpr std::array<uint32_t, kDenseFields> kDenseValues = {
    2, 2, 3, 5, 8, 10, 20, 30, 50, 50, 100, 200, 500, 1'000, 2'000, 5'000, 10'000, 20'000, 50'000, 100'000};
constexpr std::array<uint32_t, 7> kSparseValues = {2, 5, 10, 20, 50, 200, 1'000};
constexpr double kSparseFieldsInRow = 40;
// Presence falls as 1 / (rank + this), which leaves even the commonest sparse field out of many rows.
constexpr double kPresenceOffset = 15;

std::vector<Field> makeFields() {
  std::vector<Field> all;
  const auto add = [&](double presence, uint32_t values) {
    all.push_back({fmt::format("attr{:03}", all.size()), presence, Zipf(values)});
  };
  for (const uint32_t values : kDenseValues) add(1, values);
  double weights = 0;
  for (uint32_t rank = 0; rank < kSparseFields; ++rank) weights += 1 / (rank + kPresenceOffset);
  for (uint32_t rank = 0; rank < kSparseFields; ++rank) {
    add(kSparseFieldsInRow / weights / (rank + kPresenceOffset), kSparseValues[rank % kSparseValues.size()]);
  }
  return all;
}

}  // namespace

const std::vector<Field>& fields() {
  static const std::vector<Field> kFields = makeFields();
  return kFields;
}

std::string valueText(uint32_t value) { return 'v' + std::to_string(value); }

Row makeRow(uint64_t seed, uint64_t index) {
  Random random(seed, Random::Purpose::kRow, index);
  Row row{random.key()};
  const std::vector<Field>& all = fields();
  for (uint32_t field = 0; field < all.size(); ++field) {
    if (random.fraction() < all[field].presence) row.cells.push_back({field, all[field].values.draw(random)});
  }
  random.shuffle(row.cells);
  return row;
}

std::string makeKey(uint64_t seed, uint64_t index) {
  return Random(seed, Random::Purpose::kRow, index).key();
}

std::string toJsonLine(const Row& row) {
  std::string line = R"({"_key":")" + row.key;
  for (const Cell& cell : row.cells) {
    line.append(R"(",")").append(fields()[cell.field].name).append(R"(":")").append(valueText(cell.value));
  }
  return line + "\"}\n";
}

std::vector<Update> makeUpdates(uint64_t seed, uint64_t rows, uint64_t count) {
  Random random(seed, Random::Purpose::kUpdates);
  std::unordered_set<uint64_t> taken;
  std::vector<Update> updates;
  while (updates.size() < std::min(count, rows)) {
    const uint64_t index = random.below(rows);
    if (!taken.insert(index).second) continue;
    const Row row = makeRow(seed, index);
    const Cell before = *std::ranges::find(row.cells, random.below(kDenseFields), &Cell::field);
    Cell after = before;
    while (after.value == before.value) after.value = fields()[after.field].values.draw(random);
    updates.push_back({index, row.key, before, after});
  }
  return updates;
}

}  // namespace lemon::events
