#include "query/group.h"

#include <algorithm>
#include <vector>

namespace lemon {
namespace {

using Kind = Query::Kind;

bool isLeftOut(const Operand& operand) { return operand.link == Link::kLeftOut; }

// Cuts the operands before each that `startsRun`, makes one query of each run, and joins those.
template <typename StartsRun, typename CombineRun>
Query joinRuns(Kind kind, std::span<Operand> operands, StartsRun startsRun, CombineRun combineRun) {
  const size_t runs = 1 + std::ranges::count_if(operands.subspan(1), startsRun);
  if (runs == 1) return combineRun(operands);
  Query joined{kind};
  joined.children.reserve(runs);
  for (auto start = operands.begin(); start != operands.end();) {
    const auto end = std::find_if(start + 1, operands.end(), startsRun);
    joined.children.push_back(combineRun(std::span(start, end)));
    start = end;
  }
  return joined;
}

Query allOf(std::span<Operand> operands) {
  return joinRuns(
      Kind::kAnd, operands, [](const Operand&) { return true; },
      [](std::span<Operand> one) { return std::move(one[0].query); });
}

// AND binds tighter than OR, and an operator that is left out is OR.
Query byPrecedence(std::span<Operand> operands) {
  return joinRuns(
      Kind::kOr, operands, [](const Operand& operand) { return operand.link != Link::kAnd; }, allOf);
}

// The operands after a NOT are prohibited, and the others join by precedence.
Query withProhibitions(std::span<Operand> operands) {
  std::vector<Operand> wanted;
  std::vector<Operand> required(1);  // The first is for the wanted ones together.
  for (Operand& operand : operands) (operand.afterNot ? required : wanted).push_back(std::move(operand));
  if (wanted.empty()) return allOf(std::span(required).subspan(1));
  required[0].query = byPrecedence(wanted);
  return allOf(required);
}

// Operands with no operator between them bind tightest, as if they stood in parentheses.
Query withTightRuns(std::span<Operand> operands) {
  std::vector<Operand> runs;
  for (auto start = operands.begin(); start != operands.end();) {
    const auto end = std::find_if_not(start + 1, operands.end(), isLeftOut);
    const Link link = start->link;
    start->link = Link::kLeftOut;
    runs.push_back({withProhibitions({start, end}), link});
    start = end;
  }
  return byPrecedence(runs);
}

// How the operators between a group's operands mix.
struct Mixture {
  bool hasAnd = false;
  bool hasOr = false;
  bool notBesideAnd = false;
  bool notBesideOr = false;
  bool hasDefaultOr = false;  // An operator is left out between two operands that are not prohibited.
};

Mixture mixtureOf(std::span<const Operand> operands) {
  Mixture mixture;
  const Operand* afterLastWanted = nullptr;
  for (size_t i = 1; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    const bool besideNot = operand.afterNot || operands[i - 1].afterNot;
    mixture.hasAnd |= operand.link == Link::kAnd;
    mixture.hasOr |= operand.link == Link::kOr;
    mixture.notBesideAnd |= besideNot && operand.link == Link::kAnd;
    mixture.notBesideOr |= besideNot && operand.link == Link::kOr;
    if (!operands[i - 1].afterNot) afterLastWanted = &operand;
    if (!operand.afterNot && afterLastWanted != nullptr) {
      mixture.hasDefaultOr |= isLeftOut(*afterLastWanted) || isLeftOut(operand);
    }
  }
  return mixture;
}

using Reading = Query (*)(std::span<Operand>);

// The reading that competes with byPrecedence in a group that leaves an operator out, or null.
Reading rivalReading(std::span<const Operand> operands) {
  const Mixture mixture = mixtureOf(operands);
  if (mixture.notBesideOr || (mixture.notBesideAnd && mixture.hasOr)) return withProhibitions;
  if (mixture.hasDefaultOr && mixture.hasAnd) return withTightRuns;
  if (mixture.hasDefaultOr && operands[0].link == Link::kAnd) return allOf;
  return nullptr;
}

std::string spell(Reading reading, std::span<const Operand> operands) {
  std::vector<Operand> copy(operands.begin(), operands.end());
  return excerptOf(toString(reading(copy)));
}

}  // namespace

Query negated(Query query) {
  if (query.kind == Kind::kNot) return std::move(query.children[0]);
  Query negation{Kind::kNot};
  negation.children.push_back(std::move(query));
  return negation;
}

std::optional<QueryError> findTwoReadings(std::span<const Operand> operands) {
  const auto gap = std::find_if(operands.begin() + 1, operands.end(), isLeftOut);
  if (gap == operands.end()) return std::nullopt;
  const Reading rival = rivalReading(operands);
  if (rival == nullptr) return std::nullopt;
  return QueryError{gap->place,
                    fmt::format("expected AND or OR, since without it the group has two readings: "
                                "`{}` and `{}`. Write the one that you mean",
                                spell(rival, operands), spell(byPrecedence, operands))};
}

Query combine(std::span<Operand> operands) {
  const bool prohibits = std::ranges::any_of(operands.subspan(1), isLeftOut) &&
                         std::ranges::any_of(operands, &Operand::afterNot);
  return prohibits ? withProhibitions(operands) : byPrecedence(operands);
}

}  // namespace lemon
