#include "index/search.h"

#include <algorithm>

#include "base/budget.h"
#include "index/evaluator.h"
#include "index/kernels.h"
#include "index/keys.h"
#include "index/row_source.h"

namespace lemon {
namespace {

std::string nameOf(const Plan& plan) {
  if (plan.kind == Plan::Kind::kTerm) return PostingKeyBuilder::describe(plan.key);
  if (plan.kind == Plan::Kind::kNumbers) return plan.numbers->describe();
  if (plan.kind == Plan::Kind::kSource) return plan.source->describe();
  return plan.kind == Plan::Kind::kAnd ? "AND" : plan.include.empty() ? "no rows" : "OR";
}

class Explainer {
 public:
  Explainer(const IndexView& view, ThreadPool& pool) : view_(view), pool_(pool) {}

  absl::Status add(const Plan& plan, uint64_t rows, std::string_view lead, size_t depth) {
    text += fmt::format("{:>12}  {:{}}{}{}\n", rows, "", 2 * depth, lead, nameOf(plan));
    LEMON_RETURN_IF_ERROR(addParts(plan.include, plan.kind == Plan::Kind::kAnd, "", depth + 1));
    return addParts(plan.exclude, false, "NOT ", depth + 1);
  }

  std::string text;

 private:
  absl::Status addParts(std::span<const Plan> parts, bool fewestFirst, std::string_view lead, size_t depth) {
    constexpr size_t kMostPartsShown = 20;
    const size_t shown = std::min({parts.size(), kMostPartsShown, linesLeft_});
    linesLeft_ -= shown;
    std::vector<std::pair<uint64_t, const Plan*>> counted;
    for (const Plan& part : parts.first(shown)) {
      LEMON_ASSIGN_OR_RETURN(const uint64_t rows, countRows(withoutForeignIds(part, view_), view_, pool_));
      counted.emplace_back(rows, &part);
    }
    std::ranges::stable_sort(counted, [&](const auto& a, const auto& b) {
      return fewestFirst ? a.first < b.first : a.first > b.first;
    });
    for (const auto& [rows, part] : counted) LEMON_RETURN_IF_ERROR(add(*part, rows, lead, depth));
    if (shown < parts.size())
      text += fmt::format("{:{}}and {} more\n", "", 14 + 2 * depth, parts.size() - shown);
    return absl::OkStatus();
  }

  const IndexView& view_;
  ThreadPool& pool_;
  size_t linesLeft_ = 100;
};

}  // namespace

absl::StatusOr<uint64_t> countRows(const Plan& plan, const IndexView& view, ThreadPool& pool) {
  std::atomic<uint64_t> total = 0;
  const auto countSegment = [&](size_t segment) -> absl::Status {
    LEMON_RETURN_IF_ERROR(Budget::check());
    LEMON_ASSIGN_OR_RETURN(const Step step, Step::bind(plan, view, segment));
    total += countMatches(step);
    return absl::OkStatus();
  };
  LEMON_RETURN_IF_ERROR(
      pool.forEach(view.segmentCount(), countSegment, isLargeCount(plan.terms, view.nextId)));
  return total.load();
}

absl::StatusOr<std::vector<RowId>> findRows(const Plan& plan, const IndexView& view, RowId first,
                                            uint64_t& skip, uint64_t limit) {
  std::vector<RowId> ids;
  std::vector<uint16_t> bits;
  Words rest;
  for (Segment segment = segmentOf(first); first < view.nextId && ids.size() < limit;
       first = idAt(++segment, 0)) {
    LEMON_RETURN_IF_ERROR(Budget::check());
    LEMON_ASSIGN_OR_RETURN(const Step step, Step::bind(plan, view, segment));
    evaluate(step, offsetOf(first) >> kBlockBits, [&](unsigned block, const Words& all, uint32_t count) {
      const RowId blockStart = idAt(segment, block << kBlockBits);
      const Words* matches = &all;
      if (first > blockStart) {
        const size_t passed = first - blockStart;
        rest = all;
        std::fill_n(rest.begin(), passed / 64, 0);
        rest[passed / 64] &= UINT64_MAX << (passed % 64);
        matches = &rest;
        count = countWords(rest);
      }
      const uint64_t skipped = std::min<uint64_t>(skip, count);
      skip -= skipped;
      if (skipped == count) return true;
      bits.resize(skipped + std::min(count - skipped, limit - ids.size()));
      listBits(*matches, bits.size(), bits.data());
      for (const uint16_t bit : std::span(bits).subspan(skipped)) ids.push_back(blockStart + bit);
      return ids.size() < limit;
    });
  }
  return ids;
}

absl::StatusOr<std::string> explainPlan(const Plan& plan, const IndexView& view, ThreadPool& pool) {
  Explainer explainer(view, pool);
  LEMON_ASSIGN_OR_RETURN(const uint64_t rows, countRows(plan, view, pool));
  LEMON_RETURN_IF_ERROR(explainer.add(plan, rows, "", 0));
  return explainer.text;
}

}  // namespace lemon
