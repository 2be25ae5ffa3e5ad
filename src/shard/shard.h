#pragma once

#include <lemon/storage.pb.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "index/bitmap_index.h"
#include "shard/applier.h"
#include "shard/shard_resources.h"
#include "shard/shard_view.h"

namespace lemon {

// Entity regions and their index region in one store: the state that a log's entries add up to.
// It knows nothing of the log itself. Thread-safe.
class Shard {
 public:
  static absl::Status create(const std::string& folder, const wire::ShardDescriptor& descriptor,
                             const ShardResources& resources);
  // The shard is as it was at its last flush. The owner applies the entries after view()->position().
  static absl::StatusOr<std::unique_ptr<Shard>> open(const std::string& folder, ShardResources& resources);

  // Applies the next entries, publishes a view with them, and returns each one's outcome.
  std::vector<absl::Status> apply(std::span<const wire::LogEntry> entries);

  std::shared_ptr<const ShardView> view() const;
  wire::ShardDescriptor descriptor() const;

  // Why nothing can be applied any more. The last view stays right.
  absl::Status failure() const;

  // Returns the position up to which the log is no longer needed.
  absl::StatusOr<uint64_t> flush();
  // Merges what is flushed.
  absl::Status compact() { return store_->compact(closing_); }
  absl::StatusOr<uint64_t> verify() const { return view()->verify(closing_); }
  // Makes long calls give up.
  void beginClosing() { closing_ = true; }

  // What a flush would free.
  size_t memoryBytes() const { return memoryBytes_; }
  uint64_t diskBytes() const { return store_->diskBytes(); }

 private:
  Shard(std::unique_ptr<Store> store, const wire::ShardDescriptor& descriptor, ShardResources& resources);

  // Both need applyMutex_.
  void publish();
  void fail(const absl::Status& status);

  ShardResources& resources_;
  const std::unique_ptr<Store> store_;
  std::atomic<bool> closing_ = false;
  std::atomic<size_t> memoryBytes_ = 0;

  // Lock order: flushMutex_, applyMutex_, viewMutex_.
  std::mutex flushMutex_;
  mutable std::mutex applyMutex_;  // Guards the next four, less what their own contracts allow.
  BitmapIndex index_;
  EntityStore entities_;
  Applier applier_;
  uint64_t bytesFlushed_ = 0;

  mutable std::mutex viewMutex_;  // Guards the rest, which change only under applyMutex_ too.
  std::shared_ptr<const ShardView> view_;
  absl::Status failure_;
};

}  // namespace lemon
