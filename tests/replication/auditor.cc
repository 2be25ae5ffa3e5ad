#include "replication/auditor.h"

#include <fmt/core.h>

namespace lemon {
namespace {

bool isSame(const LogRecord& a, const LogRecord& b) { return a.point == b.point && *a.payload == *b.payload; }

}  // namespace

void Auditor::onApplied(ServerId server, const LogRecord& record) {
  const uint64_t position = record.point.position;
  if (position == history_.size() + 1) history_.push_back(record);
  if (!isSame(history_.at(position - 1), record))
    throw Violation(fmt::format("divergence: server {} applies another entry at {}", server, position));
}

void Auditor::onAcknowledged(uint64_t position, const std::string& payload, size_t requiredCopies) {
  if (*history_.at(position - 1).payload != payload)
    throw Violation(
        fmt::format("lost write: {} is acknowledged, and entry {} is another", payload, position));
  if (syncedOn_[payload].size() < requiredCopies)
    throw Violation(fmt::format("lost write: entry {} is acknowledged from too few disks", position));
  ++acknowledgements_;
  lastAcknowledged_ = std::max(lastAcknowledged_, position);
}

void Auditor::onRead(ServerId server, uint64_t viewPosition) const {
  if (viewPosition >= lastAcknowledged_) return;
  throw Violation(fmt::format("stale read: server {} serves entry {}, and {} is acknowledged", server,
                              viewPosition, lastAcknowledged_));
}

void Auditor::checkInSyncCopy(ServerId server, std::span<const LogRecord> log) const {
  if (log.size() >= lastAcknowledged_ && std::ranges::equal(std::span(history_).first(lastAcknowledged_),
                                                            log.first(lastAcknowledged_), isSame)) {
    return;
  }
  throw Violation(
      fmt::format("lost write: server {} is in sync, and lacks entries up to {}", server, lastAcknowledged_));
}

void Auditor::checkChange(const wire::Placement& before, const wire::Placement& after) {
  const auto require = [&](bool isKept, std::string_view rule) {
    if (!isKept) throw Violation(fmt::format("bad placement: {}: {}", rule, after.ShortDebugString()));
  };
  require(holds(before.in_sync(), after.primary()) && holds(after.in_sync(), after.primary()),
          "only an in-sync copy is the primary");
  require(after.epoch() > before.epoch() ||
              (after.epoch() == before.epoch() && after.primary() == before.primary() &&
               after.claim() == before.claim()),
          "each primary has its own epoch");
  require(
      std::ranges::all_of(after.in_sync(), [&](ServerId server) { return holds(after.replicas(), server); }),
      "only a replica is in sync");
  require(after.version() > before.version() ||
              (after.epoch() == before.epoch() && std::ranges::equal(after.in_sync(), before.in_sync()) &&
               std::ranges::equal(after.replicas(), before.replicas())),
          "each change has its own version");
}

}  // namespace lemon
