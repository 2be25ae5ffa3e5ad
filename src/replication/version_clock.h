#pragma once

#include <bitset>
#include <mutex>
#include <string_view>
#include <thread>

#include "base/clock.h"
#include "base/hash.h"
#include "model/mutation.h"

namespace lemon {

// Stamps a shard's writes where old versions are kept. A write is faster than a millisecond, and two puts of
// a cell within one would leave a single version, so a write that follows another of its row waits for the
// next. Thread-safe.
class VersionClock {
 public:
  int64_t stamp(std::string_view mutations, const WallClock& clock) {
    Rows rows;
    for (ByteReader reader(mutations); !reader.empty();)
      rows.set(hashBytes(PackedMutation::read(reader).key) % rows.size());
    std::unique_lock lock(mutex_);
    if (clock() == millisecond_ && (rows & rows_).any()) {
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      lock.lock();
    }
    if (const int64_t now = clock(); std::exchange(millisecond_, now) != now) rows_.reset();
    rows_ |= rows;
    return millisecond_;
  }

 private:
  using Rows = std::bitset<4096>;  // By the hashes of their keys.

  std::mutex mutex_;  // Guards the rest.
  int64_t millisecond_ = 0;
  Rows rows_;
};

}  // namespace lemon
