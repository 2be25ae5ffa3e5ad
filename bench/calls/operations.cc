#include "calls/operations.h"

#include <fstream>
#include <span>
#include <sstream>
#include <stdexcept>

#include "events/rows.h"

namespace lemon::calls {
namespace {

constexpr size_t kMultiGetRows = 100;
constexpr size_t kScanRows = 1000;
constexpr size_t kPutShapes = 1000;
// Making a row again costs as much as reading it. So all keys are checked, and the cells of one row in so
// many.
constexpr uint64_t kCheckOneIn = 64;

void expect(bool holds, const std::string& key) {
  if (!holds) throw std::runtime_error("a wrong answer at row " + key);
}

Cells cellsOf(uint64_t seed, uint64_t index) {
  Cells cells;
  for (const events::Cell& cell : events::makeRow(seed, index).cells) {
    cells.emplace_back(events::fields()[cell.field].name, events::valueText(cell.value));
  }
  std::ranges::sort(cells);
  return cells;
}

// Keeps all keys, and if asked to the first row's cells.
struct Answer final : Sink {
  explicit Answer(bool keeps) : keepsCells(keeps) {}

  void row(std::string_view key) override { keys.emplace_back(key); }
  void cell(std::string_view qualifier, std::string_view value) override {
    if (keepsCells && keys.size() == 1) cells.emplace_back(qualifier, value);
  }

  bool keepsCells;
  std::vector<std::string> keys;
  Cells cells;
};

Operation gets(const OperationOptions& options, size_t count) {
  return [=](Client& client, Random& random) {
    std::vector<std::string> keys;
    const uint64_t first = random.below(options.rows);
    while (keys.size() < count)
      keys.push_back(events::makeKey(options.seed, keys.empty() ? first : random.below(options.rows)));
    Answer answer(random.below(kCheckOneIn) < count);
    client.get(keys, "", answer);
    expect(answer.keys == keys && (!answer.keepsCells || answer.cells == cellsOf(options.seed, first)),
           keys[0]);
    return count;
  };
}

Operation scans(const OperationOptions& options) {
  std::vector<std::pair<std::string, uint64_t>> order;
  order.reserve(options.rows);
  for (uint64_t index = 0; index < options.rows; ++index)
    order.emplace_back(events::makeKey(options.seed, index), index);
  std::ranges::sort(order);
  return [order = std::move(order), seed = options.seed](Client& client, Random& random) {
    const size_t count = std::min(kScanRows, order.size());
    const auto rows = std::span(order).subspan(random.below(order.size() - count + 1), count);
    Answer answer(true);
    client.scan(rows[0].first, "", count, answer);
    expect(std::ranges::equal(answer.keys, rows, {}, {}, &std::pair<std::string, uint64_t>::first) &&
               answer.cells == cellsOf(seed, rows[0].second),
           rows[0].first);
    return count;
  };
}

Operation puts(const OperationOptions& options) {
  std::vector<Cells> shapes;
  while (shapes.size() < kPutShapes) shapes.push_back(cellsOf(options.seed, shapes.size()));
  return [shapes = std::move(shapes)](Client& client, Random& random) {
    client.put(random.key(), shapes[random.below(shapes.size())]);
    return 1;
  };
}

// A cell's value always begins with its column's name.
Operation onWideRow(const OperationOptions& options, bool writes) {
  return [=, key = std::to_string(options.columns)](Client& client, Random& random) {
    const std::string column = 'c' + std::to_string(random.below(options.columns));
    if (writes) {
      client.put(key, {{column, column + '-' + std::to_string(random.below(1000))}});
      return 1;
    }
    Answer answer(true);
    client.get({key}, column, answer);
    expect(answer.cells.size() == 1 && answer.cells[0].second.starts_with(column + '-'), key);
    return 1;
  };
}

Operation filterScans(const OperationOptions& options) {
  std::vector<std::pair<std::string, std::vector<std::string>>> filters;
  std::ifstream file(options.filterFile);
  for (std::string line; std::getline(file, line);) {
    std::istringstream items(line);
    std::getline(items, filters.emplace_back().first, '\t');
    for (std::string key; std::getline(items, key, '\t');) filters.back().second.push_back(key);
  }
  if (filters.empty()) throw std::runtime_error("there are no filters in " + options.filterFile);
  return [filters = std::move(filters)](Client& client, Random& random) {
    const auto& [filter, keys] = filters[random.below(filters.size())];
    Answer answer(false);
    client.scan("", filter, SIZE_MAX, answer);
    if (answer.keys != keys) throw std::runtime_error("a wrong answer to " + filter);
    return 1;
  };
}

}  // namespace

Operation makeOperation(const OperationOptions& options) {
  if (options.name == "get") return gets(options, 1);
  if (options.name == "multi-get") return gets(options, kMultiGetRows);
  if (options.name == "scan") return scans(options);
  if (options.name == "put") return puts(options);
  if (options.name == "get-cell") return onWideRow(options, false);
  if (options.name == "put-cell") return onWideRow(options, true);
  if (options.name == "filter-scan") return filterScans(options);
  throw std::runtime_error("there is no operation " + options.name);
}

}  // namespace lemon::calls
