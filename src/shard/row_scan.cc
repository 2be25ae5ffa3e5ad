#include "filter/filter_run.h"
#include "filter/key_bounds.h"
#include "filter/parser.h"
#include "model/layout.h"
#include "model/selection.h"
#include "shard/filter_candidates.h"
#include "shard/shard_view.h"

// A view's gets and scans.
namespace lemon {
namespace {

using Caching = StoreReader::Caching;
using Direction = StoreReader::Direction;

// Makes of stored rows what a read returns.
class RowSieve {
 public:
  RowSieve(const ColumnSelection& selection, const ShardView& view)
      : now_(view.now()), projector_(selection, view.identity()->retention, now_) {}

  absl::Status setFilter(const std::string& text, Direction direction) {
    if (text.empty()) return absl::OkStatus();
    LEMON_ASSIGN_OR_RETURN(filter_, parseFilter(text));
    run_.emplace(*filter_, direction == Direction::kReverse);
    return absl::OkStatus();
  }

  int64_t now() const { return now_; }
  // Both are null without a filter.
  const Filter* filter() const { return filter_ ? &*filter_ : nullptr; }
  FilterRun* run() { return run_ ? &*run_ : nullptr; }

  // A filter may cost any time, and a call has to end soon however few rows pass. Never before the first row.
  bool hasTakenLong() {
    constexpr uint64_t kTestsPerCheck = 64;
    if (tests_ < kTestsPerCheck) return false;
    tests_ = 0;
    return std::chrono::steady_clock::now() - start_ > std::chrono::seconds(1);
  }

  // As Projector::project().
  std::optional<std::string_view> sift(const StoredRow& row) {
    if (!run_) return projector_.project(row);
    tests_ += run_->size();
    // Then the stored bytes may do, without being packed again.
    const bool isAllVisible = row.isPlain && row.expiry > now_ && projector_.keepsEverything();
    if (isAllVisible && run_->isSimpleTest())
      return run_->keepsRow(row.key, row.row) ? projector_.project(row) : std::nullopt;
    if (run_->dropsKey(row.key)) return std::nullopt;
    std::vector<Cell>& cells = projector_.select(row);
    const size_t selected = cells.size();
    run_->apply(row.key, cells);
    if (isAllVisible && cells.size() == selected && !run_->changesValues()) return projector_.project(row);
    return projector_.pack(cells);
  }

 private:
  const int64_t now_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  uint64_t tests_ = 0;  // Since the clock was last read.
  Projector projector_;
  std::optional<Filter> filter_;
  std::optional<FilterRun> run_;
};

// One call of a scan. It reads row after row while that finds enough, and then turns to the index, so that a
// filter that most rows pass costs no more than it would without one.
class PageScan {
 public:
  PageScan(const ShardView& view, const ColumnSelection& selection, RowSieve& sieve, uint64_t limit,
           Direction direction, RowList& rows)
      : view_(view),
        selection_(selection),
        sieve_(sieve),
        limit_(limit),
        direction_(direction),
        rows_(rows) {}

  absl::StatusOr<std::optional<std::string>> run(const KeyRange& range) {
    const Filter* filter = sieve_.filter();
    ranges_ = filter != nullptr ? rangesToRead(*filter, range, isReversed()) : std::vector{range};
    uint64_t patience =
        filter != nullptr && filter->has(Filter::Kind::kSingleColumn) ? kFirstPatience : UINT64_MAX;
    while (true) {
      LEMON_RETURN_IF_ERROR(walk(patience));
      if (isOver_) break;
      // The effort grows with the rows that were read in vain, so it never costs much more than they did.
      LEMON_ASSIGN_OR_RETURN(
          const Candidates candidates,
          findCandidates(*filter, selection_, view_, sieve_.now(), kFirstEffort + dropped_ / 4));
      if (candidates.rows && candidates.rows->count() <= view_.rowCount() / kRowsPerFetch) {
        LEMON_RETURN_IF_ERROR(fetch(*candidates.rows));
        break;
      }
      patience = candidates.needsMoreEffort ? 4 * dropped_ : UINT64_MAX;
    }
    return std::move(next_);
  }

 private:
  static constexpr uint64_t kFirstPatience = 64;
  static constexpr uint64_t kFirstEffort = 256;
  // Where more than one row in so many is wanted, finding each by its key saves nothing.
  static constexpr uint64_t kRowsPerFetch = 16;

  bool isReversed() const { return direction_ == Direction::kReverse; }

  // Returns whether to go on.
  bool offer(const StoredRow& row) {
    // However few rows pass, a call ends soon.
    constexpr size_t kMostBytesRead = 256 << 20;
    const FilterRun* run = sieve_.run();
    if (rows_.count >= limit_ || rows_.isFull() || bytesRead_ > kMostBytesRead || sieve_.hasTakenLong()) {
      next_ = row.key;
      if (isReversed()) next_->push_back('\0');
      isOver_ = true;
      return false;
    }
    bytesRead_ += row.key.size() + row.row.size();
    if (const std::optional<std::string_view> cells = sieve_.sift(row)) {
      rows_.add({row.key, *cells});
    } else {
      ++dropped_;
    }
    isOver_ = run != nullptr && run->isFinished();
    return !isOver_;
  }

  // Takes the keys up to this one out of ranges_.
  void moveBeyond(const std::string& key) {
    const KeyRange rest = isReversed() ? KeyRange{"", key} : KeyRange{key + '\0', ""};
    for (KeyRange& range : ranges_) range = intersect(range, rest);
    std::erase_if(ranges_, [](const KeyRange& range) { return !isBeforeEnd(range.start, range); });
  }

  // Stops early once it has dropped `patience` rows, and these are by far the most.
  absl::Status walk(uint64_t patience) {
    std::optional<std::string> gaveUpAt;
    const auto visit = [&](RowId, const StoredRow& row) {
      if (!offer(row)) return false;
      if (dropped_ >= patience && dropped_ > kRowsPerFetch * rows_.count) gaveUpAt = row.key;
      return !gaveUpAt;
    };
    for (size_t i = 0; i < ranges_.size() && !isOver_ && !gaveUpAt; ++i) {
      LEMON_RETURN_IF_ERROR(EntityStore::scan(view_.index().reader,
                                              ranges_[isReversed() ? ranges_.size() - 1 - i : i],
                                              Caching::kFill, visit, &selection_, direction_));
    }
    if (gaveUpAt) {
      moveBeyond(*gaveUpAt);
    } else {
      isOver_ = true;
    }
    return absl::OkStatus();
  }

  absl::Status fetch(const MatchSet& candidates) {
    constexpr uint64_t kMostKeysAtOnce = 8192;
    const auto visit = [&](RowId, const StoredRow& row) { return offer(row); };
    // One more than the page needs tells where the next begins.
    uint64_t wanted = std::min(limit_ - rows_.count, kMostKeysAtOnce) + 1;
    while (true) {
      LEMON_ASSIGN_OR_RETURN(
          const std::vector<KeyedId> found,
          firstInKeyOrder(candidates, view_.index(), view_.rowCount(), {ranges_, isReversed(), wanted}));
      std::vector<std::string_view> keys(found.size());
      std::ranges::transform(found, keys.begin(), &KeyedId::key);
      LEMON_RETURN_IF_ERROR(EntityStore::get(view_.index().reader, keys, Caching::kFill, visit, &selection_));
      if (isOver_ || found.size() < wanted) return absl::OkStatus();
      moveBeyond(found.back().key);
      wanted = std::min(4 * wanted, kMostKeysAtOnce);
    }
  }

  const ShardView& view_;
  const ColumnSelection& selection_;
  RowSieve& sieve_;
  const uint64_t limit_;
  const Direction direction_;
  RowList& rows_;

  std::vector<KeyRange> ranges_;  // That are left to read.
  size_t bytesRead_ = 0;
  uint64_t dropped_ = 0;
  bool isOver_ = false;
  std::optional<std::string> next_;
};

}  // namespace

absl::Status ShardView::get(std::span<const std::string_view> keys, const ColumnSelection& selection,
                            RowList& rows) const {
  RowSieve sieve(selection, *this);
  LEMON_RETURN_IF_ERROR(sieve.setFilter(selection.filter, Direction::kForward));
  const auto add = [&](RowId, const StoredRow& row) {
    if (sieve.run() != nullptr) sieve.run()->reset();
    const std::optional<std::string_view> cells = sieve.sift(row);
    rows.add(cells ? KeyedRow{row.key, *cells} : KeyedRow{});
    return !rows.isFull() && !sieve.hasTakenLong();
  };
  return EntityStore::get(index_.reader, keys, Caching::kFill, add, &selection);
}

absl::StatusOr<std::optional<std::string>> ShardView::scan(const KeyRange& range,
                                                           const ColumnSelection& selection, uint64_t limit,
                                                           RowList& rows, Direction direction,
                                                           std::string* filterState) const {
  RowSieve sieve(selection, *this);
  LEMON_RETURN_IF_ERROR(sieve.setFilter(selection.filter, direction));
  const bool hasState = sieve.run() != nullptr && filterState != nullptr;
  if (hasState) LEMON_RETURN_IF_ERROR(sieve.run()->restore(*filterState));
  auto next =
      PageScan(*this, selection, sieve, limit, direction, rows).run(intersect(range, identity_->range));
  if (hasState) *filterState = sieve.run()->save();
  return next;
}

}  // namespace lemon
