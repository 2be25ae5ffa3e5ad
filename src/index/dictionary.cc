#include "index/dictionary.h"

#include <algorithm>

#include "base/budget.h"
#include "base/sort_bytes.h"
#include "model/layout.h"
#include "region/entity_store.h"

namespace lemon {
namespace {

class ValueWalk {
 public:
  ValueWalk(const IndexView& view, Segment segment, const IndexedColumn& column, const ValueScan& scan,
            ValueVisitor visit)
      : view_(view), column_(column), scan_(scan), prefix_(column.key(segment, scan.kind)), visit_(visit) {}

  absl::Status run() {
    if (scan_.mayRepeat) {
      forEachRecent([&](std::string_view key) { return show(key, {}); });
    } else {
      forEachRecent([&](std::string_view key) {
        recent_.push_back(key);
        return true;
      });
      sortBytes(recent_);
      std::ranges::reverse(recent_);
      recent_.erase(std::ranges::unique(recent_).begin(), recent_.end());
    }
    if (scan_.ranges.empty()) LEMON_RETURN_IF_ERROR(walkStored({}));
    for (const KeyRange& range : scan_.ranges) LEMON_RETURN_IF_ERROR(walkStored(range));
    for (; !recent_.empty() && goesOn_; recent_.pop_back()) show(recent_.back(), {});
    return status_;
  }

 private:
  void forEachRecent(absl::FunctionRef<bool(std::string_view)> visit) const {
    for (const Memstore* memstore : {view_.frozen.get(), view_.active.get()}) {
      if (memstore == nullptr || !goesOn_) continue;
      memstore->forEachValueKey(prefix_, [&](std::string_view key) {
        const bool isWanted = scan_.ranges.empty() || contains(scan_.ranges, key.substr(prefix_.size()));
        return !isWanted || visit(key);
      });
    }
  }

  absl::Status walkStored(const KeyRange& range) {
    if (!goesOn_) return absl::OkStatus();
    const KeyRange keys = {prefix_ + range.start,
                           range.end.empty() ? prefixRange(prefix_).end : prefix_ + range.end};
    LEMON_RETURN_IF_ERROR(Budget::check());
    return view_.reader.scan(Space::kCoprocessor, keys, StoreReader::Caching::kFill,
                             [&](std::string_view key, std::string_view stored) {
                               for (; !recent_.empty() && recent_.back() <= key; recent_.pop_back()) {
                                 if (recent_.back() != key && !show(recent_.back(), {})) return false;
                               }
                               return show(key, stored);
                             });
  }

  bool show(std::string_view key, std::string_view stored) {
    constexpr size_t kTermsPerCheck = 1024;
    absl::StatusOr<bool> goesOn = visit_(ValueTerm(view_, column_, key, stored));
    status_ = goesOn.ok() && ++shown_ % kTermsPerCheck == 0 ? Budget::check() : goesOn.status();
    return goesOn_ = status_.ok() && *goesOn;
  }

  const IndexView& view_;
  const IndexedColumn& column_;
  const ValueScan& scan_;
  const std::string prefix_;
  const ValueVisitor visit_;
  std::vector<std::string_view> recent_;  // Descending.
  size_t shown_ = 0;
  bool goesOn_ = true;
  absl::Status status_;
};

}  // namespace

bool contains(std::span<const KeyRange> ascending, std::string_view key) {
  const auto after =
      std::ranges::upper_bound(ascending, key, std::less<std::string_view>(), &KeyRange::start);
  return after != ascending.begin() && isBeforeEnd(key, after[-1]);
}

absl::Status ValueTerm::offsets(std::vector<Offset>& ascending) const {
  ascending.clear();
  if (!stored_.empty()) {
    ByteReader reader(stored_);
    IdSet::readOffsets(reader, ascending);
    if (!reader.ok()) return dataLoss("a stored posting is damaged");
  }
  thread_local std::vector<Change> reused;
  std::vector<Change> changes = std::move(reused);
  changes.clear();
  view_.readChanges(key_, 0, changes);
  applyChanges(changes, ascending);
  constexpr size_t kMostChangesKept = 1024;
  if (changes.capacity() <= kMostChangesKept) reused = std::move(changes);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<std::string>> ValueTerm::value() const {
  std::optional<std::string> whole;
  if (!isLong()) return whole.emplace(abridged());
  std::vector<Offset> rows;
  LEMON_RETURN_IF_ERROR(offsets(rows));
  TermExtractor extractor;
  PostingKeyBuilder keys(0);
  const auto search = [&](RowId, const StoredRow& row) {
    forEachIndexedCell(row.row, [&](const Cell& cell) {
      if (cell.family != column_.family || cell.qualifier != column_.qualifier) return;
      for (const CellTerm& term : extractor.extract(*column_.rule, cell.value)) {
        if (term.value.starts_with(abridged().substr(0, kKeptBytes)) &&
            keys.term(term.kind, term.value).ends_with(abridged())) {
          whole = term.value;
        }
      }
    });
    return true;
  };
  const ColumnSelection wanted = {.columns = {{column_.family, column_.qualifier}}};
  for (size_t i = 0; i < rows.size() && !whole; ++i) {
    const RowId id = idAt(PostingKeyBuilder::segmentIn(key_), rows[i]);
    LEMON_RETURN_IF_ERROR(EntityStore::getByIds(view_.reader, {&id, 1}, search, &wanted));
  }
  return whole;
}

absl::Status forEachValue(const IndexView& view, Segment segment, const IndexedColumn& column,
                          const ValueScan& scan, ValueVisitor visit) {
  return ValueWalk(view, segment, column, scan, visit).run();
}

}  // namespace lemon
