#pragma once

#include <atomic>
#include <string>

#include "cluster/cluster.h"
#include "master/placement.h"
#include "replication/shard_service.h"

namespace lemon {

// The changes that users ask for. Each is one write to the metadata, which the master and the region servers
// then carry out, so any coordinator can make it and none has to live to see it finished. The calls return
// once it is. Thread-safe.
class Administrator {
 public:
  Administrator(Cluster& cluster, const Router& router) : cluster_(cluster), router_(router) {}

  absl::Status createTable(const wire::CreateTableRequest& request);
  absl::Status addFamily(const wire::AddFamilyRequest& request);
  absl::Status dropTable(const std::string& name);
  absl::Status split(const wire::SplitRequest& request);
  absl::Status move(const wire::MoveRequest& request);
  absl::Status balance();
  absl::Status setReplicas(const wire::SetReplicasRequest& request);
  absl::Status drain(const wire::DrainRequest& request);

  // Makes a new table ready if all its copies exist, and removes it if they never will. False if it is too
  // early to say.
  absl::StatusOr<bool> finishCreating(const Table& table);

  // Waits, for some time, until each shard of the table, or of all, serves or is broken.
  void awaitService(const std::string* table, std::chrono::milliseconds patience);

  // Makes the calls stop waiting.
  void beginClosing() { isClosing_ = true; }

 private:
  absl::StatusOr<std::shared_ptr<const Table>> freshTable(const std::string& name);
  absl::Status waitUntil(absl::FunctionRef<absl::StatusOr<bool>(const ClusterMap&)> isDone);
  // Until the shards that `isWatched` picks are settled.
  absl::Status settle(absl::FunctionRef<bool(const ClusterMap::ShardEntry&)> isWatched);

  Cluster& cluster_;
  const Router& router_;
  std::atomic<bool> isClosing_ = false;
};

}  // namespace lemon
