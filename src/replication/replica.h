#pragma once

#include <lemon/storage.pb.h>

#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "log/log.h"
#include "shard/flusher.h"
#include "shard/shard.h"

namespace lemon {

// What the replicas of a process share. It outlives them.
struct ReplicaContext {
  ShardResources& resources;
  Flusher& flusher;
  ThreadPool& writeThreads;
};

// One copy of a shard with its log, and the way of every write: logged and synced in groups, then applied,
// then acknowledged. The two stages overlap. Thread-safe.
class Replica : public Flushable, public std::enable_shared_from_this<Replica> {
 public:
  static absl::Status create(const std::string& folder, const wire::ShardDescriptor& descriptor,
                             const ShardResources& resources);
  // Replays what the log holds beyond the store.
  static absl::StatusOr<std::unique_ptr<Replica>> open(const std::string& folder,
                                                       const ReplicaContext& context);

  // Entries apply in the order of these calls. It waits only if memory for writes is full.
  std::future<absl::Status> submit(wire::LogEntry entry);

  Shard& shard() { return *shard_; }
  uint64_t diskBytes() const { return shard_->diskBytes() + log_->diskBytes(); }

  size_t memoryBytes() const override { return shard_->memoryBytes(); }
  // Flushes the shard and trims the log.
  absl::Status flush() override;

 private:
  // Entries that are on their way together.
  struct Group {
    std::vector<wire::LogEntry> entries;
    std::vector<std::promise<absl::Status>> outcomes;
  };

  Replica(const ReplicaContext& context, std::unique_ptr<Shard> shard, std::unique_ptr<Log> log)
      : context_(context), shard_(std::move(shard)), log_(std::move(log)) {}

  void post(void (Replica::*stage)());
  void logGroup();
  void applyGroup();

  const ReplicaContext context_;
  const std::unique_ptr<Shard> shard_;
  const std::unique_ptr<Log> log_;

  std::mutex mutex_;  // Guards the rest.
  Group unlogged_;
  std::deque<Group> logged_;
  bool isLogging_ = false;
  bool isApplying_ = false;
};

}  // namespace lemon
