#pragma once

#include <memory>
#include <vector>

#include "collect/segment_values.h"

namespace lemon {

// All live rows of one segment within a stretch of a field's order, about a 64th of them, sorted. A top-N
// then tests a few of them against its matches, and reads no value. Immutable.
class RankedRows {
 public:
  // Its stretch begins with `low`.
  static absl::StatusOr<std::shared_ptr<const RankedRows>> build(const FieldSource& source, Segment segment,
                                                                 const Ordering& ordering,
                                                                 const KeptValue& low);
  // A copy in which the ascending rows are as the source has them.
  absl::StatusOr<std::shared_ptr<const RankedRows>> patched(const FieldSource& source, Segment segment,
                                                            const Ordering& ordering,
                                                            std::span<const Offset> changed) const;

  const Stretch& stretch() const { return stretch_; }
  size_t memoryBytes() const;
  // Whether patches have changed its size so much that it should be built again.
  bool isWorn() const;

  // Appends those of the rows that it has within the stretch. Their texts live as long as this.
  void find(const BlockRows& rows, const Stretch& stretch, std::vector<Found>& found) const;

 private:
  struct Block {
    explicit Block(std::span<const Found> sorted);

    std::vector<uint16_t> bits;
    std::vector<KeptValue> values;
    size_t bytes = 0;
  };

  size_t count() const;

  Stretch stretch_;
  size_t builtCount_ = 0;
  std::array<std::shared_ptr<const Block>, kBlocksPerSegment> blocks_;
};

// Finds the rows of one segment within a stretch of a field's order. It keeps RankedRows in the cache for the
// start of the order and for where pages are being read, once they would have paid for themselves. So reading
// a whole order page by page scans a segment a bounded number of times.
class OrderScanner {
 public:
  // Gets some rows of a block, and may shorten the stretch.
  using Sink = absl::FunctionRef<absl::Status(RowId blockStart, std::span<const Found>, Stretch&)>;

  OrderScanner(const FieldSource& source, const Ordering& ordering) : source_(source), ordering_(ordering) {}

  absl::Status scan(const SegmentRows& rows, Stretch stretch, bool usesCache, Sink sink);

 private:
  char kindOf(bool isOfStart) const;
  // Null if the cache has none that holds `low`.
  absl::StatusOr<std::shared_ptr<const RankedRows>> findRanked(Segment segment, bool isOfStart,
                                                               const KeptValue& low);
  absl::Status payRent(Segment segment, const KeptValue& low, uint64_t rows);

  const FieldSource& source_;
  const Ordering& ordering_;
  uint64_t rent_ = 0;
};

}  // namespace lemon
