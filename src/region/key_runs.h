#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "region/region_observer.h"
#include "region/store.h"

// The map from row ID to row key, stored in runs of consecutive IDs.
namespace lemon {

inline constexpr size_t kKeysPerRun = 32;

// The key of each ID, or an empty one where its row is deleted. The IDs ascend.
absl::StatusOr<std::vector<std::string>> readKeys(const StoreReader& reader, std::span<const RowId> ids);

// Visits the rows' keys from ID `first` up to `end`, which are multiples of kKeysPerRun.
absl::Status scanKeys(const StoreReader& reader, RowId first, RowId end,
                      absl::FunctionRef<void(RowId, std::string_view key)> visit);

// Some thousand keys of the range, or all, in no order. Every row is about as likely to be among them.
absl::StatusOr<std::vector<std::string>> sampleKeys(const StoreReader& reader, RowId nextId,
                                                    const KeyRange& range);

// Removes the IDs whose keys lie outside the range, and reports them in ascending order.
absl::Status removeKeysOutside(Store& store, const KeyRange& range, absl::FunctionRef<void(RowId)> onRemoved);

// Gathers one batch's changes to the map.
class KeyRunWriter {
 public:
  // An empty key removes the ID. The key has to outlive the writer.
  void set(RowId id, std::string_view key) { runs_[id / kKeysPerRun][id % kKeysPerRun] = key; }

  absl::Status writeTo(Batch& batch, const StoreReader& reader) const;

 private:
  absl::flat_hash_map<uint64_t, std::array<std::optional<std::string_view>, kKeysPerRun>> runs_;
};

}  // namespace lemon
