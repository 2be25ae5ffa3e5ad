#include "index/planner.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "index/conditions.h"
#include "index/row_source.h"
#include "model/limits.h"

namespace lemon {
namespace {

// A plan, or all live rows but the plan's. Only the root needs the live rows.
struct SignedPlan {
  Plan plan;
  bool isNegated = false;
};

SignedPlan negated(SignedPlan plan) { return {std::move(plan.plan), !plan.isNegated}; }

void moveAll(std::vector<Plan>& from, std::vector<Plan>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

// Makes one of the sources in a union that have the same subject.
void joinSources(std::vector<Plan>& united) {
  absl::flat_hash_map<std::string, RowSource*> bySubject;
  absl::flat_hash_set<RowSource*> grown;
  for (Plan& part : united) {
    if (part.source == nullptr) continue;
    const auto [first, isFirst] = bySubject.try_emplace(part.source->subject(), part.source.get());
    if (isFirst) continue;
    first->second->absorb(*std::exchange(part.source, nullptr));
    grown.insert(first->second);
  }
  for (RowSource* source : grown) source->finish();
  std::erase_if(united,
                [](const Plan& part) { return part.kind == Plan::Kind::kSource && part.source == nullptr; });
}

// Builds the intersection of signed plans. By De Morgan's laws it builds unions too.
class Conjunction {
 public:
  void add(SignedPlan part) {
    Plan& plan = part.plan;
    all_.terms += plan.terms;
    all_.isCostly |= plan.isCostly;
    if (part.isNegated && plan.kind == Plan::Kind::kOr) {
      moveAll(plan.include, all_.exclude);
    } else if (!part.isNegated && plan.kind == Plan::Kind::kAnd) {
      moveAll(plan.include, all_.include);
      moveAll(plan.exclude, all_.exclude);
    } else {
      (part.isNegated ? all_.exclude : all_.include).push_back(std::move(plan));
    }
  }

  SignedPlan finish() && {
    if (all_.isCostly) {
      joinSources(all_.exclude);
      std::ranges::stable_sort(all_.include, {}, &Plan::isCostly);
    }
    if (all_.include.size() + all_.exclude.size() == 1) {
      return {std::move((all_.include.empty() ? all_.exclude : all_.include)[0]), all_.include.empty()};
    }
    if (!all_.include.empty()) return {std::move(all_)};
    return {{.kind = Plan::Kind::kOr,
             .include = std::move(all_.exclude),
             .terms = all_.terms,
             .isCostly = all_.isCostly},
            true};
  }

 private:
  Plan all_{.kind = Plan::Kind::kAnd};
};

Plan amongLiveRows(SignedPlan plan) {
  Conjunction conjunction;
  conjunction.add({termPlan(PostingKeyBuilder(0).liveRows())});
  conjunction.add(std::move(plan));
  return std::move(conjunction).finish().plan;
}

class Planner {
 public:
  Planner(const IndexView& view, std::vector<const FieldName*>& unknownFields)
      : view_(view), unknownFields_(unknownFields) {}

  absl::StatusOr<SignedPlan> build(const Query& query) {
    if (query.kind == Query::Kind::kAll) return SignedPlan{{}, true};
    if (query.children.empty()) return buildCondition(query);
    const bool isUnion = query.kind == Query::Kind::kOr;
    Conjunction conjunction;
    for (const Query& child : query.children) {
      LEMON_ASSIGN_OR_RETURN(SignedPlan part, build(child));
      conjunction.add(isUnion ? negated(std::move(part)) : std::move(part));
    }
    SignedPlan result = std::move(conjunction).finish();
    return query.kind == Query::Kind::kAnd ? std::move(result) : negated(std::move(result));
  }

 private:
  // A name that several columns share is a union of them.
  absl::StatusOr<SignedPlan> buildCondition(const Query& query) {
    if (query.kind == Query::Kind::kSegment) {
      return SignedPlan{
          termPlan(view_.column({std::string(kMarkerFamily), query.value}).key(0, TermKind::kExists))};
    }
    if (isRowKey(query.field)) {
      if (query.kind == Query::Kind::kExists || query.kind == Query::Kind::kIsTrue)
        return SignedPlan{{}, true};
      LEMON_ASSIGN_OR_RETURN(Plan plan, planKeyCondition(query));
      return SignedPlan{std::move(plan)};
    }
    LEMON_RETURN_IF_ERROR(resolve(query.field));
    terms_ += columns_.size();
    if (terms_ > kMaxPlanTerms) {
      return limitExceeded(
          "the query's fields stand for so many columns that it passes the limit of {} terms", kMaxPlanTerms);
    }
    Conjunction none;
    for (const IndexedColumn& column : columns_) {
      LEMON_ASSIGN_OR_RETURN(Plan plan, planCondition(query, column));
      if (columns_.size() == 1) return SignedPlan{std::move(plan)};
      none.add({std::move(plan), true});
    }
    return negated(std::move(none).finish());
  }

  absl::Status resolve(const FieldName& field) {
    if (resolved_ != nullptr && *resolved_ == field) return absl::OkStatus();
    resolved_ = &field;
    LEMON_ASSIGN_OR_RETURN(columns_, view_.columnsOf(field));
    if (columns_.empty() && reported_.insert(toString(field)).second) unknownFields_.push_back(&field);
    return absl::OkStatus();
  }

  const IndexView& view_;
  std::vector<const FieldName*>& unknownFields_;
  absl::flat_hash_set<std::string> reported_;
  size_t terms_ = 0;

  // The last field, since neighbouring terms often share one.
  const FieldName* resolved_ = nullptr;
  std::vector<IndexedColumn> columns_;
};

}  // namespace

absl::StatusOr<Plan> planQuery(const Query& query, const IndexView& view,
                               std::vector<const FieldName*>& unknownFields) {
  LEMON_ASSIGN_OR_RETURN(SignedPlan root, Planner(view, unknownFields).build(query));
  return root.isNegated ? amongLiveRows(std::move(root)) : withoutForeignIds(std::move(root.plan), view);
}

Plan withoutForeignIds(Plan plan, const IndexView& view) {
  return view.index->mayHaveForeignIds() ? amongLiveRows({std::move(plan)}) : std::move(plan);
}

}  // namespace lemon
