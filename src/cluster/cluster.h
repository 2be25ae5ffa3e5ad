#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/ticker.h"
#include "cluster/cluster_map.h"

namespace lemon {

// A process's copy of the metadata, kept current, and the ways to change it. Requests use the copy, so they
// go on while the store is down. Thread-safe.
class Cluster {
 public:
  // Refuses, from then on, any metadata but that of cluster `id`.
  Cluster(MetadataStore& store, uint64_t id);
  ~Cluster() { stop(); }

  // The tickers are woken by each new map, until stop().
  void start(std::vector<Ticker*> listeners);
  void stop();

  // Never older than one that an earlier call gave. Call refresh() once first.
  std::shared_ptr<const ClusterMap> map() const;
  // Makes the map as new as this call.
  absl::Status refresh();

  // As ClusterMap::findTable(), but it refreshes before it gives up.
  absl::StatusOr<std::shared_ptr<const Table>> findTable(const std::string& name);

  // As updateRecord(), and then refreshes. NotFound if the table is gone, even if another has its name.
  absl::Status updateTable(const Table& table, absl::FunctionRef<absl::Status(wire::TableRecord&)> change);
  absl::Status removeTable(const Table& table);
  // Returns the first of so many consecutive new IDs.
  absl::StatusOr<ShardId> allocateShardIds(size_t count);

  uint64_t id() const { return id_; }
  MetadataStore& store() { return store_; }

 private:
  absl::StatusOr<std::shared_ptr<const ClusterMap>> read(const ClusterMap& old) const;

  MetadataStore& store_;
  const uint64_t id_;
  std::atomic<bool> isStale_ = true;
  std::atomic<uint64_t> refreshesBegun_ = 0;
  Ticker refresher_;

  // Lock order: refreshMutex_, mapMutex_.
  std::mutex refreshMutex_;  // Guards the next two.
  absl::Status lastRefresh_;
  std::vector<Ticker*> listeners_;
  mutable std::mutex mapMutex_;
  std::shared_ptr<const ClusterMap> map_ = std::make_shared<ClusterMap>();  // Guarded by mapMutex_.
};

// Reads the cluster's record, and refuses a newer format.
absl::StatusOr<wire::ClusterRecord> parseClusterRecord(const std::string& bytes);
inline constexpr uint32_t kClusterFormatVersion = 1;

}  // namespace lemon
