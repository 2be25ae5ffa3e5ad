#pragma once

#include <map>
#include <mutex>

#include "cluster/cluster.h"

namespace lemon {

// Stores the changes that a server's primaries ask for, with one write for each table. A change is dropped
// if the placement has moved on, or the store is down: the primary asks again. Thread-safe.
class Proposer {
 public:
  explicit Proposer(Cluster& cluster);

  // See PeerHost::propose().
  void propose(ShardId shard, const wire::Placement& next);
  // Replaces a shard that has split with its children, if its placement is still `current`.
  void finishSplit(ShardId shard, const wire::Placement& current);

 private:
  struct Proposal {
    wire::Placement next;
    bool finishesSplit;
  };

  void add(ShardId shard, Proposal proposal);
  void storeAll();

  Cluster& cluster_;
  std::mutex mutex_;
  std::map<ShardId, Proposal> proposals_;  // Guarded by mutex_.
  Ticker ticker_;
};

}  // namespace lemon
