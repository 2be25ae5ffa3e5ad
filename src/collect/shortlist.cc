#include "collect/shortlist.h"

#include <algorithm>

namespace lemon {
namespace {

SortValue valueOf(const Candidate& candidate) { return candidate.value.view(); }

}  // namespace

absl::Status Shortlist::offer(size_t shard, RowId blockStart, std::span<const Found> rows) {
  for (const Found& row : rows) {
    if (!stretch_.isBelowHigh(row.value)) continue;
    candidates_.push_back({KeptValue(row.value), shard, blockStart + row.bit});
    textBytes_ += row.value.text.size();
    if (candidates_.size() >= pruneAt_) prune();
    LEMON_RETURN_IF_ERROR(memory_.resize(candidates_.capacity() * sizeof(Candidate) + textBytes_));
  }
  return absl::OkStatus();
}

void Shortlist::prune() {
  if (candidates_.size() < wanted_) return;
  const auto last = candidates_.begin() + static_cast<ptrdiff_t>(wanted_ - 1);
  std::ranges::nth_element(candidates_, last, {}, valueOf);
  stretch_.high = last->value;
  stretch_.includesHigh = true;
  const auto isOutside = [&](const Candidate& candidate) {
    return !stretch_.isBelowHigh(valueOf(candidate));
  };
  candidates_.erase(std::remove_if(last + 1, candidates_.end(), isOutside), candidates_.end());
  if (candidates_.size() > wanted_ + mostTies_) {
    stretch_.includesHigh = false;
    std::erase_if(candidates_, isOutside);
  }
  pruneAt_ = std::max(wanted_, candidates_.size() + candidates_.size() / 2 + 1);
  textBytes_ = 0;
  for (const Candidate& candidate : candidates_) textBytes_ += candidate.value.text.size();
}

std::vector<Candidate> Shortlist::finish() {
  prune();
  std::ranges::sort(candidates_, {}, valueOf);
  return std::move(candidates_);
}

}  // namespace lemon
