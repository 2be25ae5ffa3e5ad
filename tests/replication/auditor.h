#pragma once

#include <map>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "log/log_record.h"
#include "wire/placement.h"

namespace lemon {

using Records = std::vector<LogRecord>;

struct Violation : std::runtime_error {
  using runtime_error::runtime_error;
};

// Sees what all servers do, and throws a Violation when they break a promise of the protocol.
class Auditor {
 public:
  // Every entry that any copy has applied, from position 1.
  const Records& history() const { return history_; }
  uint64_t lastAcknowledged() const { return lastAcknowledged_; }
  uint64_t acknowledgements() const { return acknowledgements_; }

  // A payload that no other write has.
  std::shared_ptr<const std::string> newWrite() {
    return std::make_shared<std::string>(std::to_string(++writes_));
  }

  void onSynced(ServerId server, const LogRecord& record) { syncedOn_[*record.payload].insert(server); }
  void onApplied(ServerId server, const LogRecord& record);
  void onAcknowledged(uint64_t position, const std::string& payload, size_t requiredCopies);
  void onRead(ServerId server, uint64_t viewPosition) const;

  // `log` is from position 1.
  void checkInSyncCopy(ServerId server, std::span<const LogRecord> log) const;
  static void checkChange(const wire::Placement& before, const wire::Placement& after);

 private:
  Records history_;
  std::map<std::string, std::set<ServerId>> syncedOn_;  // By payload.
  uint64_t writes_ = 0;
  uint64_t acknowledgements_ = 0;
  uint64_t lastAcknowledged_ = 0;
};

}  // namespace lemon
