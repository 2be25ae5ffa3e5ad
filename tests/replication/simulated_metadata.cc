#include "replication/simulated_metadata.h"

#include <fmt/ranges.h>

#include "replication/auditor.h"
#include "support/assertions.h"

namespace lemon {

SimulatedMetadata::SimulatedMetadata(Scheduler& scheduler, ServerId servers, uint32_t replicas)
    : outage(scheduler),
      slowness(scheduler),
      masterAbsence(scheduler),
      scheduler_(scheduler),
      sessionTimeout_(scheduler.between(600ms, 6s)),
      lossTimeout_(sessionTimeout_ + scheduler.between(1s, 20s)) {
  Snapshot first;
  for (ServerId server = 1; server <= servers; ++server) first.servers[server].isLive = true;
  first.table.set_replicas(replicas);
  first.table.add_shards();
  ServerStates counted = first.servers;
  must(placeShards(first.table, counted));
  current_ = std::make_shared<const Snapshot>(std::move(first));
  tick();
}

Duration SimulatedMetadata::delay() { return scheduler_.between(1ms, slowness ? 8s : 30ms); }

SimulatedMetadata::Snapshot& SimulatedMetadata::edit() {
  const auto next = std::make_shared<Snapshot>(*current_);
  current_ = next;
  return *next;
}

void SimulatedMetadata::store(const wire::TableRecord& table) {
  const wire::Placement& next = table.shards(0).placement();
  scheduler_.trace("version {}: epoch {}, primary {}, claim {}, replicas {}, in sync {}, leaving {}, next {}",
                   next.version(), next.epoch(), next.primary(), next.claim(), next.replicas(),
                   next.in_sync(), next.leaving(), next.next_primary());
  Auditor::checkChange(placement(), next);
  Snapshot& snapshot = edit();
  snapshot.table = table;
  ++snapshot.tableRevision;
}

void SimulatedMetadata::propose(const wire::Placement& next) {
  scheduler_.after(delay(), [this, next] {
    if (outage || next.version() != placement().version() + 1) return;
    wire::TableRecord table = current_->table;
    wire::Placement& stored = *table.mutable_shards(0)->mutable_placement();
    stored.set_version(next.version());
    stored.set_epoch(next.epoch());
    stored.set_primary(next.primary());
    stored.set_claim(next.claim());
    *stored.mutable_in_sync() = next.in_sync();
    store(table);
  });
}

void SimulatedMetadata::decide(const Decision& decision) {
  if (outage || masterAbsence) return;
  Snapshot decided = *current_;
  for (const ServerId server : placement().replicas()) ++decided.servers[server].copies;
  ++decided.servers[placement().primary()].primaries;
  decision(decided.table, decided.servers);
  if (decided.placement().SerializeAsString() == placement().SerializeAsString()) return;
  scheduler_.after(delay(), [this, decided = std::move(decided)] {
    if (!outage && decided.tableRevision == current_->tableRevision) store(decided.table);
  });
}

void SimulatedMetadata::keepAlive(ServerId server) {
  heardAt_[server] = scheduler_.now();
  if (current_->servers.at(server).isLive) return;
  ServerState& state = edit().servers[server];
  state.isLive = true;
  state.isLost = false;
}

void SimulatedMetadata::reportDead(ServerId server) {
  scheduler_.trace("server {} is reported dead", server);
  edit().servers[server].isLive = false;
}

void SimulatedMetadata::setDraining(ServerId server, bool isDraining) {
  edit().servers[server].isDraining = isDraining;
}

void SimulatedMetadata::tick() {
  const std::shared_ptr<const Snapshot> before = current_;
  for (const auto& [server, state] : before->servers) {
    const Duration silence = outage ? 0s : scheduler_.now() - heardAt_[server];
    if (state.isLive && silence > sessionTimeout_) reportDead(server);
    if (!state.isLost && silence > lossTimeout_) edit().servers[server].isLost = true;
  }
  decide(repairShards);
  scheduler_.after(scheduler_.between(100ms, 800ms), [this] { tick(); });
}

}  // namespace lemon
