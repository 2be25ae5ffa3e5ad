#include "index/key_order.h"

#include <algorithm>

#include "base/budget.h"
#include "index/dictionary.h"
#include "index/kernels.h"
#include "region/entity_store.h"
#include "region/key_runs.h"

namespace lemon {
namespace {

class KeyOrderSearch {
 public:
  KeyOrderSearch(const MatchSet& matches, const IndexView& view, const KeyOrder& order)
      : matches_(matches), view_(view), order_(order) {}

  // False if it gives up, after so many rows.
  absl::StatusOr<bool> walk(uint64_t rows) {
    constexpr uint64_t kRowsPerCheck = 4096;
    absl::Status status;
    const auto visit = [&](std::string_view key, const RowHead& head, std::string_view) {
      if (matches_.contains(head.id)) found_.push_back({std::string(key), head.id});
      if (--rows % kRowsPerCheck == 0) status.Update(Budget::check());
      return status.ok() && rows > 0 && !hasEnough();
    };
    for (size_t i = 0; i < order_.ranges.size() && rows > 0 && !hasEnough(); ++i) {
      const KeyRange& range = order_.ranges[order_.reversed ? order_.ranges.size() - 1 - i : i];
      LEMON_RETURN_IF_ERROR(EntityStore::scanHeads(view_.reader, range, StoreReader::Caching::kFill, visit,
                                                   static_cast<StoreReader::Direction>(order_.reversed)));
      LEMON_RETURN_IF_ERROR(status);
    }
    return rows > 0 || hasEnough();
  }

  absl::Status sort() {
    found_.clear();
    LEMON_RETURN_IF_ERROR(matches_.forEachBlock([&](std::span<const RowId> ids) { return offerAll(ids); }));
    keepFirst();
    std::ranges::sort(found_, [&](const KeyedId& a, const KeyedId& b) { return isBefore(a.key, b.key); });
    return absl::OkStatus();
  }

  std::vector<KeyedId> take() { return std::move(found_); }

 private:
  bool hasEnough() const { return found_.size() >= std::min(order_.limit, matches_.count()); }
  bool isBefore(const std::string& a, const std::string& b) const { return order_.reversed ? b < a : a < b; }

  bool isWanted(const std::string& key) const {
    return !key.empty() && (cutOff_.empty() || isBefore(key, cutOff_)) && contains(order_.ranges, key);
  }

  absl::Status offerAll(std::span<const RowId> ids) {
    constexpr size_t kKeysAtOnce = 1024;
    for (size_t first = 0; first < ids.size(); first += kKeysAtOnce) {
      LEMON_RETURN_IF_ERROR(Budget::check());
      LEMON_ASSIGN_OR_RETURN(
          std::vector<std::string> keys,
          readKeys(view_.reader, ids.subspan(first, std::min(kKeysAtOnce, ids.size() - first))));
      for (size_t i = 0; i < keys.size(); ++i) {
        if (isWanted(keys[i])) found_.push_back({std::move(keys[i]), ids[first + i]});
      }
      if (found_.size() / 2 > order_.limit) keepFirst();
    }
    return absl::OkStatus();
  }

  void keepFirst() {
    if (found_.size() <= order_.limit) return;
    const auto end = found_.begin() + static_cast<ptrdiff_t>(order_.limit);
    std::ranges::nth_element(found_, end,
                             [&](const KeyedId& a, const KeyedId& b) { return isBefore(a.key, b.key); });
    cutOff_ = std::move(end->key);
    found_.erase(end, found_.end());
  }

  const MatchSet& matches_;
  const IndexView& view_;
  const KeyOrder& order_;
  std::vector<KeyedId> found_;
  std::string cutOff_;  // If set, enough keys are known that come before it.
};

// How many rows to walk before sorting instead.
uint64_t rowsToWalk(uint64_t matches, RowId nextId, uint64_t rowCount, const KeyOrder& order) {
  // In the time that one row takes to walk over.
  const uint64_t sortCost = 2 * std::min(matches, nextId / kKeysPerRun + 1) + matches / 16;
  const double expectedWalk = static_cast<double>(std::min(order.limit, matches)) *
                              static_cast<double>(rowCount) / static_cast<double>(matches);
  if (expectedWalk < static_cast<double>(sortCost)) return 3 * sortCost;
  // The ranges may hold only a few rows.
  return sortCost / 8;
}

}  // namespace

absl::StatusOr<MatchSet> MatchSet::of(const Plan& plan, const IndexView& view) {
  return of([&](Segment segment) { return Step::bind(plan, view, segment); }, view);
}

absl::StatusOr<MatchSet> MatchSet::of(Binder bind, const IndexView& view) {
  MatchSet set;
  for (Segment segment = 0; segment < view.segmentCount(); ++segment) {
    LEMON_RETURN_IF_ERROR(Budget::check());
    LEMON_ASSIGN_OR_RETURN(const Step step, bind(segment));
    evaluate(step, 0, [&](unsigned block, const Words& matches, uint32_t count) {
      set.wordsOf(size_t{segment} * kBlocksPerSegment + block) = matches;
      set.count_ += count;
      return true;
    });
  }
  return set;
}

Words& MatchSet::wordsOf(size_t block) {
  if (block >= blocks_.size()) blocks_.resize(block + 1);
  if (blocks_[block] == nullptr) blocks_[block] = std::make_unique<Words>();
  return *blocks_[block];
}

void MatchSet::add(RowId id) {
  if (!contains(id)) ++count_;
  wordsOf(id >> kBlockBits).set(id);
}

absl::Status MatchSet::forEachBlock(absl::FunctionRef<absl::Status(std::span<const RowId>)> visit) const {
  std::vector<uint16_t> bits;
  std::vector<RowId> ids;
  for (size_t block = 0; block < blocks_.size(); ++block) {
    if (blocks_[block] == nullptr) continue;
    bits.resize(countWords(*blocks_[block]));
    listBits(*blocks_[block], bits.size(), bits.data());
    ids.clear();
    for (const uint16_t bit : bits) ids.push_back(block << kBlockBits | bit);
    LEMON_RETURN_IF_ERROR(visit(ids));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<KeyedId>> firstInKeyOrder(const MatchSet& matches, const IndexView& view,
                                                     uint64_t rowCount, const KeyOrder& order) {
  if (matches.count() == 0 || order.limit == 0) return std::vector<KeyedId>();
  KeyOrderSearch search(matches, view, order);
  LEMON_ASSIGN_OR_RETURN(const bool isDone,
                         search.walk(rowsToWalk(matches.count(), view.nextId, rowCount, order)));
  if (!isDone) LEMON_RETURN_IF_ERROR(search.sort());
  return search.take();
}

}  // namespace lemon
