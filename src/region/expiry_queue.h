#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/packed_row.h"
#include "region/store.h"

// For each row, or piece of a wide one, with a cell that expires: the earliest such time, and a mutation that
// drops what has expired there.
namespace lemon {

// Changes the queue as part of a batch.
class ExpiryWriter {
 public:
  // `earliest` is kept no later than any entry that is added.
  ExpiryWriter(Batch& batch, int64_t& earliest) : batch_(batch), earliest_(earliest) {}

  // `piece` is the key of the piece, and empty for a row that is not wide. `column` is one that it holds.
  // Neither does anything with kNever.
  void add(int64_t expiry, std::string_view key, std::string_view piece = {}, Cell column = {});
  void remove(int64_t expiry, std::string_view key, std::string_view piece = {});

 private:
  Batch& batch_;
  int64_t& earliest_;
};

// `from` is no later than the first entry. Starting there saves passing over the deleted ones before it.
absl::StatusOr<int64_t> findEarliestExpiry(const StoreReader& reader, int64_t from);
// A batch of the mutations of the first entries that are due, of a size that applies quickly.
absl::StatusOr<std::string> readDueMutations(const StoreReader& reader, int64_t from, int64_t now);
// The keys of the rows of at most so many such entries.
absl::StatusOr<std::vector<std::string>> readDueKeys(const StoreReader& reader, int64_t from, int64_t now,
                                                     size_t most);

absl::Status removeExpiriesOutside(Store& store, const KeyRange& range);

}  // namespace lemon
