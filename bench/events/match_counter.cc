#include "events/match_counter.h"

namespace lemon::events {

MatchCounter::MatchCounter(std::vector<Conjunction> queries, size_t brokenDown)
    : queries_(std::move(queries)),
      counts_(queries_.size()),
      breakdowns_(std::min(brokenDown, queries_.size()),
                  std::vector<uint64_t>(fields()[kBreakdownField].values.size())) {
  for (const Field& field : fields()) slots_.emplace_back(field.values.size());
  uint32_t slots = 1;
  for (uint32_t& slot : slots_[kBreakdownField]) slot = slots++;
  for (const Conjunction& query : queries_) {
    for (const Group& group : query) {
      for (const uint32_t value : group.values) {
        if (uint32_t& slot = slots_[group.field][value]; slot == 0) slot = slots++;
      }
    }
  }
  rowsBySlot_.resize(slots);
}

void MatchCounter::add(const Row& row) {
  for (const Cell& cell : row.cells) rowsBySlot_[slots_[cell.field][cell.value]].set(rowsInBlock_);
  if (++rowsInBlock_ == Block().size()) countBlock();
}

const std::vector<uint64_t>& MatchCounter::counts() {
  countBlock();
  return counts_;
}

const std::vector<std::vector<uint64_t>>& MatchCounter::breakdowns() {
  countBlock();
  return breakdowns_;
}

void MatchCounter::countBlock() {
  const Block present = ~(~Block() << rowsInBlock_);
  for (size_t i = 0; i < queries_.size(); ++i) {
    Block matches = present;
    for (const Group& group : queries_[i]) {
      Block any;
      for (const uint32_t value : group.values) any |= rowsBySlot_[slots_[group.field][value]];
      matches &= group.negated ? ~any : any;
    }
    counts_[i] += matches.count();
    if (i >= breakdowns_.size() || matches.none()) continue;
    for (size_t value = 0; value < breakdowns_[i].size(); ++value) {
      breakdowns_[i][value] += (matches & rowsBySlot_[slots_[kBreakdownField][value]]).count();
    }
  }
  std::ranges::fill(rowsBySlot_, Block());
  rowsInBlock_ = 0;
}

}  // namespace lemon::events
