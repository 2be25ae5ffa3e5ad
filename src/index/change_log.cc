#include "index/change_log.h"

#include <algorithm>

#include "base/hash.h"

namespace lemon {

ChangeLog::Columns ChangeLog::columnsOf(std::string_view qualifier) {
  return Columns{1} << (hashBytes(qualifier) % 64);
}

void ChangeLog::note(const RowChange& change, uint64_t position) {
  if (!isWatched_.load(std::memory_order_relaxed)) {
    lastLost_.store(position, std::memory_order_release);
    return;
  }
  Columns columns = ~Columns{0};
  if (!change.isCreated && !change.isDeleted) {
    columns = 0;
    for (const CellChange& cell : change.cells) columns |= columnsOf(cell.qualifier);
  }
  const std::lock_guard lock(mutex_);
  entries_.push_back({position, change.id, columns});
  // Reading more rows than this costs more than reading the index again.
  highestId_ = std::max(highestId_, change.id);
  if (entries_.size() <= std::clamp<RowId>(highestId_ / 32, 1 << 10, 1 << 16)) return;
  lastLost_ = std::max(lastLost_.load(), entries_.front().position);
  entries_.pop_front();
}

std::optional<std::vector<Offset>> ChangeLog::changedRows(Segment segment, Columns columns, uint64_t one,
                                                          uint64_t other) const {
  std::vector<Offset> rows;
  if (one == other) return rows;
  const auto [earlier, later] = std::minmax(one, other);
  {
    const std::lock_guard lock(mutex_);
    if (lastLost_ > earlier) return std::nullopt;
    for (auto entry = std::ranges::upper_bound(entries_, earlier, {}, &Entry::position);
         entry != entries_.end() && entry->position <= later; ++entry) {
      if ((entry->columns & columns) != 0 && segmentOf(entry->id) == segment)
        rows.push_back(offsetOf(entry->id));
    }
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

}  // namespace lemon
