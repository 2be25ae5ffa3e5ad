#pragma once

#include <absl/container/flat_hash_map.h>

#include <future>
#include <memory>
#include <mutex>
#include <string>

#include "replication/replica.h"

namespace lemon {

using ShardId = uint64_t;

// The shards that this process holds, each in a folder named by its ID. Thread-safe, but for one shard
// only one of create, open and drop may run at a time.
class RegionServer {
 public:
  // The folder exists.
  RegionServer(std::string folder, ShardResources& resources);
  // Waits for the writes that are on their way. It does not flush.
  ~RegionServer();

  // Creates and opens.
  absl::Status create(const wire::ShardDescriptor& descriptor);
  // A failure is kept, and find() reports it.
  absl::Status open(ShardId id);
  // Waits for the shard's users, and deletes whatever there is of it.
  absl::Status drop(ShardId id);

  // Hold the replica only for a request.
  absl::StatusOr<std::shared_ptr<Replica>> find(ShardId id) const;

  // Makes compactions and checks give up.
  void beginClosing();
  absl::Status flushAll();

  ThreadPool& workers() { return context_.resources.workers; }

 private:
  struct Hosted {
    absl::StatusOr<std::shared_ptr<Replica>> replica;
    std::future<void> destroyed;
  };

  std::string folderOf(ShardId id) const { return folder_ + "/" + std::to_string(id); }
  std::vector<std::shared_ptr<Replica>> replicas() const;
  void close(ShardId id);

  const std::string folder_;
  Flusher flusher_;
  ThreadPool writeThreads_;
  const ReplicaContext context_;
  mutable std::mutex mutex_;
  absl::flat_hash_map<ShardId, Hosted> shards_;  // Guarded by mutex_.
};

}  // namespace lemon
