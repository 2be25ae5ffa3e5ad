#pragma once

#include <vector>

#include "collect/field_source.h"
#include "collect/sort_value.h"

namespace lemon {

// A row of a block, and where it stands in an order.
struct Found {
  SortValue value;
  uint16_t bit;
};

// One of a row's values.
struct RowValue {
  Value value;
  ValueColumn::Code code;  // In SegmentValues::column(), if codes were asked for.
};

// The values of a block's rows, in the rows' order.
struct BlockValues {
  std::span<const RowValue> of(size_t row) const {
    return std::span(values).subspan(starts[row], starts[row + 1] - starts[row]);
  }

  std::vector<RowValue> values;
  std::vector<size_t> starts;
};

// Reads a field for some rows of one segment: from bit slices, from a column, or from the rows, a few at a
// time. For one thread at a time.
class SegmentValues {
 public:
  // What it is given is valid during the call.
  using Sink = absl::FunctionRef<absl::Status(std::span<const Found>)>;

  // The reads are of these rows. If it `needsCodes`, one column holds all their values.
  absl::Status open(const FieldSource& source, const SegmentRows& rows, bool needsCodes);

  const ValueColumn& column() const { return *column_; }

  absl::Status read(const BlockRows& rows, BlockValues& out);

  // Shows the rows that stand within the stretch, in no order. The sink may shorten the stretch.
  absl::Status find(const BlockRows& rows, const Ordering& ordering, const Stretch& stretch, Sink sink);

 private:
  using PieceVisitor = absl::FunctionRef<absl::Status(const ValueColumn&, std::span<const uint16_t> bits)>;

  // Shows the rows in ascending pieces, each with a column that has those of them that the slices lack.
  absl::Status forEachPiece(const BlockRows& rows, PieceVisitor visit) const;
  absl::Status findInColumn(const BlockRows& rows, const Ordering& ordering, const Stretch& stretch,
                            Sink sink);

  const FieldSource* source_ = nullptr;
  Segment segment_ = 0;
  const IndexedColumn* sliced_ = nullptr;
  PostingPointer unsliced_;
  std::shared_ptr<const ValueColumn> column_;  // Null where the rows are read.
  Reservation memory_;
  Reservation forValues_;
  std::vector<RowNumber> numbers_;
  std::vector<Found> found_;
};

}  // namespace lemon
