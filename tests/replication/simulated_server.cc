#include "replication/simulated_server.h"

namespace lemon {
namespace {

constexpr double kMostClockDrift = 0.015;

SimulatedMetadata someCluster(Scheduler& scheduler) {
  const ServerId servers = 3 + scheduler.below(3);
  return {scheduler, servers, scheduler.chance(0.75) ? 3U : 2U};
}

}  // namespace

World::World(uint64_t seed, bool traces, Sabotage chosen)
    : sabotage(chosen), scheduler(seed, traces), metadata(someCluster(scheduler)), badNetwork(scheduler) {
  for (const auto& entry : metadata.current()->servers)
    servers.push_back(std::make_unique<SimulatedServer>(*this, entry.first));
}

SimulatedServer::SimulatedServer(World& world, ServerId id)
    : pause(world.scheduler),
      slowDisk(world.scheduler),
      failingDisk(world.scheduler),
      metadataCut(world.scheduler),
      world_(world),
      scheduler_(world.scheduler),
      id_(id),
      clockRate_(1 + kMostClockDrift * (2 * scheduler_.fraction() - 1)) {
  if (holds(world.metadata.placement().replicas(), id)) copy_.emplace();
  crash(1ms);
}

Instant SimulatedServer::now() const {
  return Instant(clockOffset_ + std::chrono::duration_cast<Duration>(scheduler_.now() * clockRate_));
}

void SimulatedServer::after(Duration delay, const uint64_t& counter, std::function<void()> event) {
  scheduler_.after(delay, [this, &counter, expected = counter, event = std::move(event)]() mutable {
    if (counter != expected) return;
    if (pause) {
      after(pause.left() + scheduler_.between(1us, 5ms), counter, std::move(event));
      return;
    }
    event();
  });
}

void SimulatedServer::crash(Duration downtime) {
  closePeer();
  ++process_;
  isRunning_ = isFetchingView_ = isRebuilding_ = false;
  after(downtime, process_, [this] { start(); });
}

void SimulatedServer::wipe(Duration downtime) {
  crash(downtime);
  copy_.reset();
  isWiped_ = true;
}

// The machine may have restarted too, and its monotonic clock with it.
void SimulatedServer::start() {
  if (!reachesMetadata()) {
    after(300ms, process_, [this] { start(); });
    return;
  }
  scheduler_.trace("server {} starts", id_);
  isRunning_ = true;
  clockOffset_ = scheduler_.between(1s, 1000s) - scheduler_.now();
  processStart_ = now();
  view_ = world_.metadata.current();
  tick();
}

void SimulatedServer::tick() {
  after(scheduler_.between(80ms, 250ms), process_, [this] { tick(); });
  SimulatedMetadata& metadata = world_.metadata;
  if (reachesMetadata()) metadata.keepAlive(id_);
  if (reachesMetadata() && view_ != metadata.current() && !std::exchange(isFetchingView_, true)) {
    after(metadata.delay(), process_, [this, read = metadata.current()] {
      view_ = read;
      isFetchingView_ = false;
    });
  }
  if (!holds(view_->placement().replicas(), id_)) {
    closePeer();
    if (reachesMetadata() && !holds(metadata.placement().replicas(), id_)) copy_.reset();
    return;
  }
  if (!peer_) openPeer();
  peer_->onPlacement(view_->placement());
  peer_->tick();
  if (copy_ && scheduler_.chance(0.1)) flushAndTrim();
}

void SimulatedServer::openPeer() {
  std::optional<Peer::Contents> contents;
  if (copy_) {
    std::vector<LogPoint> epochStarts = {copy_->base == 0 ? LogPoint{} : copy_->log[copy_->base - 1].point};
    for (const LogRecord& record : std::span(copy_->log).subspan(copy_->base)) {
      if (record.point.epoch != epochStarts.back().epoch) epochStarts.push_back(record.point);
    }
    for (const LogRecord& record : copy_->log) world_.auditor.onSynced(id_, record);
    applied_ = copy_->flushed;
    contents = {PeerLog(epochStarts, copy_->log.size()), applied_};
  }
  PeerTimings timings;
  if (world_.sabotage == Sabotage::kNoSuccessorWait) timings.successorWait = {};
  peer_.emplace(Peer::Identity{1, id_, id_ * 1000 + opening_, processStart_}, std::move(contents), timings,
                static_cast<PeerHost&>(*this));
}

void SimulatedServer::closePeer() {
  if (!peer_) return;
  peer_.reset();
  ++opening_;
  applied_ = 0;
  waiting_.clear();
  if (copy_ && copy_->afterCrash) copy_->log = *std::exchange(copy_->afterCrash, std::nullopt);
}

// The log goes a file at a time, so some of what may be trimmed stays.
void SimulatedServer::flushAndTrim() {
  copy_->flushed = applied_;
  const uint64_t position = peer_->trim(copy_->flushed, scheduler_.chance(0.1));
  if (position > copy_->flushed) throw Violation("misuse: the log is trimmed past the store");
  copy_->base += scheduler_.below(position - copy_->base + 1);
}

void SimulatedServer::write() {
  if (!peer_ || pause || !peer_->isPrimary()) return;
  const auto payload = world_.auditor.newWrite();
  if (const auto position = peer_->submit(payload, true); position.ok())
    waiting_.push_back({*position, payload});
}

void SimulatedServer::hurry() {
  if (peer_ && !pause) peer_->hurry();
}

void SimulatedServer::resign() {
  if (peer_ && !pause) peer_->resign();
  after(scheduler_.between(10ms, 3s), process_, [this] { crash(scheduler_.between(10ms, 10s)); });
}

void SimulatedServer::audit() const {
  const Auditor& auditor = world_.auditor;
  if (!isWiped_ && holds(world_.metadata.placement().in_sync(), id_)) {
    auditor.checkInSyncCopy(id_, copy_ ? std::span(copy_->log) : std::span<const LogRecord>());
    if (copy_ && copy_->afterCrash) auditor.checkInSyncCopy(id_, *copy_->afterCrash);
  }
  if (!peer_ || !peer_->isPrimary() || applied_ >= auditor.lastAcknowledged()) return;
  if ((world_.sabotage == Sabotage::kNoLease ? peer_->checkWrite(false) : peer_->checkRead(applied_)).ok())
    auditor.onRead(id_, applied_);
}

// A message may reach a later process than the one that ran when it was sent.
void SimulatedServer::transmit(ServerId to, const std::function<void(SimulatedServer&)>& deliver) {
  if (world_.cut(id_, to)) return;
  const bool isBad = world_.badNetwork && scheduler_.chance(0.4);
  for (uint64_t copies = isBad ? scheduler_.below(3) : 1; copies > 0; --copies) {
    scheduler_.after(scheduler_.between(100us, isBad ? 10s : 5ms), [&receiver = world_.server(to), deliver] {
      const auto receive = [&receiver, deliver] {
        if (receiver.peer_ && receiver.peer_->placement().version() != 0) deliver(receiver);
      };
      receiver.pause ? receiver.after(0s, receiver.process_, receive) : receive();
    });
  }
}

void SimulatedServer::send(ServerId to, wire::Append append) {
  transmit(to,
           [this, sent = std::make_shared<const wire::Append>(std::move(append))](SimulatedServer& receiver) {
             wire::Append arrived = *sent;
             if (world_.sabotage == Sabotage::kNoFencing)
               arrived.set_epoch(std::max(arrived.epoch(), receiver.peer_->placement().epoch()));
             scheduler_.trace("  {} to {}: epoch {}, append {}, after {}/{}, {} entries, committed {}", id_,
                              receiver.id_, arrived.epoch(), arrived.sequence(), arrived.previous_position(),
                              arrived.previous_epoch(), arrived.entries_size(), arrived.committed());
             receiver.peer_->onAppend(id_, std::move(arrived));
           });
}

void SimulatedServer::send(ServerId to, wire::AppendReply reply) {
  transmit(to, [this, sent = std::make_shared<const wire::AppendReply>(std::move(reply))](
                   SimulatedServer& receiver) {
    wire::AppendReply arrived = *sent;
    if (world_.sabotage == Sabotage::kNoFencing)
      arrived.set_epoch(std::min(arrived.epoch(), receiver.peer_->placement().epoch()));
    scheduler_.trace("  {} to {}: epoch {}, reply {}, run {}, {} {}", id_, receiver.id_, arrived.epoch(),
                     arrived.sequence(), arrived.run(), wire::AppendReply::Outcome_Name(arrived.outcome()),
                     arrived.position());
    receiver.peer_->onReply(id_, arrived);
  });
}

// Keeps to the contract of Log::write(), and holds the peer to it.
void SimulatedServer::writeLog(Records records) {
  const uint64_t kept = records.at(0).point.position - 1;
  if (!copy_ || kept < applied_ || kept > copy_->log.size() ||
      (kept > 0 && records[0].point.epoch < copy_->log[kept - 1].point.epoch)) {
    throw Violation(fmt::format("misuse: server {} cannot log entry {}", id_, kept + 1));
  }
  if (!copy_->afterCrash) copy_->afterCrash = copy_->log;
  copy_->log.resize(kept);
  if (scheduler_.chance(0.6)) {
    copy_->afterCrash = copy_->log;
    std::copy_n(records.begin(), scheduler_.below(records.size() + 1),
                std::back_inserter(*copy_->afterCrash));
  }
  after(diskDelay(), opening_, [this, records = std::move(records)] {
    if (failingDisk && scheduler_.chance(0.7)) {
      scheduler_.trace("server {} fails to log entry {}", id_, records[0].point.position);
      peer_->onLogWritten(unavailable("the disk failed"));
      return;
    }
    for (const LogRecord& record : records) world_.auditor.onSynced(id_, copy_->log.emplace_back(record));
    copy_->afterCrash.reset();
    peer_->onLogWritten(absl::OkStatus());
  });
}

// A few entries at a time, as if they were large.
absl::StatusOr<Records> SimulatedServer::readLog(uint64_t first, uint64_t last, size_t /*bytes*/) {
  if (!copy_ || first <= copy_->base || first > copy_->log.size()) return limitExceeded("not in the log");
  if (failingDisk && scheduler_.chance(0.3)) return unavailable("the disk failed");
  const auto some = std::span(copy_->log)
                        .first(std::min({last, copy_->log.size(), first + scheduler_.below(20)}))
                        .subspan(first - 1);
  return Records(some.begin(), some.end());
}

void SimulatedServer::apply(Records records) {
  after(scheduler_.chance(0.1) ? diskDelay() : 100us, opening_, [this, records = std::move(records)] {
    for (const LogRecord& record : records) {
      if (record.point.position != ++applied_) throw Violation("misuse: entries are applied out of order");
      world_.auditor.onApplied(id_, record);
    }
    for (; !waiting_.empty() && waiting_.front().position <= applied_; waiting_.pop_front()) {
      scheduler_.trace("server {} acknowledges entry {}", id_, waiting_.front().position);
      world_.auditor.onAcknowledged(waiting_.front().position, *waiting_.front().payload,
                                    world_.metadata.current()->table.replicas() >= 3 ? 2 : 1);
    }
    peer_->onApplied();
  });
}

void SimulatedServer::abandon(uint64_t position, const absl::Status& /*why*/) {
  while (!waiting_.empty() && waiting_.back().position > position) waiting_.pop_back();
}

void SimulatedServer::propose(const wire::Placement& next) {
  if (reachesMetadata()) world_.metadata.propose(next);
}

void SimulatedServer::rebuild(ServerId primary) {
  if (std::exchange(isRebuilding_, true)) return;
  after(diskDelay(), process_, [this, &source = world_.server(primary)] {
    if (!source.peer_ || !source.copy_ || source.pause || world_.cut(source.id_, id_)) {
      isRebuilding_ = false;
      return;
    }
    after(scheduler_.between(5ms, 8s), process_,
          [this, checkpoint = source.applied_] { install(checkpoint); });
  });
}

void SimulatedServer::install(uint64_t checkpoint) {
  isRebuilding_ = false;
  const auto entries = std::span(world_.auditor.history()).first(checkpoint);
  if (!peer_ || !peer_->needs(entries.empty() ? LogPoint{} : entries.back().point)) return;
  scheduler_.trace("server {} installs a checkpoint at {}", id_, checkpoint);
  closePeer();
  copy_ = {{entries.begin(), entries.end()}, std::nullopt, checkpoint, checkpoint};
  isWiped_ = false;
  ++world_.rebuilds;
  openPeer();
}

}  // namespace lemon
