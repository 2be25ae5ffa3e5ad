#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/ticker.h"
#include "replication/replica.h"

namespace lemon {

// Has a server's primaries drop the cells that have expired, and those that a changed schema no longer keeps.
// It does so with logged writes, so the index and the other copies follow as with any other.
// It also logs the steps that build the index of new rules.
class Sweeper {
 public:
  // Runs until it is destroyed.
  explicit Sweeper(std::function<std::vector<std::shared_ptr<Replica>>()> replicas);
  ~Sweeper();

 private:
  // A shard's write that is on its way, and how far its rows follow a version of the schema.
  struct Progress {
    Replica::Outcome outcome;
    uint64_t schemaVersion = 0;
    std::optional<std::string> nextKey;  // Of the rows that are left, if there are any.
    bool hasJustIndexed = false;         // Building an index takes turns with the rest.
  };

  // These return whether there is more to do at once.
  bool sweepAll();
  static bool sweep(Replica& replica, Progress& progress);
  static absl::StatusOr<std::optional<wire::LogEntry>> nextEntry(const ShardView& view, Progress& progress);

  const std::function<std::vector<std::shared_ptr<Replica>>()> replicas_;
  std::map<ShardId, Progress> shards_;
  std::atomic<bool> isStopping_ = false;
  Ticker ticker_;
};

}  // namespace lemon
