#include "profiles/rows.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>

namespace lemon::profiles {
namespace {

constexpr int64_t kLastSeen = 1'798'761'599;  // The end of 2026.
constexpr double kSecondsInYear = 365 * 86'400;

}  // namespace

const std::vector<Tag>& tags() {
  static const std::vector<Tag> kAll = {
      {"gender", Zipf(2)},    {"married", Zipf(2)},    {"plan", Zipf(3)},      {"device", Zipf(4)},
      {"education", Zipf(6)}, {"channel", Zipf(10)},   {"language", Zipf(20)}, {"province", Zipf(34)},
      {"job", Zipf(50)},      {"interest", Zipf(100)}, {"city", Zipf(300)},    {"brand", Zipf(1'000)}};
  return kAll;
}

std::string_view nameOf(Measure measure) {
  constexpr std::array kNames = {"age", "amount", "seen"};
  return kNames[static_cast<size_t>(measure)];
}

std::string_view typeOf(Measure measure) {
  constexpr std::array kTypes = {"int", "float", "time"};
  return kTypes[static_cast<size_t>(measure)];
}

// Most people are young, most amounts small with a long tail up to 100,000, and most visits recent.
int64_t quantile(Measure measure, double share) {
  if (measure == Measure::kAge) return 16 + static_cast<int64_t>(70 * (1 - std::sqrt(1 - share)));
  if (measure == Measure::kAmount) return static_cast<int64_t>(1e7 * share / (1 + 2'000 * (1 - share)));
  return kLastSeen - static_cast<int64_t>(kSecondsInYear * (1 - share) * (1 - share));
}

std::string textOf(Measure measure, int64_t value) {
  if (measure == Measure::kAge) return std::to_string(value);
  if (measure == Measure::kAmount) return fmt::format("{}.{:02}", value / 100, value % 100);
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(static_cast<std::time_t>(value)));
}

Row makeRow(uint64_t seed, uint64_t index) {
  Random random(seed, Random::Purpose::kRow, index);
  Row row{random.key(), fmt::format("u{:016x}", random.next())};
  for (size_t tag = 0; tag < kTags; ++tag) row.tags[tag] = tags()[tag].values.draw(random);
  for (size_t i = 0; i < kMeasures.size(); ++i) row.measures[i] = quantile(kMeasures[i], random.fraction());
  return row;
}

std::string toJsonLine(const Row& row) {
  std::string line = fmt::format(R"({{"_key":"{}","id":"{}")", row.key, row.id);
  const auto end = std::back_inserter(line);
  for (size_t tag = 0; tag < kTags; ++tag)
    fmt::format_to(end, R"(,"{}":"v{}")", tags()[tag].name, row.tags[tag]);
  for (const Measure measure : kMeasures) {
    fmt::format_to(end, R"(,"{0}":{1}{2}{1})", nameOf(measure), measure == Measure::kSeen ? "\"" : "",
                   textOf(measure, row[measure]));
  }
  return line + "}\n";
}

}  // namespace lemon::profiles
