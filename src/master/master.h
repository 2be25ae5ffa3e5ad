#pragma once

#include <map>

#include "cluster/membership.h"
#include "master/administrator.h"
#include "master/splits.h"

namespace lemon {

struct MasterOptions {
  SplitSizes splitSizes;
  std::chrono::seconds rebuildAfter{
      60};  // How long a server may be dead before its copies are made elsewhere.
};

// The role that one coordinator wins by election: it fails shards over, finishes moves and creations, and
// begins splits. All that it acts on is in the metadata, so the next master goes on where it stopped.
class Master {
 public:
  Master(Cluster& cluster, const Presence& presence, const Router& router, Administrator& administrator,
         const MasterOptions& options)
      : cluster_(cluster),
        presence_(presence),
        router_(router),
        administrator_(administrator),
        options_(options) {}

  void start();
  // To be woken when the map changes.
  Ticker& listener() { return repairer_; }

 private:
  void repair();
  void forgetEmptyServers(const ClusterMap& map, const ServerStates& servers);
  void inspect();

  Cluster& cluster_;
  const Presence& presence_;
  const Router& router_;
  Administrator& administrator_;
  const MasterOptions options_;
  std::map<ServerId, Instant> deadSince_;  // The repairer's.
  std::set<uint64_t> unfinishedTables_;    // The inspector's.
  Ticker repairer_;                        // It asks no server, so one that hangs never delays a failover.
  Ticker inspector_;
};

}  // namespace lemon
