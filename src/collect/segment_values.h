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
  ValueColumn::Code code;  // In SegmentValues::column(). kMissing for one that came from bit slices.
};

// The values of a block's rows, in the rows' order.
struct BlockValues {
  std::span<const RowValue> of(size_t row) const {
    return std::span(values).subspan(starts[row], starts[row + 1] - starts[row]);
  }

  std::vector<RowValue> values;
  std::vector<size_t> starts;
};

// Reads a field for some rows of one segment: from bit slices where it may, and otherwise from a column.
// For one thread at a time.
class SegmentValues {
 public:
  // The reads are of these rows. Without `usesSlices` every value has a code.
  absl::Status open(const FieldSource& source, const SegmentRows& rows, bool usesSlices);

  const ValueColumn& column() const { return *column_; }

  absl::Status read(const BlockRows& rows, BlockValues& out);

  // Appends the rows that stand within the stretch, in no order. Their texts live as long as this.
  absl::Status find(const BlockRows& rows, const Ordering& ordering, const Stretch& stretch,
                    std::vector<Found>& found);

 private:
  void findInColumn(const BlockRows& rows, const Ordering& ordering, const Stretch& stretch,
                    std::vector<Found>& found) const;

  const FieldSource* source_ = nullptr;
  Segment segment_ = 0;
  const IndexedColumn* sliced_ = nullptr;
  PostingPointer unsliced_;
  std::shared_ptr<const ValueColumn> column_;
  Reservation memory_;
  std::vector<RowNumber> numbers_;
};

}  // namespace lemon
