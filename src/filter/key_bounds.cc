#include "filter/key_bounds.h"

#include <algorithm>

#include "model/layout.h"

namespace lemon {
namespace {

using Kind = Filter::Kind;
using Operator = Comparison::Operator;
using Ranges = std::vector<KeyRange>;

Ranges everything() { return {KeyRange()}; }

// Sorts ranges, and joins those that touch.
Ranges united(Ranges all) {
  std::ranges::sort(all, {}, &KeyRange::start);
  Ranges result;
  for (KeyRange& range : all) {
    if (result.empty() || (!result.back().end.empty() && result.back().end < range.start)) {
      result.push_back(std::move(range));
    } else if (std::string& end = result.back().end; !end.empty() && isBeforeEnd(end, range)) {
      end = std::move(range.end);
    }
  }
  return result;
}

Ranges complement(const Ranges& ranges) {
  Ranges gaps;
  std::string start;
  for (const KeyRange& range : ranges) {
    if (start < range.start) gaps.push_back({start, range.start});
    if (range.end.empty()) return gaps;
    start = range.end;
  }
  gaps.push_back({start, ""});
  return gaps;
}

void append(Ranges more, Ranges& to) { std::ranges::move(more, std::back_inserter(to)); }

Ranges passingKeys(const Filter& filter, bool reversed) {
  Ranges parts;
  switch (filter.kind) {
    case Kind::kRow:
      return passingRanges(filter.comparison);
    case Kind::kInclusiveStop:
      return {reversed ? KeyRange{filter.texts[0], ""} : KeyRange{"", filter.texts[0] + '\0'}};
    case Kind::kOr:
      for (const Filter& child : filter.children) append(passingKeys(child, reversed), parts);
      return united(std::move(parts));
    default:
      for (const Filter& child : filter.children) append(complement(passingKeys(child, reversed)), parts);
      return complement(united(std::move(parts)));
  }
}

// Whether a key that is dropped can end a WHILE.
bool endsByKey(const Filter& filter) {
  if (filter.kind == Kind::kWhile) return filter.has(Kind::kRow);
  return std::ranges::any_of(filter.children, endsByKey);
}

}  // namespace

Ranges passingRanges(const Comparison& comparison) {
  const std::string& operand = comparison.operand();
  const Operator op = comparison.op();
  if (comparison.type() == Comparison::Type::kSubstring) return everything();
  if (comparison.type() == Comparison::Type::kPattern && op != Operator::kEqual) return everything();
  const KeyRange equal = comparison.type() == Comparison::Type::kBinary ? KeyRange{operand, operand + '\0'}
                                                                        : prefixRange(operand);
  const bool isNegated = op == Operator::kUnequal || op == Operator::kLess || op == Operator::kGreater;
  const Ranges ranges = {{op == Operator::kAtMost || op == Operator::kGreater ? "" : equal.start,
                          op == Operator::kAtLeast || op == Operator::kLess ? "" : equal.end}};
  return isNegated ? complement(ranges) : ranges;
}

Ranges commonRanges(const Ranges& a, const Ranges& b) {
  Ranges gaps = complement(a);
  append(complement(b), gaps);
  return complement(united(std::move(gaps)));
}

Ranges rangesToRead(const Filter& filter, const KeyRange& range, bool reversed) {
  Ranges ranges = passingKeys(filter, reversed);
  if (!ranges.empty() && endsByKey(filter)) {
    ranges = {reversed ? KeyRange{ranges.front().start, ""} : KeyRange{"", ranges.back().end}};
  }
  for (KeyRange& part : ranges) part = intersect(part, range);
  std::erase_if(ranges, [](const KeyRange& part) { return !isBeforeEnd(part.start, part); });
  return ranges;
}

}  // namespace lemon
