#pragma once

#include <lemon/storage.pb.h>

#include <cstdint>

#include "region/entity_store.h"
#include "region/store.h"

namespace lemon {

// Where a shard stands in its log. It is stored with every entry's changes.
struct AppliedState {
  uint64_t position = 0;
  int64_t timestamp = 0;  // The latest given out, so that a clock that steps back never hides a write.
  RowCounters counters;
};

// Turns log entries into changes of a store. It is deterministic: the same entries give the same rows under
// the same IDs. For one thread at a time.
class Applier {
 public:
  // Writes what an empty shard holds.
  static absl::Status initialize(Store& store, const wire::ShardDescriptor& descriptor);
  // Refuses a store of a newer format.
  static absl::StatusOr<wire::ShardDescriptor> readDescriptor(const Store& store);

  Applier(Store& store, EntityStore& entities, wire::ShardDescriptor descriptor)
      : store_(store), entities_(entities), descriptor_(std::move(descriptor)) {}

  absl::Status loadState();

  // Applies the entry after the last. A refused entry changes nothing, and `outcome` says why.
  // After a failure of this call itself, nothing more may be applied.
  absl::Status apply(const wire::LogEntry& entry, absl::Status& outcome);

  // Forgets the writers that have been silent for so long that none of their requests can come again.
  absl::Status forgetOldWriters();

  const AppliedState& state() const { return state_; }
  const wire::ShardDescriptor& descriptor() const { return descriptor_; }
  // An estimate of what the store's memtables have taken since the shard opened.
  uint64_t bytesWritten() const { return bytesWritten_; }

 private:
  absl::Status applyWrite(const wire::LogEntry::Write& write, Batch& batch);

  Store& store_;
  EntityStore& entities_;
  wire::ShardDescriptor descriptor_;
  AppliedState state_;
  uint64_t bytesWritten_ = 0;
};

}  // namespace lemon
