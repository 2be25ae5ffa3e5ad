#include "collect/segment_values.h"

namespace lemon {
namespace {

using Code = ValueColumn::Code;

// Where a row with that code stands.
SortValue placeOf(const ValueColumn& column, Code rowCode, const Ordering& ordering) {
  SortValue first = ordering.missing();
  bool hasValue = false;
  column.forEachValue(rowCode, [&](Code code) {
    const ValueColumn::Entry& entry = column.entry(code);
    const SortValue value =
        ordering.of(ordering.asBytes && !entry.isDeclared ? Value() : entry.value, column.text(code));
    if (!std::exchange(hasValue, true) || value < first) first = value;
  });
  return first;
}

}  // namespace

absl::Status SegmentValues::open(const FieldSource& source, const SegmentRows& rows, bool needsCodes) {
  source_ = &source;
  segment_ = rows.segment();
  sliced_ = needsCodes ? nullptr : source.slicedColumn();
  if (sliced_ != nullptr) {
    LEMON_ASSIGN_OR_RETURN(unsliced_, source.index().posting(sliced_->key(segment_, TermKind::kHasUnsliced)));
  }
  LEMON_ASSIGN_OR_RETURN(column_, needsCodes ? source.values(rows, memory_)
                                             : source.indexedValues(rows, unsliced_.get(), memory_));
  return absl::OkStatus();
}

absl::Status SegmentValues::forEachPiece(const BlockRows& rows, PieceVisitor visit) const {
  constexpr size_t kRowsAtOnce = 1024;
  std::span<const uint16_t> bits = rows.bits();
  if (column_ != nullptr) return visit(*column_, bits);
  std::vector<RowId> ids;
  for (size_t taken = 0; !bits.empty(); bits = bits.subspan(taken)) {
    ids.clear();
    for (taken = 0; taken < bits.size() && ids.size() < kRowsAtOnce; ++taken) {
      const Offset row = rows.offset(bits[taken]);
      if (unsliced_ == nullptr || unsliced_->contains(row)) ids.push_back(idAt(segment_, row));
    }
    Reservation memory;
    LEMON_ASSIGN_OR_RETURN(const auto column, source_->rowValues(ids, memory));
    LEMON_RETURN_IF_ERROR(visit(*column, bits.first(taken)));
  }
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
  return forEachPiece(rows, [&](const ValueColumn& column, std::span<const uint16_t> bits) -> absl::Status {
    size_t values = out.values.size();
    column.forEachRow(rows.block, bits, [&](uint16_t, Code code) {
      values += column.entry(code).isList ? column.entry(code).size : 1;
    });
    LEMON_RETURN_IF_ERROR(forValues_.resize(std::max(values, out.values.capacity()) * sizeof(RowValue)));
    column.forEachRow(rows.block, bits, [&](uint16_t bit, Code rowCode) {
      if (number != numbers_.end() && number->bit == bit) {
        out.values.push_back(
            {Value::ofOrdinal(sliced_->rule->type, number++->ordinal), ValueColumn::kMissing});
      } else {
        column.forEachValue(rowCode,
                            [&](Code code) { out.values.push_back({column.entry(code).value, code}); });
      }
      out.starts.push_back(out.values.size());
    });
    return absl::OkStatus();
  });
}

absl::Status SegmentValues::find(const BlockRows& rows, const Ordering& ordering, const Stretch& stretch,
                                 Sink sink) {
  if (sliced_ == nullptr) return findInColumn(rows, ordering, stretch, sink);
  LEMON_ASSIGN_OR_RETURN(const NumberBlockPointer slices,
                         source_->index().numbers(*sliced_, segment_, rows.block));
  const FieldType type = sliced_->rule->type;
  Words some;
  if (const auto [low, high] = ordering.ordinalsIn(stretch, type);
      low <= high && low <= slices->most() && high >= slices->least()) {
    slices->select(&rows.words, low, high, some);
    numbers_.clear();
    slices->read(&some, numbers_);
    found_.clear();
    for (const RowNumber& row : numbers_)
      found_.push_back({ordering.of(Value::ofOrdinal(type, row.ordinal), {}), row.bit});
    if (!found_.empty()) LEMON_RETURN_IF_ERROR(sink(found_));
  }
  if (unsliced_->count(rows.block) == 0 && !stretch.contains(ordering.missing())) return absl::OkStatus();
  slices->select(&rows.words, 0, UINT64_MAX, some);
  const uint32_t count = andNotWords(rows.words, some, some);
  return findInColumn({rows.block, some, count}, ordering, stretch, sink);
}

absl::Status SegmentValues::findInColumn(const BlockRows& rows, const Ordering& ordering,
                                         const Stretch& stretch, Sink sink) {
  return forEachPiece(rows, [&](const ValueColumn& column, std::span<const uint16_t> bits) {
    found_.clear();
    column.forEachRow(rows.block, bits, [&](uint16_t bit, Code code) {
      if (const SortValue place = placeOf(column, code, ordering); stretch.contains(place))
        found_.push_back({place, bit});
    });
    return found_.empty() ? absl::OkStatus() : sink(found_);
  });
}

}  // namespace lemon
