#pragma once

#include <atomic>

#include "cluster/cluster.h"

namespace lemon {

// Who a data folder is, and in which cluster.
struct Enrolment {
  ServerId server;
  uint64_t cluster;
};

// For a server that is its own cluster. It refuses a folder that has joined another.
absl::StatusOr<Enrolment> enrolStandalone(MetadataStore& own);

// Makes the cluster in `shared` if there is none, and joins it. The tables of a standalone folder come along,
// provided that the cluster never had one. A server without a folder has no `own` store.
// `forgetShards` is called before a folder with no tables joins, whose shard IDs the cluster will use anew.
absl::StatusOr<Enrolment> enrolInCluster(MetadataStore* own, MetadataStore& shared,
                                         absl::FunctionRef<absl::Status()> forgetShards);

// Keeps a process listed as live and, if it coordinates, stands it for master. Thread-safe.
class Presence {
 public:
  Presence(Cluster& cluster, ServerId self) : cluster_(cluster), self_(self) {}
  ~Presence() { stop(); }

  // Announces once before it returns.
  absl::Status start(wire::ServerRecord record);
  // Withdraws at once, so that nobody waits for the session to expire.
  void stop();

  // It may be out of date, so a master's every change is a versioned write.
  bool isMaster() const { return isMaster_; }

 private:
  absl::Status announce();

  Cluster& cluster_;
  const ServerId self_;
  wire::ServerRecord record_;
  std::atomic<bool> isMaster_ = false;
  std::atomic<bool> isStarted_ = false;
  Ticker ticker_;
};

}  // namespace lemon
