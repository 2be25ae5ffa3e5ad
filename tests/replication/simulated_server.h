#pragma once

#include <deque>
#include <optional>

#include "replication/auditor.h"
#include "replication/peer.h"
#include "replication/simulated_metadata.h"

namespace lemon {

class SimulatedServer;

// Takes a safeguard away, from outside the peer, to show that the simulation notices.
enum class Sabotage {
  kNone,
  kNoFencing,        // The network gives each message the epoch that its receiver expects.
  kNoLease,          // A server reads whenever it would write.
  kNoSuccessorWait,  // A new primary serves at once.
};

// What the servers share.
struct World {
  World(uint64_t seed, bool traces, Sabotage chosen);

  SimulatedServer& server(ServerId id) { return *servers[id - 1]; }
  Spell& cut(ServerId from, ServerId to) { return cuts.try_emplace({from, to}, scheduler).first->second; }

  const Sabotage sabotage;
  Scheduler scheduler;
  Auditor auditor;
  SimulatedMetadata metadata;
  std::vector<std::unique_ptr<SimulatedServer>> servers;
  std::map<std::pair<ServerId, ServerId>, Spell> cuts;
  Spell badNetwork;  // Messages are lost, doubled and held up.
  uint64_t rebuilds = 0;
};

// A region server with at most one copy: its clock, its disk, and a process that hosts the real Peer.
class SimulatedServer : private PeerHost {
 public:
  SimulatedServer(World& world, ServerId id);

  ServerId id() const { return id_; }
  bool isRunning() const { return isRunning_; }
  uint64_t applied() const { return applied_; }
  // Whether a fault took its copy, and it has got no other since.
  bool isWiped() const { return isWiped_; }

  void write();
  void hurry();
  void resign();
  // What was not synced is lost, or not. The process starts again after the downtime.
  void crash(Duration downtime);
  void wipe(Duration downtime);

  // Shows the auditor what its disk holds, and what a read would get.
  void audit() const;

  Spell pause;
  Spell slowDisk;
  Spell failingDisk;
  Spell metadataCut;

 private:
  struct Copy {
    Records log;                        // From position 1, to stand for the store too.
    std::optional<Records> afterCrash;  // Set while that differs from `log`.
    uint64_t base = 0;                  // The log proper begins after it.
    uint64_t flushed = 0;
  };
  struct Waiting {
    uint64_t position;
    std::shared_ptr<const std::string> payload;
  };

  Instant now() const override;
  bool isLive(ServerId server) const override { return view_->servers.at(server).isLive; }
  void send(ServerId to, wire::Append append) override;
  void send(ServerId to, wire::AppendReply reply) override;
  void writeLog(Records records) override;
  absl::StatusOr<Records> readLog(uint64_t first, uint64_t last, size_t bytes) override;
  void apply(Records records) override;
  void abandon(uint64_t position, const absl::Status& why) override;
  void propose(const wire::Placement& next) override;
  void rebuild(ServerId primary) override;

  // Runs the event once the process is not paused, unless `counter` has changed by then.
  void after(Duration delay, const uint64_t& counter, std::function<void()> event);
  void transmit(ServerId to, const std::function<void(SimulatedServer&)>& deliver);
  bool reachesMetadata() const { return !metadataCut && !world_.metadata.outage; }
  Duration diskDelay() { return scheduler_.between(200us, slowDisk ? 20s : 20ms); }

  void start();
  void tick();
  void openPeer();
  void closePeer();
  void flushAndTrim();
  void install(uint64_t checkpoint);

  World& world_;
  Scheduler& scheduler_;
  const ServerId id_;
  const double clockRate_;
  std::optional<Copy> copy_;
  bool isWiped_ = false;

  // Each rises when that thing ends.
  uint64_t process_ = 0;
  uint64_t opening_ = 0;

  bool isRunning_ = false;
  Duration clockOffset_{0};
  Instant processStart_;
  std::shared_ptr<const SimulatedMetadata::Snapshot> view_;
  bool isFetchingView_ = false;
  bool isRebuilding_ = false;
  std::optional<Peer> peer_;
  uint64_t applied_ = 0;
  std::deque<Waiting> waiting_;
};

}  // namespace lemon
