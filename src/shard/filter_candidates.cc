#include "shard/filter_candidates.h"

#include <absl/container/flat_hash_set.h>

#include "filter/key_bounds.h"
#include "index/conditions.h"
#include "index/dictionary.h"
#include "model/layout.h"
#include "model/selection.h"
#include "region/expiry_queue.h"

namespace lemon {
namespace {

using Kind = Filter::Kind;
using Narrowing = std::optional<Plan>;  // None is every row.

// What keys keep of the values that may pass.
std::vector<KeyRange> dictionaryRanges(const Comparison& comparison) {
  return comparison.operand().size() < kKeptBytes ? passingRanges(comparison) : std::vector<KeyRange>(1);
}

// The index has the terms of each column's newest stored version, expired or not.
class CandidatePlanner {
 public:
  CandidatePlanner(const ColumnSelection& selection, const ShardView& view, uint64_t effort)
      : selection_(selection), view_(view), effort_(effort) {}

  // `beside` are filters that have to pass too.
  absl::StatusOr<Narrowing> plan(const Filter& filter, std::span<const Filter> beside = {}) {
    if (filter.kind == Kind::kSingleColumn) return planColumn(filter, beside);
    const bool isUnion = filter.kind == Kind::kOr;
    Plan all = {.kind = isUnion ? Plan::Kind::kOr : Plan::Kind::kAnd};
    for (const Filter& child : filter.children) {
      LEMON_ASSIGN_OR_RETURN(Narrowing part,
                             plan(child, isUnion ? std::span<const Filter>() : filter.children));
      if (!part && isUnion) return Narrowing();
      if (part) all.include.push_back(*std::move(part));
    }
    return all.include.empty() ? Narrowing() : std::move(all);
  }

  bool hasRunOut() const { return hasRunOut_; }

 private:
  bool spend(uint64_t effort) {
    hasRunOut_ |= effort > effort_;
    effort_ -= std::min(effort, effort_);
    return !hasRunOut_;
  }

  bool isSelected(const Filter& filter) const {
    const auto isColumn = [&](const auto& name) {
      return name.first == filter.family && name.second == filter.qualifier;
    };
    return selectsAllColumns(selection_) || std::ranges::count(selection_.families, filter.family) > 0 ||
           std::ranges::any_of(selection_.columns, isColumn);
  }

  absl::StatusOr<Narrowing> planColumn(const Filter& filter, std::span<const Filter> beside) {
    if (!isSelected(filter)) return filter.needsColumn ? Plan() : Narrowing();
    const ShardIdentity& shard = *view_.identity();
    const ColumnFamily* family = findFamily(shard.schema, filter.family);
    const IndexedColumn column = view_.index().column({filter.family, filter.qualifier});
    if (family == nullptr || column.rule->extractor == Extractor::kNone) return Narrowing();
    // A time range can hide any row's column.
    if (!filter.needsColumn && (selection_.minTime != 0 || selection_.maxTime != kNever)) return Narrowing();

    const bool hasOneVersion = family->maxVersions == 1 && shard.sweptVersion == shard.schemaVersion;
    Narrowing passing;
    if (hasOneVersion || (filter.newestOnly && selection_.maxTime == kNever)) {
      LEMON_ASSIGN_OR_RETURN(passing, planValues(filter, beside, column));
    }
    Plan exists = termPlan(column.key(0, TermKind::kExists));
    if (filter.needsColumn) return passing ? std::move(passing) : std::move(exists);
    if (!passing) return passing;
    Plan missing = {.kind = Plan::Kind::kAnd,
                    .include = {termPlan(PostingKeyBuilder(0).liveRows())},
                    .exclude = {exists}};
    return Plan{.kind = Plan::Kind::kOr, .include = {*std::move(passing), std::move(missing)}};
  }

  absl::StatusOr<Narrowing> planValues(const Filter& filter, std::span<const Filter> beside,
                                       const IndexedColumn& column) {
    const Comparison& comparison = filter.comparison;
    const IndexRule& rule = *column.rule;
    if (comparison.type() == Comparison::Type::kBinary && comparison.op() == Comparison::Operator::kEqual)
      return planEqual(comparison.operand(), column);
    if (rule.extractor != Extractor::kValue || rule.foldCase || !spend(1 + beside.size() / 16))
      return Narrowing();
    // Two bounds may leave few values, where each alone leaves many.
    std::vector<KeyRange> ranges = dictionaryRanges(comparison);
    for (const Filter& other : beside) {
      if (other.kind == Kind::kSingleColumn && other.newestOnly && other.family == filter.family &&
          other.qualifier == filter.qualifier) {
        if (!spend(ranges.size())) return Narrowing();
        ranges = commonRanges(ranges, dictionaryRanges(other.comparison));
      }
    }
    return planFromDictionary(comparison, ranges, column);
  }

  // Whatever the rule, a cell with that value has the terms that the value gives.
  Plan planEqual(std::string_view value, const IndexedColumn& column) {
    constexpr size_t kEnoughTerms = 8;
    Plan all = {.kind = Plan::Kind::kAnd};
    for (const CellTerm& term : extractor_.extract(*column.rule, value)) {
      if (term.kind == TermKind::kValue && all.include.size() < kEnoughTerms)
        all.include.push_back(termPlan(column.key(0, term.kind, term.value)));
    }
    if (all.include.empty()) return termPlan(column.key(0, TermKind::kExists));
    return all.include.size() == 1 ? std::move(all.include[0]) : std::move(all);
  }

  // Each cell is one of the dictionary's values, unless it is an array.
  absl::StatusOr<Narrowing> planFromDictionary(const Comparison& comparison, std::span<const KeyRange> ranges,
                                               const IndexedColumn& column) {
    constexpr uint64_t kEffortOfPosting = 4;
    Plan any = {.kind = Plan::Kind::kOr};
    if (ranges.empty()) return any;
    absl::flat_hash_set<std::string> taken;
    const auto consider = [&](const ValueTerm& term) -> absl::StatusOr<bool> {
      const bool mayPass = term.isLong() || comparison.passes(term.abridged());
      if (mayPass && taken.emplace(term.abridged()).second) any.include.push_back(termPlan(term.key()));
      return spend(mayPass ? kEffortOfPosting : 1);
    };
    for (Segment segment = 0; segment < view_.index().segmentCount() && spend(1); ++segment)
      LEMON_RETURN_IF_ERROR(
          forEachValue(view_.index(), segment, column, {.ranges = ranges, .mayRepeat = true}, consider));
    if (hasRunOut_) return Narrowing();
    const auto mayHoldArrays = [](const KeyRange& range) {
      return range.start < "\\" && isBeforeEnd("[", range);
    };
    if (std::ranges::any_of(ranges, mayHoldArrays))
      any.include.push_back(termPlan(column.key(0, TermKind::kArray)));
    return any;
  }

  const ColumnSelection& selection_;
  const ShardView& view_;
  uint64_t effort_;
  bool hasRunOut_ = false;
  TermExtractor extractor_;
};

// A row with a cell that has expired may show an older version than the index has, or lack the column.
// False if there are more than `most` such rows.
absl::StatusOr<bool> addUnswept(const ShardView& view, int64_t now, uint64_t most, MatchSet& rows) {
  if (view.nextExpiry() > now) return true;
  const StoreReader& reader = view.index().reader;
  LEMON_ASSIGN_OR_RETURN(const std::vector<std::string> keys,
                         readDueKeys(reader, view.nextExpiry(), now, most + 1));
  if (keys.size() > most) return false;
  const auto add = [&](std::string_view, const RowHead& head, std::string_view) {
    if (head.isLive()) rows.add(head.id);
    return true;
  };
  LEMON_RETURN_IF_ERROR(EntityStore::getHeads(reader, std::vector<std::string_view>(keys.begin(), keys.end()),
                                              StoreReader::Caching::kFill, add));
  return true;
}

}  // namespace

absl::StatusOr<Candidates> findCandidates(const Filter& filter, const ColumnSelection& selection,
                                          const ShardView& view, int64_t now, uint64_t effort) {
  // It has to see the rows that fail.
  if (filter.has(Kind::kWhile)) return Candidates();
  CandidatePlanner planner(selection, view, effort);
  LEMON_ASSIGN_OR_RETURN(Narrowing plan, planner.plan(filter));
  if (!plan) return Candidates{.needsMoreEffort = planner.hasRunOut()};
  LEMON_ASSIGN_OR_RETURN(MatchSet rows,
                         MatchSet::of(withoutForeignIds(*std::move(plan), view.index()), view.index()));
  LEMON_ASSIGN_OR_RETURN(const bool isComplete, addUnswept(view, now, effort, rows));
  if (!isComplete) return Candidates{.needsMoreEffort = true};
  return Candidates{std::move(rows), planner.hasRunOut()};
}

}  // namespace lemon
