#pragma once

#include <string>

#include "replication/simulated_server.h"

namespace lemon {

struct ScheduleResult {
  std::string violation;  // Empty if every promise was kept.
  uint64_t acknowledgements = 0;
  uint64_t epochs = 0;
  uint64_t rebuilds = 0;
  bool lostAllCopies = false;  // The faults destroyed every in-sync copy, so the shard rightly stays down.
};

// Runs one shard's real peers and the master's real decisions under writes and random faults, and then
// without faults until the shard has recovered. With `traces` it prints what happens.
ScheduleResult runSchedule(uint64_t seed, Sabotage sabotage = Sabotage::kNone, bool traces = false);

}  // namespace lemon
