#pragma once

#include <memory>

#include "master/placement.h"
#include "replication/scheduler.h"

namespace lemon {

// The metadata store, with one table of one shard, and the master that works on it.
class SimulatedMetadata {
 public:
  struct Snapshot {
    wire::TableRecord table;
    uint64_t tableRevision = 0;
    ServerStates servers;

    const wire::Placement& placement() const { return table.shards(0).placement(); }
  };
  using Decision = std::function<void(wire::TableRecord& table, ServerStates& servers)>;

  // The servers are numbered from 1.
  SimulatedMetadata(Scheduler& scheduler, ServerId servers, uint32_t replicas);

  const std::shared_ptr<const Snapshot>& current() const { return current_; }
  const wire::Placement& placement() const { return current_->placement(); }
  // How long a request takes to arrive, or an answer.
  Duration delay();

  // These may be late or lost, and nobody hears of the outcome.
  void propose(const wire::Placement& next);
  void decide(const Decision& decision);

  // A server that stops calling this is reported dead, and later lost.
  void keepAlive(ServerId server);
  void reportDead(ServerId server);
  void setDraining(ServerId server, bool isDraining);

  Spell outage;
  Spell slowness;
  Spell masterAbsence;

 private:
  void tick();
  void store(const wire::TableRecord& table);
  Snapshot& edit();

  Scheduler& scheduler_;
  std::shared_ptr<const Snapshot> current_;
  const Duration sessionTimeout_;
  const Duration lossTimeout_;
  std::map<ServerId, Duration> heardAt_;
};

}  // namespace lemon
