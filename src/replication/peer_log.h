#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "log/log_record.h"

namespace lemon {

// A peer's picture of its log: which entries it has, how many of them are on disk, and the latest in memory.
class PeerLog {
 public:
  // As Log gives them.
  PeerLog(std::vector<LogPoint> epochStarts, uint64_t last)
      : epochStarts_(std::move(epochStarts)), last_(last), durable_(last) {}

  uint64_t base() const { return epochStarts_.front().position; }
  uint64_t last() const { return last_; }
  uint64_t durable() const { return durable_; }

  // For a position from base() to last(): its epoch, and where that begins, or base() if earlier.
  LogPoint epochStartOf(uint64_t position) const {
    return *(std::ranges::upper_bound(epochStarts_, position, {}, &LogPoint::position) - 1);
  }
  uint64_t epochAt(uint64_t position) const { return epochStartOf(position).epoch; }

  void append(uint64_t epoch, std::shared_ptr<const std::string> payload) {
    ++last_;
    if (epoch != epochStarts_.back().epoch) epochStarts_.push_back({last_, epoch});
    recentBytes_ += payload->size();
    recent_.push_back({{last_, epoch}, std::move(payload)});
  }

  void dropAfter(uint64_t position) {
    last_ = position;
    durable_ = std::min(durable_, position);
    beingWritten_ = std::min(beingWritten_, position);
    while (epochStarts_.back().position > position) epochStarts_.pop_back();
    for (; !recent_.empty() && recent_.back().point.position > position; recent_.pop_back()) {
      recentBytes_ -= recent_.back().payload->size();
    }
  }

  // Moves base() forward.
  void dropUpTo(uint64_t position) {
    const uint64_t epoch = epochAt(position);
    std::erase_if(epochStarts_, [&](const LogPoint& start) { return start.position <= position; });
    epochStarts_.insert(epochStarts_.begin(), {position, epoch});
  }

  // The entries that are not on disk. Call endWrite() once they are.
  std::vector<LogRecord> beginWrite() {
    beingWritten_ = last_;
    return recent(durable_ + 1, last_, SIZE_MAX);
  }
  void endWrite() { durable_ = std::max(durable_, beingWritten_); }

  // As Log::read(), but nothing if `first` is no longer in memory.
  std::vector<LogRecord> recent(uint64_t first, uint64_t last, size_t bytes) const {
    std::vector<LogRecord> records;
    if (recent_.empty() || first < recent_.front().point.position) return records;
    for (size_t taken = 0; first <= last && taken < bytes; taken += records.back().payload->size()) {
      records.push_back(recent_[first++ - recent_.front().point.position]);
    }
    return records;
  }

  // Frees the entries in memory up to `position`, and beyond it while there are many. Those on disk only.
  void release(uint64_t position) {
    constexpr size_t kMostRecentBytes = 16 << 20;
    while (!recent_.empty() && recent_.front().point.position <= durable_ &&
           (recent_.front().point.position <= position || recentBytes_ > kMostRecentBytes)) {
      recentBytes_ -= recent_.front().payload->size();
      recent_.pop_front();
    }
  }

 private:
  std::vector<LogPoint> epochStarts_;
  uint64_t last_;
  uint64_t durable_;
  uint64_t beingWritten_ = 0;
  std::deque<LogRecord> recent_;  // Ends at last_.
  size_t recentBytes_ = 0;
};

}  // namespace lemon
