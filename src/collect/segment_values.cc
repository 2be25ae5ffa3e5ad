#include "collect/segment_values.h"

namespace lemon {

absl::Status SegmentValues::open(const FieldSource& source, const SegmentRows& rows, bool usesSlices) {
  source_ = &source;
  segment_ = rows.segment();
  sliced_ = usesSlices ? source.slicedColumn() : nullptr;
  if (sliced_ != nullptr) {
    LEMON_ASSIGN_OR_RETURN(unsliced_, source.index().posting(sliced_->key(segment_, TermKind::kHasUnsliced)));
  }
  LEMON_ASSIGN_OR_RETURN(column_, source.values(rows, unsliced_.get(), memory_));
  return absl::OkStatus();
}

absl::Status SegmentValues::read(const BlockRows& rows, BlockValues& out) {
  numbers_.clear();
  if (sliced_ != nullptr) {
    LEMON_ASSIGN_OR_RETURN(const NumberBlockPointer slices,
                           source_->index().numbers(*sliced_, segment_, rows.block));
    slices->read(&rows.words, numbers_);
  }
  out.values.clear();
  out.starts.assign(1, 0);
  auto number = numbers_.begin();
  column_->forEachRow(rows.block, rows.bits(), [&](uint16_t bit, ValueColumn::Code rowCode) {
    if (number != numbers_.end() && number->bit == bit) {
      out.values.push_back({Value::ofOrdinal(sliced_->rule->type, number++->ordinal), ValueColumn::kMissing});
    } else {
      column_->forEachValue(
          rowCode, [&](ValueColumn::Code code) { out.values.push_back({column_->entry(code).value, code}); });
    }
    out.starts.push_back(out.values.size());
  });
  return absl::OkStatus();
}

absl::Status SegmentValues::find(const BlockRows& rows, const Ordering& ordering, const Stretch& stretch,
                                 std::vector<Found>& found) {
  if (sliced_ == nullptr) {
    findInColumn(rows, ordering, stretch, found);
    return absl::OkStatus();
  }
  LEMON_ASSIGN_OR_RETURN(const NumberBlockPointer slices,
                         source_->index().numbers(*sliced_, segment_, rows.block));
  const FieldType type = sliced_->rule->type;
  Words some;
  if (const auto [low, high] = ordering.ordinalsIn(stretch, type);
      low <= high && low <= slices->most() && high >= slices->least()) {
    slices->select(&rows.words, low, high, some);
    numbers_.clear();
    slices->read(&some, numbers_);
    for (const RowNumber& row : numbers_)
      found.push_back({ordering.of(Value::ofOrdinal(type, row.ordinal), {}), row.bit});
  }
  if (unsliced_->count(rows.block) != 0 || stretch.contains(ordering.missing())) {
    slices->select(&rows.words, 0, UINT64_MAX, some);
    const uint32_t count = andNotWords(rows.words, some, some);
    findInColumn({rows.block, some, count}, ordering, stretch, found);
  }
  return absl::OkStatus();
}

void SegmentValues::findInColumn(const BlockRows& rows, const Ordering& ordering, const Stretch& stretch,
                                 std::vector<Found>& found) const {
  const ValueColumn& column = *column_;
  column.forEachRow(rows.block, rows.bits(), [&](uint16_t bit, ValueColumn::Code rowCode) {
    SortValue first = ordering.missing();
    bool hasValue = false;
    column.forEachValue(rowCode, [&](ValueColumn::Code code) {
      const ValueColumn::Entry& entry = column.entry(code);
      const SortValue value =
          ordering.of(ordering.asBytes && !entry.isDeclared ? Value() : entry.value, column.text(code));
      if (!std::exchange(hasValue, true) || value < first) first = value;
    });
    if (stretch.contains(first)) found.push_back({first, bit});
  });
}

}  // namespace lemon
