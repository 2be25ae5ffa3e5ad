#pragma once

#include <string>
#include <vector>

#include "index/bitmap_index.h"

// A child of a split starts with its parent's postings. The IDs of its sibling's rows are foreign there: they
// leave the live rows at once, which then mask every result, and the other postings later.
namespace lemon {

// Takes IDs out of the live rows of a store that no index has open.
class ForeignIdWriter {
 public:
  explicit ForeignIdWriter(Batch& batch) : batch_(batch) {}

  // The IDs ascend.
  void add(RowId id);
  // Also marks the store as having foreign IDs.
  void finish();

 private:
  void writeSegment();

  Batch& batch_;
  Segment segment_ = 0;
  std::vector<Change> removals_;
};

// Adds to `batch` the removal of all but live rows from some postings, from key `from` on. IDs are never
// reused, so that stays right whatever is written after the view. Returns the key to go on from, or none.
absl::StatusOr<std::optional<std::string>> purgePostings(const IndexView& view, const std::string& from,
                                                         Batch& batch);

// Says that all postings are purged.
void unmarkForeignIds(Batch& batch);

}  // namespace lemon
