#include "model/row_editor.h"

#include <algorithm>

#include "base/short_bytes.h"

namespace lemon {
namespace {

// Walks unpacked cells as CellReader walks packed ones.
class SpanReader {
 public:
  explicit SpanReader(std::span<const Cell> cells) : cells_(cells) {}

  bool next() { return ++taken_ <= cells_.size(); }
  const Cell& cell() const { return cells_[taken_ - 1]; }

 private:
  std::span<const Cell> cells_;
  size_t taken_ = 0;
};

}  // namespace

void RowEditor::noteFamilyDelete(const Cell& edit) {
  std::optional<FamilyDeletes>& deletes = edit.family.empty() ? ofRow_ : ofFamily_;
  if (!deletes || deletes->family != edit.family) deletes.emplace().family = edit.family;
  if (edit.kind == CellKind::kDeleteFamily) {
    deletes->upTo = std::max(deletes->upTo, timeOf(edit));
  } else {
    deletes->versions.insert(timeOf(edit));
  }
}

inline bool RowEditor::isDeleted(const Cell& cell) const {
  return (ofRow_ && cell.family != kMarkerFamily && ofRow_->covers(cell)) ||
         (ofFamily_ && cell.family == ofFamily_->family && ofFamily_->covers(cell));
}

void RowEditor::deleteVersions(size_t first, const Cell& edit) {
  const auto newest = cells_.begin() + static_cast<ptrdiff_t>(first);
  const auto from =
      std::ranges::lower_bound(newest, cells_.end(), timeOf(edit), std::greater(), &Cell::timestamp);
  if (edit.kind == CellKind::kDeleteColumn) {
    cells_.erase(from, cells_.end());
  } else if (edit.timestamp == kServerTime) {
    if (newest != cells_.end()) cells_.erase(newest);
  } else if (from != cells_.end() && from->timestamp == edit.timestamp) {
    cells_.erase(from);
  }
}

// Puts have been added at the end. A version is pushed out even by one that has already expired.
inline void RowEditor::settle(size_t first, RowRetention& rules) {
  if (cells_.size() == first) return;
  const auto begin = cells_.begin() + static_cast<ptrdiff_t>(first);
  const size_t most = rules.of(*begin).maxVersions;
  if (cells_.size() == first + 1) [[likely]] {
    if (most == 0 || rules.hasExpired(*begin, now_)) cells_.pop_back();
    return;
  }
  std::reverse(begin, cells_.end());
  if (!std::ranges::is_sorted(begin, cells_.end(), std::greater(), &Cell::timestamp))
    std::ranges::stable_sort(begin, cells_.end(), std::greater(), &Cell::timestamp);
  const size_t distinct = std::ranges::unique(begin, cells_.end(), {}, &Cell::timestamp).begin() - begin;
  const auto end = begin + static_cast<ptrdiff_t>(std::min(distinct, most));
  cells_.erase(std::remove_if(begin, end, [&](const Cell& cell) { return rules.hasExpired(cell, now_); }),
               cells_.end());
}

template <typename Reader>
void RowEditor::merge(Reader& stored, const PackedMutation& mutation) {
  constexpr size_t kUsualCells = 32;
  cells_.clear();
  cells_.reserve(kUsualCells);
  changes_.clear();
  ofRow_.reset();
  ofFamily_.reset();
  if (mutation.deletesRow) ofRow_.emplace().upTo = kEndOfTime;
  RowRetention rules(retention_);
  CellReader edits(mutation.cells);
  bool hasStored = stored.next();
  bool hasEdit = edits.next();

  while (hasStored || hasEdit) {
    const int order = !hasEdit ? -1 : !hasStored ? 1 : compareColumns(stored.cell(), edits.cell());
    if (order > 0 && edits.cell().isOfWholeFamily()) {
      noteFamilyDelete(edits.cell());
      hasEdit = edits.next();
      continue;
    }
    const Cell& column = order <= 0 ? stored.cell() : edits.cell();
    CellChange change = {column.family, column.qualifier};
    const auto isSameColumn = [&](const Cell& cell) {
      return isSameBytes(cell.qualifier, change.qualifier) && cell.family == change.family &&
             !cell.isOfWholeFamily();
    };
    const size_t first = cells_.size();
    const bool settles = order >= 0 || mutation.tidies();

    if (order <= 0) change.before = stored.cell().value;
    for (bool isMore = order <= 0; isMore; isMore = hasStored && isSameColumn(stored.cell())) {
      const Cell& cell = stored.cell();
      if (!isDeleted(cell) && !(settles && rules.hasExpired(cell, now_))) cells_.push_back(cell);
      hasStored = stored.next();
    }
    bool isSettled = true;
    for (bool isMore = order >= 0; isMore; isMore = hasEdit && isSameColumn(edits.cell())) {
      const Cell& edit = edits.cell();
      if (edit.kind == CellKind::kValue) {
        cells_.emplace_back(edit).timestamp = timeOf(edit);
        hasPutTimeToLive_ |= edit.timeToLive != 0;
        isSettled = false;
      } else if (edit.kind != CellKind::kExpire) {
        if (!std::exchange(isSettled, true)) settle(first, rules);
        deleteVersions(first, edit);
      }
      hasEdit = edits.next();
    }
    if (settles) settle(first, rules);

    if (cells_.size() > first) change.after = cells_[first].value;
    const bool isUntouched = change.before && change.after && isSameView(*change.before, *change.after);
    if (!isUntouched && change.before != change.after) changes_.push_back(change);
  }
  cellCount_ = cells_.size();
}

// A load's mutations are the rows that they make, but for the timestamp. False for any other.
inline bool RowEditor::adopt(std::string_view puts, std::string& out) {
  ByteReader bytes(puts);
  const auto timestamp = static_cast<int64_t>(bytes.varint());
  const Cell stamp = {.timestamp = timeOf({.timestamp = timestamp})};
  cells_.clear();
  changes_.clear();
  std::string_view family;
  std::string_view qualifier;
  for (CellReader reader(puts); reader.next();) {
    const Cell& cell = reader.cell();
    if (cell.kind != CellKind::kValue || cell.timestamp != timestamp || cell.timeToLive != 0) return false;
    if (!isSameView(cell.family, family)) {
      const Retention::Rule rule = retention_.ruleOf({cell.family, cell.qualifier});
      if (cell.family == family || cell.family == kMarkerFamily || rule.maxVersions == 0 ||
          rule.expiryOf(stamp) <= now_)
        return false;
      family = cell.family;
    } else if (equalBytes(cell.qualifier, qualifier)) {
      return false;
    }
    qualifier = cell.qualifier;
    changes_.emplace_back(family, qualifier, std::nullopt, cell.value);
  }
  cellCount_ = changes_.size();
  if (cellCount_ == 0) return false;
  appendVarint(out, stamp.timestamp);
  out += bytes.rest();
  return true;
}

// Every write runs this, and it is faster with the readers inlined.
[[gnu::flatten]] bool RowEditor::apply(std::string_view row, const PackedMutation& mutation,
                                       std::string& out) {
  if (row.empty() && adopt(mutation.cells, out)) return true;
  CellReader stored(row);
  merge(stored, mutation);
  packRow(cells_, out);
  return stored.ok();
}

void RowEditor::apply(std::span<const Cell> cells, const PackedMutation& mutation) {
  SpanReader stored(cells);
  merge(stored, mutation);
}

}  // namespace lemon
