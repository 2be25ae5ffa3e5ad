#include "index/planner.h"

#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "index/keys.h"
#include "model/limits.h"

namespace lemon {
namespace {

// A plan, or all live rows but the plan's. Only the root needs the live rows.
struct SignedPlan {
  Plan plan;
  bool isNegated = false;
};

SignedPlan negated(SignedPlan plan) { return {std::move(plan.plan), !plan.isNegated}; }

Plan termPlan(std::string_view key) {
  return {.kind = Plan::Kind::kTerm, .key = std::string(key), .terms = 1};
}

void moveAll(std::vector<Plan>& from, std::vector<Plan>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

// Builds the intersection of signed plans. By De Morgan's laws it builds unions too.
class Conjunction {
 public:
  void add(SignedPlan part) {
    Plan& plan = part.plan;
    all_.terms += plan.terms;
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
    if (all_.include.size() + all_.exclude.size() == 1) {
      return {std::move((all_.include.empty() ? all_.exclude : all_.include)[0]), all_.include.empty()};
    }
    if (!all_.include.empty()) return {std::move(all_)};
    return {{.kind = Plan::Kind::kOr, .include = std::move(all_.exclude), .terms = all_.terms}, true};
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

absl::Status checkAnswerable(const Query& query, const IndexRule& rule) {
  if (rule.extractor == Extractor::kName && query.kind == Query::Kind::kEquals) {
    return invalidArgument(
        "the values of {0} cannot be queried: the table's rule for {1} indexes by name only; {0}:* can",
        toString(query.field), selectorOf(rule));
  }
  return checkIndexed(query.field, rule);
}

class Planner {
 public:
  Planner(const IndexView& view, std::vector<const FieldName*>& unknownFields)
      : view_(view), catalog_(view.index->catalog()), unknownFields_(unknownFields) {}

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
    LEMON_RETURN_IF_ERROR(resolve(query.field));
    terms_ += columns_.size();
    if (terms_ > kMaxPlanTerms) {
      return limitExceeded(
          "the query's fields stand for so many columns that it passes the limit of {} terms", kMaxPlanTerms);
    }
    Conjunction none;
    for (const ColumnName& column : columns_) {
      const IndexRule& rule = catalog_.rules().find(column.family, column.qualifier);
      LEMON_RETURN_IF_ERROR(checkAnswerable(query, rule));
      if (columns_.size() == 1) return SignedPlan{buildColumn(query, column, rule)};
      none.add({buildColumn(query, column, rule), true});
    }
    return negated(std::move(none).finish());
  }

  static Plan buildColumn(const Query& query, const ColumnName& column, const IndexRule& rule) {
    PostingKeyBuilder keys(0);
    keys.setColumn(column.family, column.qualifier);
    if (query.kind == Query::Kind::kEquals) {
      return termPlan(keys.term(TermKind::kValue, rule.foldCase ? foldCase(query.value) : query.value));
    }
    Plan exists = termPlan(keys.term(TermKind::kExists));
    if (query.kind == Query::Kind::kExists) return exists;
    return {Plan::Kind::kAnd, {}, {std::move(exists)}, {termPlan(keys.term(TermKind::kFalse))}, 2};
  }

  absl::Status resolve(const FieldName& field) {
    if (resolved_ != nullptr && *resolved_ == field) return absl::OkStatus();
    resolved_ = &field;
    LEMON_ASSIGN_OR_RETURN(columns_, catalog_.resolve(field, view_.reader, view_.position));
    if (columns_.empty() && reported_.insert(toString(field)).second) unknownFields_.push_back(&field);
    return absl::OkStatus();
  }

  const IndexView& view_;
  const FieldCatalog& catalog_;
  std::vector<const FieldName*>& unknownFields_;
  absl::flat_hash_set<std::string> reported_;
  size_t terms_ = 0;

  // The last field, since neighbouring terms often share one.
  const FieldName* resolved_ = nullptr;
  std::vector<ColumnName> columns_;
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
