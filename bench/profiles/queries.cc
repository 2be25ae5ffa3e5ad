#include "profiles/queries.h"

#include <fmt/format.h>

#include <cmath>

namespace lemon::profiles {
namespace {

constexpr double kLeastShare = 0.0005;
constexpr double kMostShare = 0.1;
constexpr double kTolerance = 0.1;

// These two multiply `share` by the part of the rows that they let pass.
Group drawGroup(size_t tag, bool mayNegate, Random& random, double& share) {
  const Zipf& values = tags()[tag].values;
  Group group{.tag = tag, .negated = mayNegate && random.below(5) == 0};
  double matching = 0;
  for (const size_t size = 1 + random.below(std::min(3U, values.size() - 1)); group.values.size() < size;) {
    const uint16_t value = values.draw(random);
    if (std::ranges::find(group.values, value) != group.values.end()) continue;
    group.values.push_back(value);
    matching += values.probability(value);
  }
  share *= group.negated ? 1 - matching : matching;
  return group;
}

Range drawRange(Measure measure, Random& random, double& share) {
  const double width = 0.05 + 0.55 * random.fraction();
  const double start = (1 - width) * random.fraction();
  share *= width;
  return {measure, quantile(measure, start), quantile(measure, start + width)};
}

Audience drawQuery(double wantedShare, Random& random) {
  std::vector<size_t> tagOrder(kTags);
  std::iota(tagOrder.begin(), tagOrder.end(), 0);
  std::vector<Measure> measureOrder(kMeasures.begin(), kMeasures.end());
  const size_t groups = 1 + random.below(3);
  const size_t ranges = 1 + random.below(2);
  while (true) {
    random.shuffle(tagOrder);
    random.shuffle(measureOrder);
    Audience query;
    double share = 1;
    for (size_t i = 0; i < groups; ++i) query.groups.push_back(drawGroup(tagOrder[i], i != 0, random, share));
    for (size_t i = 0; i < ranges; ++i) query.ranges.push_back(drawRange(measureOrder[i], random, share));
    if (std::abs(share / wantedShare - 1) < kTolerance) return query;
  }
}

}  // namespace

bool Audience::holds(const Row& row) const {
  const auto passes = [&](const Group& group) {
    return (std::ranges::find(group.values, row.tags[group.tag]) != group.values.end()) != group.negated;
  };
  const auto contains = [&](const Range& range) {
    return row[range.measure] >= range.low && row[range.measure] <= range.high;
  };
  return std::ranges::all_of(groups, passes) && std::ranges::all_of(ranges, contains);
}

std::vector<Audience> makeQueries(uint64_t seed, size_t count) {
  Random random(seed, Random::Purpose::kQueries);
  std::vector<Audience> queries;
  while (queries.size() < count) {
    const double rank = static_cast<double>(queries.size()) / static_cast<double>(count);
    queries.push_back(drawQuery(kLeastShare * std::pow(kMostShare / kLeastShare, rank), random));
  }
  random.shuffle(queries);
  return queries;
}

std::string toText(const Audience& query) {
  std::vector<std::string> parts;
  parts.reserve(query.groups.size() + query.ranges.size());
  for (const Group& group : query.groups) {
    parts.push_back(fmt::format("{}{}:(v{})", group.negated ? "NOT " : "", tags()[group.tag].name,
                                fmt::join(group.values, " OR v")));
  }
  for (const auto& [measure, low, high] : query.ranges) {
    parts.push_back(
        fmt::format("{}:[{} TO {}]", nameOf(measure), textOf(measure, low), textOf(measure, high)));
  }
  return fmt::to_string(fmt::join(parts, " AND "));
}

std::string toJsonMembers(const Audience& query) {
  std::vector<std::string> groups;
  groups.reserve(query.groups.size());
  for (const Group& group : query.groups) {
    groups.push_back(fmt::format(R"({{"field":"{}","values":["v{}"],"negated":{}}})", tags()[group.tag].name,
                                 fmt::join(group.values, R"(","v)"), group.negated));
  }
  std::vector<std::string> ranges;
  ranges.reserve(query.ranges.size());
  for (const auto& [measure, low, high] : query.ranges) {
    ranges.push_back(fmt::format(R"({{"field":"{}","low":"{}","high":"{}"}})", nameOf(measure),
                                 textOf(measure, low), textOf(measure, high)));
  }
  return fmt::format(R"("groups":[{}],"ranges":[{}])", fmt::join(groups, ","), fmt::join(ranges, ","));
}

}  // namespace lemon::profiles
