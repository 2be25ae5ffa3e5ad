#include "events/queries.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <set>

#include "events/rows.h"

namespace lemon::events {
namespace {

struct Quantile {
  double rank;
  double matchesInMillion;
};

// The first is far enough above 300 that chance takes no query below it.
constexpr std::array<Quantile, 4> kMatches = {{{0, 450}, {0.5, 2'500}, {0.9, 50'000}, {1, 250'000}}};
constexpr double kTolerance = 0.1;
constexpr int kTriesForShape = 20'000;

// The share of rows that the query of this rank should match.
double targetShare(double rank) {
  const auto* high = std::ranges::upper_bound(kMatches, rank, {}, &Quantile::rank);
  const auto* low = high - 1;
  const double along = (rank - low->rank) / (high->rank - low->rank);
  return low->matchesInMillion * std::pow(high->matchesInMillion / low->matchesInMillion, along) / 1e6;
}

double expectedShare(const Conjunction& query) {
  double share = 1;
  for (const Group& group : query) {
    const Field& field = fields()[group.field];
    double matching = 0;
    for (const uint32_t value : group.values) matching += field.presence * field.values.probability(value);
    share *= group.negated ? 1 - matching : matching;
  }
  return share;
}

// Groups with their sizes and negations, not all of them negated.
Conjunction drawShape(Random& random) {
  Conjunction shape;
  for (size_t left = 5 + random.below(4); left > 0; left -= shape.back().values.size()) {
    shape.push_back({.values = std::vector<uint32_t>(std::min<size_t>(left, 1 + random.below(3))),
                     .negated = random.below(5) == 0});
  }
  if (std::ranges::all_of(shape, &Group::negated)) shape[0].negated = false;
  random.shuffle(shape);
  return shape;
}

// Half of the fields are dense ones. Values are as likely as they are in rows.
void drawConditions(Conjunction& query, Random& random) {
  static const Zipf kSparse(kSparseFields);
  for (auto group = query.begin(); group != query.end(); ++group) {
    do {
      group->field = random.below(2) == 0 ? random.below(kDenseFields) : kDenseFields + kSparse.draw(random);
    } while (fields()[group->field].values.size() <= group->values.size() ||
             std::ranges::find(query.begin(), group, group->field, &Group::field) != group);
    for (auto value = group->values.begin(); value != group->values.end(); ++value) {
      do {
        *value = fields()[group->field].values.draw(random);
      } while (std::find(group->values.begin(), value, *value) != value);
    }
  }
}

// A shape is kept for many tries, or the shapes that reach a share most easily would crowd out the rest.
Conjunction drawQuery(double share, Random& random) {
  while (true) {
    Conjunction query = drawShape(random);
    for (int tries = 0; tries < kTriesForShape; ++tries) {
      drawConditions(query, random);
      if (std::abs(expectedShare(query) / share - 1) < kTolerance) return query;
    }
  }
}

Conjunction inCanonicalOrder(Conjunction query) {
  for (Group& group : query) std::ranges::sort(group.values);
  std::ranges::sort(query);
  return query;
}

std::string joinedValues(const Group& group, std::string_view before, std::string_view separator) {
  std::vector<std::string> texts(group.values.size(), std::string(before));
  for (size_t i = 0; i < texts.size(); ++i) texts[i] += valueText(group.values[i]);
  return fmt::to_string(fmt::join(texts, separator));
}

}  // namespace

std::vector<Conjunction> makeQueries(uint64_t seed, size_t count) {
  Random random(seed, Random::Purpose::kQueries);
  std::set<Conjunction> seen;
  std::vector<Conjunction> queries;
  while (queries.size() < count) {
    const double rank = static_cast<double>(queries.size()) / static_cast<double>(count);
    Conjunction query = drawQuery(targetShare(rank), random);
    if (seen.insert(inCanonicalOrder(query)).second) queries.push_back(std::move(query));
  }
  random.shuffle(queries);
  return queries;
}

std::string toText(const Conjunction& query) {
  std::vector<std::string> groups;
  for (const Group& group : query) {
    const std::string terms = joinedValues(group, fields()[group.field].name + ':', " OR ");
    groups.push_back((group.negated ? "NOT " : "") + (group.values.size() > 1 ? '(' + terms + ')' : terms));
  }
  return fmt::to_string(fmt::join(groups, " AND "));
}

std::string toJson(const Conjunction& query) {
  std::vector<std::string> groups;
  for (const Group& group : query) {
    groups.push_back(fmt::format(R"({{"field":"{}","values":["{}"],"negated":{}}})",
                                 fields()[group.field].name, joinedValues(group, "", R"(",")"),
                                 group.negated));
  }
  return fmt::format("[{}]", fmt::join(groups, ","));
}

}  // namespace lemon::events
