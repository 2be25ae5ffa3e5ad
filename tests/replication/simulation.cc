#include "replication/simulation.h"

namespace lemon {
namespace {

constexpr Duration kFaultsEnd = 35s;
constexpr Duration kLongestFault = 15s;
constexpr Duration kRecoveryEnd = kFaultsEnd + kLongestFault + 60s;

class Schedule {
 public:
  Schedule(uint64_t seed, Sabotage sabotage, bool traces) : world_(seed, traces, sabotage) {
    // A schedule with few kinds of fault gets deeper into each than one with all.
    const double share = 0.2 + 0.8 * scheduler_.fraction();
    while (faults_.empty()) {
      for (Fault& fault : allFaults()) {
        if (scheduler_.chance(share)) faults_.push_back(std::move(fault));
      }
    }
    scheduler_.after(scheduler_.between(100ms, 10s), [this] { injectFault(); });
    write();
  }

  ScheduleResult run() {
    ScheduleResult result;
    try {
      runUntil(kFaultsEnd);
      const uint64_t before = world_.auditor.lastAcknowledged();
      while (!hasRecovered(before) && !hasLostAllCopies()) {
        if (scheduler_.now() > kRecoveryEnd)
          throw Violation("no recovery: " + metadata_.placement().ShortDebugString());
        runUntil(scheduler_.now() + 200ms);
      }
    } catch (const Violation& violation) {
      result.violation = violation.what();
    }
    result.acknowledgements = world_.auditor.acknowledgements();
    result.epochs = metadata_.placement().epoch();
    result.rebuilds = world_.rebuilds;
    result.lostAllCopies = hasLostAllCopies();
    return result;
  }

 private:
  struct Fault {
    std::string_view name;
    std::function<void(SimulatedServer& victim, Duration length)> inject;
  };

  void runUntil(Duration end) {
    while (scheduler_.now() < end) {
      scheduler_.runNext();
      for (const auto& server : world_.servers) server->audit();
    }
  }

  bool hasLostAllCopies() {
    return std::ranges::all_of(metadata_.placement().in_sync(),
                               [&](ServerId id) { return world_.server(id).isWiped(); });
  }

  // Whether a write after `position` is acknowledged, and applied on all the copies that the table wants.
  bool hasRecovered(uint64_t position) {
    const SimulatedMetadata::Snapshot& stored = *metadata_.current();
    const ServerIds& inSync = stored.placement().in_sync();
    const uint64_t acknowledged = world_.auditor.lastAcknowledged();
    return acknowledged > position && std::cmp_equal(inSync.size(), stored.table.replicas()) &&
           std::ranges::all_of(inSync, [&](ServerId id) { return world_.server(id).applied() > position; }) &&
           isSettled(stored.table, stored.table.shards(0), stored.servers);
  }

  // Clients try every server, however stale its idea of the primary.
  void write() {
    for (const auto& server : world_.servers) server->write();
    scheduler_.after(scheduler_.chance(0.3) ? scheduler_.between(50us, 10ms) : scheduler_.between(50ms, 2s),
                     [this] { write(); });
  }

  SimulatedServer& anyServer() { return *world_.servers[scheduler_.below(world_.servers.size())]; }

  void injectFault() {
    if (scheduler_.now() >= kFaultsEnd) return;
    SimulatedServer& victim =
        scheduler_.chance(0.3) ? world_.server(metadata_.placement().primary()) : anyServer();
    const Fault& fault = faults_[scheduler_.below(faults_.size())];
    const Duration length = scheduler_.between(scheduler_.chance(0.5) ? 20ms : 2s, kLongestFault);
    if (victim.id() != destroyed_) {
      scheduler_.trace("FAULT {}, server {}, {:.3f} s", fault.name, victim.id(), length / 1.0s);
      fault.inject(victim, length);
    }
    scheduler_.after(scheduler_.between(10ms, longestCalm_), [this] { injectFault(); });
  }

  void isolate(SimulatedServer& victim, Duration length, bool outward, bool inward) {
    for (const auto& other : world_.servers) {
      if (outward) world_.cut(victim.id(), other->id()).castFor(length);
      if (inward) world_.cut(other->id(), victim.id()).castFor(length);
    }
  }

  // No protocol outlives the loss of its last copy.
  bool canLose(const SimulatedServer& victim) {
    return std::ranges::any_of(metadata_.placement().in_sync(), [&](ServerId id) {
      return id != victim.id() && !world_.server(id).isWiped();
    });
  }

  void destroy(SimulatedServer& victim) {
    const bool hasSpare = world_.servers.size() > metadata_.current()->table.replicas();
    if (destroyed_ != 0 || !hasSpare || !canLose(victim)) return;
    destroyed_ = victim.id();
    victim.wipe(24h);
  }

  void drain(ServerId server, Duration length) {
    metadata_.setDraining(server, true);
    scheduler_.after(length, [this, server] { metadata_.setDraining(server, false); });
  }

  void move(ServerId from, ServerId to) {
    metadata_.decide([&](wire::TableRecord& table, ServerStates& servers) {
      wire::Placement& placement = *table.mutable_shards(0)->mutable_placement();
      if (!holds(placement.replicas(), from) || holds(placement.leaving(), from) || !servers[to].isLive)
        return;
      if (holds(placement.replicas(), to)) {
        placement.set_next_primary(to);
      } else {
        moveCopy(placement, from, to, servers);
      }
    });
  }

  std::vector<Fault> allFaults() {
    using Victim = SimulatedServer&;
    return {
        {"crash", [](Victim victim, Duration length) { victim.crash(length); }},
        {"shutdown", [](Victim victim, Duration) { victim.resign(); }},
        {"pause", [](Victim victim, Duration length) { victim.pause.castFor(length); }},
        {"wipe",
         [this](Victim victim, Duration length) {
           if (canLose(victim)) victim.wipe(length);
         }},
        {"destruction", [this](Victim victim, Duration) { destroy(victim); }},
        {"slow disk", [](Victim victim, Duration length) { victim.slowDisk.castFor(length); }},
        {"failing disk", [](Victim victim, Duration length) { victim.failingDisk.castFor(length); }},
        {"bad network", [this](Victim, Duration length) { world_.badNetwork.castFor(length); }},
        {"cut link", [this](Victim victim,
                            Duration length) { world_.cut(victim.id(), anyServer().id()).castFor(length); }},
        {"mute", [this](Victim victim, Duration length) { isolate(victim, length, true, false); }},
        {"deaf", [this](Victim victim, Duration length) { isolate(victim, length, false, true); }},
        {"partition",
         [this](Victim victim, Duration length) {
           isolate(victim, length, true, true);
           victim.metadataCut.castFor(length);
         }},
        {"metadata cut", [](Victim victim, Duration length) { victim.metadataCut.castFor(length); }},
        {"metadata outage", [this](Victim, Duration length) { metadata_.outage.castFor(length); }},
        {"slow metadata", [this](Victim, Duration length) { metadata_.slowness.castFor(length); }},
        {"no master", [this](Victim, Duration length) { metadata_.masterAbsence.castFor(length); }},
        {"false death",
         [this](Victim victim, Duration) {
           metadata_.reportDead(victim.id());
           metadata_.decide(repairShards);
         }},
        {"drain", [this](Victim victim, Duration length) { drain(victim.id(), length); }},
        {"move", [this](Victim victim, Duration) { move(victim.id(), anyServer().id()); }},
        {"hurry", [](Victim victim, Duration) { victim.hurry(); }},
    };
  }

  World world_;
  Scheduler& scheduler_ = world_.scheduler;
  SimulatedMetadata& metadata_ = world_.metadata;
  const Duration longestCalm_ = scheduler_.between(2s, 15s);
  std::vector<Fault> faults_;
  ServerId destroyed_ = 0;  // Never comes back.
};

}  // namespace

ScheduleResult runSchedule(uint64_t seed, Sabotage sabotage, bool traces) {
  return Schedule(seed, sabotage, traces).run();
}

}  // namespace lemon
